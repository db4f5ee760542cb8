//! What the judge learns about the blanks of an [outline](super::outline), in the order it asks.

use std::cell::{Cell, Ref, RefCell};
use std::ops::Range;

use crate::meanings::Meaning;

pub const MAX_BLANKS: usize = 16;

/// A word, a comment or the body of a here-document. It is never empty.
#[derive(Clone, Copy, Default)]
pub struct Blank {
    pub start: usize,
    pub end: usize,
    pub kind: Kind,
}

/// What the splitter and the judge know of a blank without asking.
#[derive(Clone, Copy, Default)]
pub enum Kind {
    #[default]
    Bare,
    Option,
    Quoted,
    /// The command ends inside its quotes.
    Cut,
    /// A comment or a body.
    Lines,
}

/// Those of one command, in order.
#[derive(Default)]
pub struct Blanks {
    pub slots: [Blank; MAX_BLANKS],
    pub count: usize,
}

/// All that the judge may want to know about a word. Programs are given by their numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    /// Every byte of it.
    Text,
    /// Whether the program has an entry for this operand.
    Operand { program: u32 },
    /// Whether the program, or its subcommand, may have one for this option.
    Option { root: u32, program: u32 },
    /// Whether the option has one for this value.
    Value { option: u32 },
    /// Whether it asks any program for help or for its version.
    Inquiry,
    /// Whether it may start a task of an unknown program.
    UsualTask,
    /// Whether it is a script that runs with no regard to its name.
    Script,
    /// Whether it can be part of a program's name.
    Name,
    /// Whether it names a file of prose, and whether it is a patch.
    Prose,
    /// Whether it names a file that is written for people.
    Output,
    /// What becomes of `meaning` when it acts on this path, after a `cd` to the blank `folder`.
    Path { meaning: Meaning, folder: Option<u8> },
}

#[derive(Clone, Copy, PartialEq)]
pub struct Probe {
    pub question: Question,
    pub blank: u8,
}

#[derive(Default)]
pub struct Notes {
    pub blanks: Blanks,
    /// A bit for each blank whose text is known, which answers any other question.
    known: Cell<u32>,
    probes: RefCell<Vec<Probe>>,
}

impl Notes {
    pub fn forget_probes(&mut self) {
        self.known.set(0);
        self.probes.get_mut().clear();
    }

    pub fn probes(&self) -> Ref<'_, Vec<Probe>> {
        self.probes.borrow()
    }

    fn blanks(&self) -> impl Iterator<Item = &Blank> {
        self.blanks.slots[..self.blanks.count].iter()
    }

    pub fn blank_at(&self, span: Range<usize>) -> Option<u8> {
        self.blanks().position(|it| span == (it.start..it.end)).map(|blank| blank as u8)
    }

    pub fn note_text(&self, blank: u8) {
        let Blank { start, end, .. } = self.blanks.slots[usize::from(blank)];
        self.note(start..end, Question::Text);
    }

    /// Returns whether the text of `span` is still unknown.
    pub fn note(&self, span: Range<usize>, question: Question) -> bool {
        let mut is_unknown = false;
        for (it, blank) in self.blanks().zip(0..).take_while(|(it, _)| it.start < span.end) {
            if it.end <= span.start {
                continue;
            }
            let question = if span == (it.start..it.end) { question } else { Question::Text };
            // The answer about a path depends on its folder too.
            let stands_alone = !matches!(question, Question::Path { folder: Some(_), .. });
            if stands_alone && self.known.get() >> blank & 1 == 1 {
                continue;
            }
            is_unknown = question != Question::Text;
            self.known.set(self.known.get() | u32::from(!is_unknown) << blank);
            let (mut probes, probe) = (self.probes.borrow_mut(), Probe { question, blank });
            if !probes.contains(&probe) {
                probes.push(probe);
            }
        }
        is_unknown
    }
}
