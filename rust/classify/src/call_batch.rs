//! What a classifier is given.

/// A batch of calls, as bytes that are usually, but not always, UTF-8.
pub struct Calls<'a> {
    /// The distinct tool names of the batch.
    pub tool_names: &'a [&'a [u8]],
    /// For each call, a position in `tool_names`.
    pub tools: &'a [u32],
    /// For each call, its input; empty where none was recorded.
    pub inputs: &'a [&'a [u8]],
}

impl<'a> Calls<'a> {
    #[inline]
    pub(crate) fn tool(&self, call: u32) -> &'a [u8] {
        self.tool_names[self.tools[call as usize] as usize]
    }

    #[inline]
    pub(crate) fn input(&self, call: u32) -> &'a [u8] {
        self.inputs.get(call as usize).copied().unwrap_or_default()
    }
}
