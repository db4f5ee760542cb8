//! Secrets that are known by what stands before them: a name, a header or a program's option.

use std::ops::Range;

use super::names::{Holds, holds};
use super::words::{has_digit, head, is_among, is_wordy, span};

/// What follows the name of a secret in prose, in a program's help, and in code.
const HARMLESS: &str = "none null true false undefined string bytes optional required missing \
    invalid incorrect expired empty redacted option options argument flag instead when with must \
    from that authentication authorization credentials password token secret";
const SCHEMES: &str = "basic bearer token apikey api-key key bot digest negotiate ntlm oauth ssws";
const WORDS_OF_A_COMMAND: usize = 32;
const FEWEST_DRAWN: usize = 20;

/// What the words so far make of those that follow.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Text,
    Cookies,
    Curl,
    /// A program that takes a password after this option.
    Login(&'static [u8]),
    /// One that takes it joined to `-p`.
    MySql,
}

pub fn find(text: &[u8], found: &mut Vec<Range<usize>>) {
    let (mut at, mut within, mut words_left) = (0, Within::Text, 0);
    while at < text.len() {
        let end = at + span(&text[at..], is_in_name);
        if end == at {
            let ends_command = match text[at..] {
                [b'\n', ..] => !text[..at].ends_with(b"\\"),
                [b';', ..] => within != Within::Cookies,
                [b'|', b' ' | b'|', ..] | [b'&', b'&', ..] => true,
                _ => false,
            };
            (at, words_left) = (at + 1, if ends_command { 0 } else { words_left });
            continue;
        }
        within = if words_left == 0 { Within::Text } else { within };
        words_left -= usize::from(words_left > 0);
        let word = Word { text, start: at, end, name: &text[at..end] };
        let option = word.of_command(within);
        if option.is_some() && within != Within::Cookies {
            words_left = 0;
        }
        if let Some(begun) = word.begins() {
            (within, words_left) = (begun, WORDS_OF_A_COMMAND);
        }
        let secret = option.or_else(|| word.named());
        at = secret.as_ref().map_or(end, |it| it.end.max(end));
        found.extend(secret);
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn is_in_a_drawn(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}

/// The length of the quote that the text starts with. In JSON it follows backslashes.
fn quote_length(text: &[u8]) -> usize {
    let escapes = span(&text[..text.len().min(7)], |it| it == b'\\');
    if matches!(text.get(escapes), Some(b'"' | b'\'')) { escapes + 1 } else { 0 }
}

fn blanks(text: &[u8]) -> usize {
    span(&text[..text.len().min(32)], |it| matches!(it, b' ' | b'\t'))
}

struct Word<'a> {
    text: &'a [u8],
    start: usize,
    end: usize,
    name: &'a [u8],
}

impl<'a> Word<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.end..]
    }

    fn value(&self, at: usize) -> Value<'a> {
        Value::at(self.text, at)
    }

    fn begins(&self) -> Option<Within> {
        let is_after_escape = self.follows(b"\\");
        let name = &self.name[usize::from(is_after_escape)..];
        Some(match (name, self.rest().first()?) {
            (b"curl", b' ') => Within::Curl,
            (b"login", b' ') if self.follows(b" ") => Within::Login(b"-p"),
            (b"sshpass" | b"mongo" | b"mongosh" | b"mongodump", b' ') => Within::Login(b"-p"),
            (b"sqlcmd", b' ') => Within::Login(b"-P"),
            (b"redis-cli", b' ') => Within::Login(b"-a"),
            (_, b' ') if name.starts_with(b"mysql") || name.starts_with(b"mariadb") => {
                Within::MySql
            }
            (b"--cookie" | b"-b", b' ') => Within::Cookies,
            ([.., b'e' | b'E'], _) if self.assigned().is_some() => {
                return (holds(name) == Some(Holds::Cookies)).then_some(Within::Cookies);
            }
            _ => return None,
        })
    }

    fn of_command(&self, within: Within) -> Option<Range<usize>> {
        let is_apart = matches!(self.rest().first(), Some(b' ' | b'='));
        let after = |option: &[u8]| match self.name.strip_prefix(option)? {
            [] if is_apart => Some(self.value(self.end + 1)),
            _ => Some(self.value(self.start + option.len())),
        };
        match within {
            Within::Text => None,
            Within::Login(option) => after(option)?.taken_if(|it| it.has_length(3)),
            Within::MySql if self.name == b"-p" && is_apart => None,
            // `find -prune` and `docker run -p3306:3306` follow the word too.
            Within::MySql => after(b"-p")?.taken_if(|it| it.has_length(5) && !it.has(b":")),
            Within::Curl => {
                let is_long = matches!(self.name, b"--user" | b"--proxy-user");
                let is_grouped = matches!(self.name, [b'-', _, .., b'u']) && self.name.len() <= 6;
                let pair = after(if is_long || is_grouped { self.name } else { b"-u" })?;
                let start = pair.start + pair.word.iter().position(|&it| it == b':')? + 1;
                Value::bare(self.text, start, pair.is_quoted).taken_if(|it| it.has_length(3))
            }
            Within::Cookies => {
                let name = head(self.name).to_ascii_lowercase();
                let has = |part: &str| name.windows(part.len()).any(|it| it == part.as_bytes());
                let is_secret =
                    ["sess", "sid", "auth", "token", "jwt", "csrf"].into_iter().any(has);
                let value = self.rest().starts_with(b"=").then(|| self.value(self.end + 1))?;
                value.taken_if(|it| is_secret && it.has_length(6) || it.is_drawn())
            }
        }
    }

    /// Where the value starts in `name=`, `"name": `, `["name"] = ` or `name => `.
    fn assigned(&self) -> Option<usize> {
        let mut at = self.end + quote_length(self.rest());
        at += usize::from(self.text.get(at) == Some(&b']'));
        at += blanks(&self.text[at..]);
        at += match self.text[at..] {
            [b'=', b'=', ..] | [b':', b':' | b'/', ..] => return None,
            [b'=', b'>', ..] | [b':', b'=', ..] => 2,
            [b'=' | b':', ..] => 1,
            _ => return None,
        };
        Some(at + blanks(&self.text[at..]))
    }

    fn named(&self) -> Option<Range<usize>> {
        if let Some(at) = self.assigned() {
            // In `api.key`, the word before the dot tells what kind of key it is.
            let is_qualified = self.name == b"key" && self.follows(b".");
            let name = if is_qualified { &self.text[..self.end] } else { self.name };
            return self.given(holds(name)?, self.value(at));
        }
        let quote = quote_length(self.rest());
        match self.rest()[quote..] {
            [b' ', ..] if quote == 0 => self.spaced(self.end + blanks(self.rest())),
            // As in `setenv("API_KEY", "…")` and `["--token", "…"]`.
            [b',', ref after @ ..] if quote > 0 => {
                let value = self.value(self.end + quote + 1 + blanks(after));
                let is_secret = |it: &Value<'_>| it.is_drawn() || it.is_jumbled();
                value.taken_if(|it| it.is_quoted && is_secret(it) && self.is_surely_secret())
            }
            [b'>', ref after @ ..] if self.follows(b"<") => {
                let length = span(head(after), |it| it != b'<' && !it.is_ascii_whitespace());
                let is_secret = after[length..].starts_with(b"</")
                    && self.value(self.end + 1).has_length(6)
                    && self.is_surely_secret();
                (is_secret && length >= 6).then(|| self.end + 1..self.end + 1 + length)
            }
            _ => None,
        }
    }

    fn follows(&self, words: &[u8]) -> bool {
        self.text[..self.start].ends_with(words)
    }

    fn is_surely_secret(&self) -> bool {
        matches!(holds(self.name), Some(Holds::Password | Holds::Key | Holds::Token))
    }

    fn spaced(&self, at: usize) -> Option<Range<usize>> {
        // A Dockerfile and SQL set a value with no sign between.
        if self.follows(b"ENV ") && !self.name.iter().any(u8::is_ascii_lowercase) {
            return self.value(at).taken_if(|it| it.has_length(6) && self.is_surely_secret());
        }
        if self.follows(b"IDENTIFIED ") && self.name == b"BY" {
            return Some(self.value(at)).filter(|it| it.is_quoted)?.phrase();
        }
        let is_bearer = self.name.eq_ignore_ascii_case(b"bearer");
        let start = at + quote_length(&self.text[at..]);
        // Most words are followed by a short one, and end here.
        let is_short = span(head(&self.text[start..]), is_in_a_drawn) < FEWEST_DRAWN;
        if is_short && !is_bearer && !self.name.starts_with(b"--") {
            return None;
        }
        self.value(at).taken_if(|it| match self.name {
            [b'-', b'-', ..] => {
                let is_placeholder =
                    it.word.iter().all(|&it| it.is_ascii_uppercase() || it == b'_')
                        && holds(it.word).is_some();
                let is_value = it.has_length(4) && it.word[0] != b'-' && !is_placeholder;
                is_value && !self.name.starts_with(b"--no-") && self.is_surely_secret()
            }
            _ if is_bearer => it.has_length(12) && !it.has(b"("),
            _ => it.is_drawn() && self.is_surely_secret(),
        })
    }

    fn given(&self, kind: Holds, value: Value<'a>) -> Option<Range<usize>> {
        let is_joined = value.start == self.end + 1 && self.rest()[0] == b'=';
        let is_capitals = !self.name.iter().any(u8::is_ascii_lowercase);
        let is_setting = is_joined && is_capitals;
        let is_shells = is_among(self.name, "pwd oldpwd cwd") && value.is_path();
        match kind {
            Holds::Cookies => None,
            Holds::Either => value.taken_if(|it| it.is_drawn() || is_capitals && it.is_jumbled()),
            Holds::Authorization if is_among(value.word, SCHEMES) => {
                let end = value.start + value.word.len();
                let start = end + blanks(&self.text[end..]);
                Value::bare(self.text, start, false).taken_if(|it| it.has_length(6))
            }
            Holds::Authorization => value.taken_if(|it| it.has_length(12) && !it.is_code()),
            _ if is_shells => None,
            Holds::Password if value.is_quoted => value.phrase(),
            _ if value.word.eq_ignore_ascii_case(self.name) => None,
            _ if !value.is_quoted && value.is_code() => None,
            Holds::Token if value.word.iter().all(u8::is_ascii_digit) && value.word.len() < 10 => {
                None
            }
            Holds::Password if is_joined => value.taken_if(|it| it.has_length(4)),
            Holds::Token if !is_setting && !has_digit(value.word) => {
                value.taken_if(|it| it.has_length(if it.is_quoted || is_joined { 8 } else { 16 }))
            }
            _ => value
                .taken_if(|it| it.has_length(if has_digit(it.word) || is_setting { 6 } else { 8 })),
        }
    }
}

