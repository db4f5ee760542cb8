//! Gives each tool call a behavioural state.

/// A batch of calls, as bytes that are usually, but not always, UTF-8.
pub struct Calls<'a> {
    /// The distinct tool names of the batch.
    pub tool_names: &'a [&'a [u8]],
    /// For each call, a position in `tool_names`.
    pub tools: &'a [u32],
    /// For each call, its input; empty where none was recorded.
    pub inputs: &'a [&'a [u8]],
}

/// What diagnosis needs to know about a call besides its state, as bits.
pub mod traits {
    /// A change that only deletes files or tidies version control.
    pub const HOUSEKEEPING: u8 = 1;
    /// Waits for something or asks whether it has finished, so repeating it is no fault.
    pub const POLLING: u8 = 2;
}
