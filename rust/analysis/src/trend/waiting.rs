//! Tells a call that was slow from one that waited for a person. Traces record neither.

use markov_archive::{CallTexts, Column, Details};
use markov_classify::{Classifier, Scratch};

/// In milliseconds. A call that has next to nothing to do, and takes longer, was waiting.
pub const PATIENCE: i64 = 8_000;

/// Tools whose result is a person's answer.
const ASKING: [&str; 6] = [
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "ask_followup_question",
    "ask_user",
    "request_user_input",
];
const INSTANT: [&str; 9] =
    ["orient", "list", "read", "view", "match", "create", "redirect", "append", "print"];
/// These depend on the size of a tree, or may set off hooks.
const BRIEF: [&str; 5] = ["scan", "search", "edit", "arrange", "tidy"];
const DELEGATING: [&str; 3] = ["plan", "skill", "wait"];

/// How long a call's own work takes, by what it does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Instant,
    /// So, if it is what its name says: an alias or a task may be anything.
    Quick,
    /// Its program's other calls tell.
    Brief,
    Any,
}

pub struct Natures<'a> {
    tools: CallTexts<'a>,
    inputs: CallTexts<'a>,
    namer: &'a Classifier,
}

#[derive(Default)]
pub struct Buffers(Scratch, Vec<u8>, Vec<u8>);

pub fn asks_the_user(program: &str) -> bool {
    ASKING.contains(&program)
}

impl<'a> Natures<'a> {
    pub fn new(details: &'a Details, namer: &'a Classifier) -> Self {
        let (tools, inputs) =
            (details.text_of(Column::ToolName), details.text_of(Column::ToolInput));
        Self { tools, inputs, namer }
    }

    /// That of its slowest part.
    pub fn pace(&self, position: usize, buffers: &mut Buffers) -> Pace {
        let (mut slowest, mut only_edits) = (None, true);
        let is_shell = self.actions(position, buffers, |action| {
            let pace = match action {
                _ if INSTANT.contains(&action) => Pace::Instant,
                _ if BRIEF.contains(&action) => Pace::Brief,
                _ => Pace::Any,
            };
            (slowest, only_edits) = (slowest.max(Some(pace)), only_edits && action == "edit");
        });
        // In a shell, what edits may be a formatter.
        match slowest.unwrap_or(Pace::Any) {
            _ if only_edits && !is_shell => Pace::Instant,
            Pace::Instant if is_shell => Pace::Quick,
            pace => pace,
        }
    }

    /// Whether it is a tool that may start a sub-agent, or wait for one.
    pub fn may_delegate(&self, position: usize, buffers: &mut Buffers) -> bool {
        let mut may = false;
        !self.actions(position, buffers, |action| may = DELEGATING.contains(&action)) && may
    }

    /// The command, if the call has one among its arguments.
    pub fn input(&self, position: usize) -> String {
        let Buffers(_, input, command) = &mut Buffers::default();
        let command = markov_calls::loose::command(self.inputs.get(position, input), command);
        String::from_utf8_lossy(command).into_owned()
    }

    fn actions(&self, at: usize, buffers: &mut Buffers, mut visit: impl FnMut(&str)) -> bool {
        let Buffers(scratch, tool, input) = buffers;
        let (tool, input) = (self.tools.get(at, tool), self.inputs.get(at, input));
        self.namer.deeds(tool, input, scratch, |_, action| visit(action))
    }
}
