//! A hash of an output that leaves out the numbers which differ between two runs of one command.

use markov_base::vector::vectorised;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const BLOCK: usize = 64;

pub fn hash(mut hash: u64, output: &[u8]) -> u64 {
    let (mut kept, mut at) = (0, 0);
    while let Some(offset) = next_suspect(&output[at..]) {
        let suspect = at + offset;
        let digit = if output[suspect].is_ascii_digit() { suspect } else { suspect + 2 };
        let before = output[at..digit].iter().rev().take_while(|byte| in_number(byte)).count();
        let start = (digit - before..digit).find(|&i| output[i].is_ascii_digit()).unwrap_or(digit);
        let (length, volatile) = number(&output[..start], &output[start..]);
        at = (start + length).max(digit + 1);
        if volatile {
            hash = xxh3_64_with_seed(&output[kept..start], hash);
            kept = at;
        }
    }
    xxh3_64_with_seed(&output[kept..], hash)
}

/// Whether three bytes could be where a volatile number meets its unit, colon or label.
/// It has no branches, so that a block of them compiles to vector code.
#[inline(always)]
fn is_suspect(a: u8, b: u8, c: u8) -> bool {
    let digit = |byte: u8| byte.wrapping_sub(b'0') < 10;
    let unit = |byte: u8| byte.wrapping_sub(b'm') <= b'x' - b'm';
    let spaced = (digit(a) & unit(c)) | (((a == b'd') | (a == b':')) & digit(c));
    (digit(a) & (unit(b) | (b == b':'))) | ((b == b' ') & spaced)
}

fn next_suspect(text: &[u8]) -> Option<usize> {
    vectorised(
        #[inline(always)]
        || {
            let mut padded = [0; BLOCK + 2];
            for at in (0..text.len()).step_by(BLOCK) {
                let rest = &text[at..];
                let block = rest.first_chunk().unwrap_or_else(|| {
                    padded = [0; BLOCK + 2];
                    padded[..rest.len()].copy_from_slice(rest);
                    &padded
                });
                let is_at = |i: usize| is_suspect(block[i], block[i + 1], block[i + 2]);
                if (0..BLOCK).fold(false, |any, i| any | is_at(i)) {
                    return (0..BLOCK).find(|&i| is_at(i)).map(|i| at + i);
                }
            }
            None
        },
    )
}

fn in_number(byte: &u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b':' | b',')
}

/// The length of the number that `text` starts with, and whether it is a duration, a time of
/// day, an address or a process id.
fn number(before: &[u8], text: &[u8]) -> (usize, bool) {
    let count =
        |text: &[u8], inside: fn(&u8) -> bool| text.iter().take_while(|b| inside(b)).count();
    if let Some(digits) = text.strip_prefix(b"0x") {
        let length = count(digits, u8::is_ascii_hexdigit);
        return (2 + length, length >= 8);
    }
    let length = count(text, in_number);
    let (digits, after) = text.split_at(length);
    let after = after.strip_prefix(b" ").unwrap_or(after);
    let unit = &after[..count(&after[..after.len().min(8)], u8::is_ascii_alphabetic)];
    let duration = matches!(unit, b"s" | b"ms" | b"us" | b"ns" | b"m" | b"sec" | b"secs")
        || matches!(unit, b"seconds" | b"min");
    let clock = matches!(digits, [_, _, b':', _, _, b':', _, _, ..] | [_, b':', _, _, b':', _, _]);
    let process = before.ends_with(b"PGID: ") || before.ends_with(b"pid ");
    (length, duration || clock || process)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volatile_number_is_left_out_wherever_it_stands() {
        for (one, other, same) in [
            ("1.25s", "10.5s", true),
            ("7 ms", "1,200 ms", true),
            ("09:15:01", "23:00:59", true),
            ("0x7f00aa10", "0x7f99bb20", true),
            ("pid 41", "pid 5", true),
            ("PGID: 41", "PGID: 5", true),
            ("3 skipped", "4 skipped", false),
            ("a.py:3:", "a.py:4:", false),
        ] {
            for indent in 0..2 * BLOCK {
                let of = |text| hash(0, format!("{:indent$}{text}{:70}", "", "").as_bytes());
                assert_eq!(of(one) == of(other), same, "{one} after {indent}");
            }
        }
    }
}
