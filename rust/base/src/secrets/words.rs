//! Tests on the bytes of a word, which the finders share.

const JUDGED_BYTES: usize = 256;

/// Whether it is words and short numbers, as in `grok-4-fast` or `users_2024_01`.
pub fn is_wordy(name: &[u8]) -> bool {
    name.split(|it| !it.is_ascii_alphanumeric()).all(|part| {
        let is_plain = |it: &u8| !it.is_ascii_uppercase();
        part.len() <= 6 && part.iter().all(is_plain)
            || part.len() <= 8 && part.iter().all(u8::is_ascii_digit)
            || part.len() <= 15 && part.iter().skip(1).all(u8::is_ascii_lowercase)
    })
}

pub fn has_digit(word: &[u8]) -> bool {
    word.iter().any(u8::is_ascii_digit)
}

/// How many of the first bytes pass the test.
pub fn span(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&it| !test(it)).unwrap_or(text.len())
}

pub fn head(text: &[u8]) -> &[u8] {
    &text[..text.len().min(JUDGED_BYTES)]
}

/// Whether the word is one of these, which are separated by spaces, in any case.
pub fn is_among(word: &[u8], words: &str) -> bool {
    words.as_bytes().split(|&it| it == b' ').any(|it| it.eq_ignore_ascii_case(word))
}
