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
