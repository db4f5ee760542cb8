//! The one way in which users' data gets into a fault or a warning.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::secrets::masked;

const MOST_CHARACTERS: usize = 80;
/// Far more than is shown, so that no cut splits a key before it is masked.
const MASKED_BYTES: usize = 1 << 16;
const LEFT_OUT: &str = "'…'";

static PROCESS_QUOTES: AtomicBool = AtomicBool::new(true);

thread_local! {
    static THREAD_QUOTES: Cell<bool> = const { Cell::new(true) };
}

/// A line or a cell: short, masked, with nothing that a terminal would obey, or else left out.
pub fn quote(value: impl AsRef<[u8]>) -> String {
    if is_quoting() { quote_name(value) } else { LEFT_OUT.to_owned() }
}

/// As [`quote`], for the name of a column or a run, which is never left out.
pub fn quote_name(name: impl AsRef<[u8]>) -> String {
    let name = name.as_ref();
    let text = String::from_utf8_lossy(&name[..name.len().min(MASKED_BYTES)]);
    let text = masked(&text);
    let mut characters = text.chars().map(|it| if it.is_control() { '\u{fffd}' } else { it });
    let shown = String::from_iter(characters.by_ref().take(MOST_CHARACTERS));
    format!("'{shown}{}'", if characters.next().is_some() { "…" } else { "" })
}

pub fn is_quoting() -> bool {
    PROCESS_QUOTES.load(Relaxed) && THREAD_QUOTES.get()
}

/// For a whole command, on every thread.
pub fn set_quoting(is_on: bool) {
    PROCESS_QUOTES.store(is_on, Relaxed);
}

/// What `word` makes when every quote is left out.
pub fn unquoted<T>(word: impl FnOnce() -> T) -> T {
    let before = THREAD_QUOTES.replace(false);
    let worded = word();
    THREAD_QUOTES.set(before);
    worded
}