#[derive(Clone, Copy)]
struct Value<'a> {
    text: &'a [u8],
    start: usize,
    is_quoted: bool,
    /// As much of it as is judged.
    word: &'a [u8],
}

impl<'a> Value<'a> {
    fn at(text: &'a [u8], at: usize) -> Self {
        let quote = quote_length(&text[at..]);
        Self::bare(text, at + quote, quote > 0)
    }

    fn bare(text: &'a [u8], start: usize, is_quoted: bool) -> Self {
        let word = &text[start..start + Self::length(head(&text[start..]), is_quoted)];
        Self { text, start, is_quoted, word }
    }

    fn length(text: &[u8], is_quoted: bool) -> usize {
        let is_end = |&at: &usize| match text[at..] {
            [b'&' | b';', ..] => !is_quoted,
            // A closing quote or an ellipsis, as our own sentences have them.
            [0xe2, 0x80, 0x99 | 0x9d | 0xa6, ..] => true,
            _ => text[at] <= b' ' || b"\"'`\\".contains(&text[at]),
        };
        let length = (0..text.len()).find(is_end).unwrap_or(text.len());
        let is_kept = |it: &u8| is_quoted || !b",.:)]}".contains(it);
        text[..length].iter().rposition(is_kept).map_or(0, |at| at + 1)
    }

