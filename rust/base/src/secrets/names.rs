//! What a name says of the value that follows it.

use super::words::is_among;

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Password,
    Key,
    /// A parser has tokens too.
    Token,
    /// A secret or something harmless, as under `key` or `TOKEN_CACHE`.
    Either,
    Authorization,
    Cookies,
}

const LONGEST: usize = 64;
const STAGES: &str =
    "prod production dev development test stage staging live old new qa local v value";
/// After these, a name is that of a fact about a key, and not of the key.
const FACTS: &str = "id ids file path dir name url uri env var type count length len size limit \
                     hash sha digest usage index";
const KINDS_OF_KEY: &str = "api secret access private master signing encryption license account";

pub fn holds(name: &[u8]) -> Option<Holds> {
    let mut words = words_from_last(&name[name.len().saturating_sub(LONGEST)..]).peekable();
    let mut is_last = true;
    while let Some(word) = words.next() {
        match meaning(word, words.peek().copied().unwrap_or_default()) {
            Some(kind) if is_last => return Some(kind),
            Some(Holds::Password | Holds::Key | Holds::Token) => return Some(Holds::Either),
            _ if is_among(word, FACTS) => return None,
            _ => is_last &= is_among(word, STAGES),
        }
    }
    None
}

fn meaning(word: &[u8], before: &[u8]) -> Option<Holds> {
    let ends = |endings: &str| {
        let tail = |length: usize| &word[word.len().saturating_sub(length)..];
        endings.split(' ').any(|it| tail(it.len()).eq_ignore_ascii_case(it.as_bytes()))
    };
    let is_a_round =
        || is_among(before, " to two first second last one single multi all must should");
    if ends("password passwd passphrase pwd") || is_among(word, "pass") && !is_a_round() {
        Some(Holds::Password)
    } else if ends("secret apikey secretkey accesskey privatekey")
        || is_among(word, "key") && is_among(before, KINDS_OF_KEY)
    {
        Some(Holds::Key)
    } else if ends("token") {
        Some(Holds::Token)
    } else if ends("key sig signature session auth credential credentials") {
        Some(Holds::Either)
    } else if ends("authorization") {
        Some(Holds::Authorization)
    } else {
        ends("cookie").then_some(Holds::Cookies)
    }
}

/// The runs of letters, which in camel case also end before a capital.
fn words_from_last(mut name: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = name.iter().rposition(u8::is_ascii_alphabetic)? + 1;
        let is_start = |&at: &usize| {
            !name[at - 1].is_ascii_alphabetic()
                || name[at - 1].is_ascii_lowercase() && name[at].is_ascii_uppercase()
        };
        let start = (1..end).rfind(is_start).unwrap_or(0);
        let word = &name[start..end];
        name = &name[..start];
        Some(word)
    })
}
