//! Finds keys, tokens and passwords by their shape. Mask before you cut or rewrite a text.
//!
//! Time is linear: a candidate is judged by its first bytes, and passed over once it is taken.

mod keys;
mod names;
mod values;
mod words;

use std::borrow::Cow;
use std::ops::Range;

pub const MASK: &str = "[masked]";
const FEWEST_RANDOM: usize = 32;

/// Without anything that looks like a secret.
pub fn masked(text: &str) -> Cow<'_, str> {
    replaced(text, random_words(text.as_bytes()))
}

/// Spares a word that only looks random. In data it may be an id that a program needs.
pub fn masked_keeping_ids(text: &str) -> Cow<'_, str> {
    replaced(text, Vec::new())
}

/// Whether a word that was taken out of its text, and put in lower case, may be part of a key.
pub fn may_be_a_piece(word: &str) -> bool {
    let numbers = word.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty()).count();
    let is_mixed = word.len() >= 8 && numbers >= 2 || word.len() >= 16 && numbers == 1;
    word.is_ascii() && (is_mixed || word.len() >= FEWEST_RANDOM)
}

fn replaced(text: &str, mut found: Vec<Range<usize>>) -> Cow<'_, str> {
    keys::find(text, &mut found);
    values::find(text.as_bytes(), &mut found);
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    found.sort_unstable_by_key(|it| it.start);
    let (mut shown, mut done) = (String::with_capacity(text.len()), None);
    for Range { start, end } in found {
        if done.is_none_or(|done| start > done) {
            shown.extend([&text[done.unwrap_or(0)..start], MASK]);
        }
        done = done.max(Some(end));
    }
    Cow::Owned(shown + &text[done.unwrap_or(0)..])
}

fn random_words(text: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for word in text.split(|it| !it.is_ascii_alphanumeric()) {
        if word.len() >= FEWEST_RANDOM && looks_random(word) {
            found.push(start..start + word.len());
        }
        start += word.len() + 1;
    }
    found
}

/// Unlike a hash it mixes cases, and unlike a name in camel case it is not made of words.
fn looks_random(word: &[u8]) -> bool {
    let count = |test: fn(&u8) -> bool| word.iter().filter(|it| test(it)).count();
    let rarer_case = count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase));
    let syllables = word.split(|it| !it.is_ascii_lowercase()).map(<[u8]>::len);
    6 * rarer_case >= word.len() && 2 * syllables.filter(|&it| it >= 3).sum::<usize>() < word.len()
}