    fn taken_if(self, test: impl FnOnce(&Self) -> bool) -> Option<Range<usize>> {
        let end = || self.start + Self::length(&self.text[self.start..], self.is_quoted);
        test(&self).then(|| self.start..end())
    }

    /// With its spaces, if its quote is closed.
    fn phrase(self) -> Option<Range<usize>> {
        let (rest, quote) = (head(&self.text[self.start..]), self.text[self.start - 1]);
        let length = span(rest, |it| ![quote, b'\\', b'\n'].contains(&it));
        let is_phrase = length > self.word.len().max(3) && quote_length(&rest[length..]) > 0;
        match is_phrase && self.has_length(1) && !b",)+".contains(&rest[0]) {
            true => Some(self.start..self.start + length),
            false => self.taken_if(|it| it.has_length(4)),
        }
    }

    /// And is no placeholder, as `$KEY`, `<key>` and a mask are.
    fn has_length(&self, least: usize) -> bool {
        self.word.len() >= least
            && !b"$<{[(*".contains(&self.word[0])
            && !matches!(self.word, [b'#' | b'%', b'{' | b'(', ..])
            && (!is_among(self.word, HARMLESS) || self.is_typed_password())
    }

    /// In `Pwd=secret;` and `"secret"`, the word is the secret.
    fn is_typed_password(&self) -> bool {
        is_among(self.word, "secret password") && self.text[self.start - 1] != b' '
    }

