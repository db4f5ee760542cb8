//! Edits that name no file, since they go to the one that is open, as SWE-agent's do.

use markov_archive::{CallTexts, Column, flags};
use markov_classify::{Classifier, Scratch};

use crate::view::{RunRef, View};

const OPENERS: [&[u8]; 2] = [b"open", b"create"];
const EDITORS: [&[u8]; 2] = [b"edit", b"insert"];

pub struct OpenFiles<'a> {
    tools: CallTexts<'a>,
    inputs: CallTexts<'a>,
    namer: &'a Classifier,
}

impl<'a> OpenFiles<'a> {
    pub fn of(view: &'a View) -> Option<Self> {
        let (details, namer) = view.details().zip(view.namer())?;
        // Most agents have no such tool. Where that is known, their calls' text stays on disk.
        let is_editor = |name: &String| EDITORS.contains(&name.as_bytes());
        let known = details.programs_so_far().filter(|it| it.pooled.is_none());
        if known.is_some_and(|programs| !programs.names.iter().any(is_editor)) {
            return None;
        }
        let [tools, inputs] = [Column::ToolName, Column::ToolInput].map(|it| details.text_of(it));
        Some(Self { tools, inputs, namer })
    }

    /// Whether the step is such an edit, and of prose or of something else that needs no check.
    pub fn edits_prose(&self, run: RunRef<'_>, step: u32, scratch: &mut Scratch) -> bool {
        let position = run.span().start + step as usize;
        if self.typed(position, EDITORS).is_none() {
            return false;
        }
        let opened = (run.span().start..position).rev().find_map(|at| self.typed(at, OPENERS));
        let path = opened.and_then(|(tool, input)| self.namer.target(&tool, &input, scratch).path);
        let edit =
            path.and_then(|it| self.namer.reason(b"Edit", it.as_bytes(), scratch, false).ok());
        edit.is_some_and(|it| it.traits & flags::HOUSEKEEPING != 0)
    }

    /// The tool and the input, if the call is one of these commands.
    fn typed(&self, position: usize, commands: [&[u8]; 2]) -> Option<(Vec<u8>, Vec<u8>)> {
        let (mut spare_tool, mut spare_input) = (Vec::new(), Vec::new());
        let tool =
            Some(self.tools.get(position, &mut spare_tool)).filter(|it| commands.contains(it))?;
        let input = self.inputs.get(position, &mut spare_input);
        input.starts_with(tool).then(|| (tool.to_vec(), input.to_vec()))
    }
}
