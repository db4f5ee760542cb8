//! The folder that a command has moved to, from which its relative paths start.

use crate::meanings::{Meaning, Meanings, PathMatchers};

/// A longer folder is not remembered, since every later path would be read through it.
const MAX_FOLDER: usize = 256;

/// Empty, or with a closing slash.
#[derive(Default)]
pub struct Folder(Vec<u8>);

impl Folder {
    pub fn leave(&mut self) {
        self.0.clear();
    }

    pub fn enter(&mut self, path: &[u8]) {
        if !is_relative(path) {
            self.leave();
        }
        self.0.extend_from_slice(path);
        self.0.push(b'/');
        if self.0.len() > MAX_FOLDER {
            self.leave();
        }
    }

    /// What `meaning` becomes when it acts on `path` here.
    pub fn refine(
        &mut self,
        meaning: Meaning,
        path: &[u8],
        meanings: &Meanings,
        matchers: &mut PathMatchers,
    ) -> Meaning {
        let length = self.0.len();
        if length == 0 || !is_relative(path) {
            return meanings.refine(meaning, path, matchers);
        }
        self.0.extend_from_slice(path);
        let meaning = meanings.refine(meaning, &self.0, matchers);
        self.0.truncate(length);
        meaning
    }
}

fn is_relative(path: &[u8]) -> bool {
    !matches!(path, [b'/' | b'~' | b'$', ..] | [b'.', b'.', ..])
}
