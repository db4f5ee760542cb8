//! The last line of `dotnet test`, in any language: a word with `!`, a dash or a colon, and then
//! how many tests failed, passed, were skipped and were found.

const LABEL_BYTES: usize = 64;

/// How many tests failed, if the line is a tally.
pub fn failures(line: &str) -> Option<u64> {
    let is_label = |text: &str| text.len() <= LABEL_BYTES && text.contains(char::is_alphabetic);
    let (verdict, rest) = line.split_once('!')?;
    let mut rest = rest.trim_start().strip_prefix(['-', '–', '—', ':'])?;
    let mut counts = [0u64; 4];
    for count in &mut counts {
        let (label, from) = rest.split_at(rest.find(|c: char| c.is_ascii_digit())?);
        let digits = from.bytes().take_while(u8::is_ascii_digit).count();
        *count = from[..digits].parse::<u32>().ok().filter(|_| is_label(label))?.into();
        rest = &from[digits..];
    }
    let [failed, passed, skipped, total] = counts;
    // The total also has the tests that an aborted run never reached.
    let adds_up = failed + passed + skipped == total || rest.contains(".dll");
    (is_label(verdict) && adds_up).then_some(failed)
}

/// A quick test of text that may still have JSON's escapes. A tally has no keyword to search for.
pub fn may_be_in(text: &[u8]) -> bool {
    memchr::memchr_iter(b'!', text).any(|at| {
        let after = &text[at + 1..text.len().min(at + 16)];
        let after = after.trim_ascii_start();
        matches!(after, [b':' | 0xC2 | 0xE2, ..] | [b'\\', b'u', ..])
            || matches!(after, [b'-', next, ..] if *next != b'-')
    })
}
