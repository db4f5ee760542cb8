//! One thread's numbers for the names of programs.

use hashbrown::HashMap;

/// Bounds memory where the names are free text.
const MAX_REMEMBERED: usize = 1 << 16;

#[derive(Default)]
pub struct ProgramCodes {
    codes: HashMap<Box<[u8]>, u32>,
    names: Vec<Box<[u8]>>,
}

impl ProgramCodes {
    #[inline]
    pub(crate) fn code(&mut self, name: &[u8]) -> u32 {
        if let Some(&code) = self.codes.get(name) {
            return code;
        }
        let code = self.names.len() as u32;
        self.codes.insert(name.into(), code);
        self.names.push(name.into());
        code
    }

    pub(crate) fn is_full(&self) -> bool {
        self.names.len() > MAX_REMEMBERED
    }

    /// By code.
    pub fn names(&self) -> &[Box<[u8]>] {
        &self.names
    }
}