    fn has(&self, bytes: &[u8]) -> bool {
        self.word.iter().any(|it| bytes.contains(it))
    }

    fn is_path(&self) -> bool {
        matches!(self.word, [b'/' | b'~' | b'.', ..] | [_] | [_, b':', ..])
    }

    /// A call, an element, an attribute, or a variable with a name like `api_key`.
    fn is_code(&self) -> bool {
        let name =
            &self.word[..span(self.word, |it| it.is_ascii_alphanumeric() || b"_.".contains(&it))];
        let is_argument = matches!(self.text.get(self.start + name.len()), Some(b',' | b')'));
        let is_spaced = self.text[..self.start].ends_with(b"= ");
        let is_indexed = matches!(self.word.get(name.len()), Some(b'(' | b'['));
        let is_whole = matches!(self.word[name.len()..], [] | [b'!' | b'?']) && !has_digit(name);
        let is_compound = self.has(b"_") || name.iter().skip(1).any(u8::is_ascii_uppercase);
        is_indexed && (!has_digit(name) || is_wordy(name) && self.has(b"._"))
            || is_whole
                && (self.has(b".") || is_compound && is_argument || self.has(b"_") && is_spaced)
    }

    /// Shorter than what is drawn, but no name, path or address either.
    fn is_jumbled(&self) -> bool {
        let is_opaque = has_digit(self.word) && !is_wordy(self.word) && !self.has(b"/:.([");
        self.has_length(8) && is_opaque && self.word.iter().any(u8::is_ascii_alphabetic)
    }

    /// Long, and of letters and digits that make no words.
    fn is_drawn(&self) -> bool {
        let length = span(self.word, is_in_a_drawn);
        let word = &self.word[..length];
        length >= FEWEST_DRAWN && has_digit(word) && !is_wordy(word) && word[0] != b'/'
    }
}
