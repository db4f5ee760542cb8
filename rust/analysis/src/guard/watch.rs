//! Decides, step by step, when a loop deserves a warning. The hook and the replay share it.

use markov_archive::flags;
use serde::{Deserialize, Serialize};

use crate::diagnose::is_waste;
use crate::loops::stretch::{StepColumns, Stretch};
use crate::loops::{Episode, Finder, LoopKind};

/// With this many steps since the last prompt, the older half is forgotten.
pub const REMEMBERED: usize = 256;
/// After so many warnings of one loop, only the 8th, the 16th and so on are given.
const IN_A_ROW: u32 = 3;

/// One place of [`StepColumns`].
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub state: u16,
    pub roles: u8,
    pub flags: u8,
    pub call: u32,
    pub output: u32,
    pub signature: u32,
}

impl Step {
    pub fn at(of: &StepColumns, at: usize) -> Self {
        Self {
            state: of.states[at],
            roles: of.roles[at],
            flags: of.flags[at],
            call: of.calls[at],
            output: of.outputs[at],
            signature: of.signatures[at],
        }
    }

    pub fn alone(self, columns: &mut StepColumns, number: usize) -> Stretch<'_> {
        (columns.states[0], columns.roles[0]) = (self.state, self.roles);
        (columns.flags[0], columns.calls[0]) = (self.flags, self.call);
        (columns.outputs[0], columns.signatures[0]) = (self.output, self.signature);
        Stretch::new(columns, number as u32, 1)
    }
}

/// A lap that the latest step has completed.
#[derive(Clone, Copy)]
pub struct Lap {
    pub kind: LoopKind,
    pub laps: u32,
    /// From the loop's first step to this one, both included.
    pub steps: u32,
}

impl Lap {
    /// Friction is too often ordinary work to interrupt an agent for.
    pub fn is_spoken(self) -> bool {
        self.kind != LoopKind::Friction
    }
}

/// All that it knows follows from `steps`, so another process can carry on from those.
#[derive(Default)]
pub struct Watch {
    steps: Vec<Step>,
    finder: Finder,
    columns: StepColumns,
    /// By kind: where the latest loop began, and how many warnings it has deserved.
    due: [(u32, u32); LoopKind::NAMES.len()],
}

impl Watch {
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn restart(&mut self, known: &[Step]) {
        self.steps.clear();
        self.finder.restart();
        self.due = Default::default();
        for &step in known {
            self.add(step);
        }
    }

    pub fn observe(&mut self, step: Step) -> Option<Lap> {
        if step.flags & flags::AFTER_PROMPT != 0 {
            self.restart(&[]);
        } else if self.steps.len() >= REMEMBERED {
            let newer = self.steps.split_off(self.steps.len() - REMEMBERED / 2);
            self.restart(&newer);
        }
        self.add(Step { flags: step.flags & !flags::AFTER_PROMPT, ..step })
    }

    fn add(&mut self, step: Step) -> Option<Lap> {
        let number = self.steps.len();
        self.finder.observe(&step.alone(&mut self.columns, number));
        self.steps.push(step);
        let counts = |it: &Episode| it.kind == LoopKind::Friction || is_waste(it, &[]);
        let Episode { kind, first, last, laps } =
            self.finder.lapped_at(number as u32).find(counts)?;
        let (began, due) = &mut self.due[kind as usize];
        // A loop may turn out to have begun earlier, but one that begins later is another.
        (*began, *due) = (first, if first > *began { 1 } else { *due + 1 });
        let is_given = *due <= IN_A_ROW || (*due > 2 * IN_A_ROW && due.is_power_of_two());
        is_given.then_some(Lap { kind, laps, steps: last + 1 - first })
    }
}
