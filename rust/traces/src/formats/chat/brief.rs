//! The calls of rows that are only counted, until they are classified: no ids, places or results.

use crate::arguments::Arguments;

/// How much of a call's arguments is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Nothing,
    Input,
    Hash,
}

/// Takes a call's tool and its arguments.
pub type Add<'a> = &'a mut dyn FnMut(&str, Arguments<'_>);

pub struct Brief {
    pub depth: Depth,
    text: Vec<u8>,
    /// Where each call's tool starts, and its input.
    starts: Vec<[usize; 2]>,
}

impl Brief {
    pub fn new(needs_input: bool) -> Self {
        let depth = if needs_input { Depth::Input } else { Depth::Nothing };
        Self { depth, text: Vec::new(), starts: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    pub fn add(&mut self, tool: &[u8], input: &[u8]) {
        self.starts.push([self.text.len(), self.text.len() + tool.len()]);
        self.text.extend_from_slice(tool);
        self.text.extend_from_slice(input);
    }

    /// Keeps only the first calls.
    pub fn truncate(&mut self, count: usize) {
        self.text.truncate(self.starts.get(count).map_or(usize::MAX, |call| call[0]));
        self.starts.truncate(count);
    }

    /// The tool and the input of each.
    pub fn calls(&self) -> impl Iterator<Item = [&[u8]; 2]> {
        let ends = self.starts.iter().skip(1).map(|next| next[0]).chain([self.text.len()]);
        let calls = self.starts.iter().zip(ends);
        calls.map(|(&[tool, input], end)| [&self.text[tool..input], &self.text[input..end]])
    }
}
