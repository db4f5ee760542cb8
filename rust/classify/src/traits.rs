//! What diagnosis needs to know about a call besides its state, as bits.

/// A change that needs no check: it writes prose, deletes files or tidies version control.
pub const HOUSEKEEPING: u8 = 1;
/// Waits for something or asks whether it has finished, so repeating it is no fault.
pub const POLLING: u8 = 2;
