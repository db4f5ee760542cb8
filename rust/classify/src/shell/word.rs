//! A word of a command. Every look at its text is [noted](super::notes), so that a verdict can be
//! reused for any command that would give the same answers.

use std::ops::Range;

use super::notes::{Notes, Question};
use crate::names::Key;

/// The text that words lie in.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    bytes: &'a [u8],
    pub notes: Option<&'a Notes>,
}

impl<'a> Source<'a> {
    pub fn new(bytes: &'a [u8], notes: Option<&'a Notes>) -> Self {
        Self { bytes, notes }
    }

    /// For the splitter, which treats all the commands of one outline alike, and for a caller who
    /// makes the note later.
    pub fn unnoted(self) -> &'a [u8] {
        self.bytes
    }

    pub fn whole(self) -> &'a [u8] {
        Word::new(0..self.bytes.len(), false).raw(self)
    }
}

/// What may be known of a word without a note, since an outline keeps it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Empty,
    Dash,
    Option,
    Operand,
}

#[derive(Clone, Copy)]
pub struct Word {
    start: usize,
    end: usize,
    quoting: Quoting,
}

/// As wide as the other fields: copying the padding after a `bool` stalls the processor.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
enum Quoting {
    Bare,
    Quoted,
}

impl Word {
    #[inline]
    pub fn new(Range { start, end }: Range<usize>, is_quoted: bool) -> Self {
        Self { start, end, quoting: if is_quoted { Quoting::Quoted } else { Quoting::Bare } }
    }

    /// Stands in for a path or a body that is missing.
    pub const EMPTY: Self = Self { start: 0, end: 0, quoting: Quoting::Bare };

    pub fn span(self) -> Range<usize> {
        self.start..self.end
    }

    #[inline]
    pub fn is_quoted(self) -> bool {
        self.quoting == Quoting::Quoted
    }

    #[inline(always)]
    pub fn form(self, source: Source<'_>) -> Form {
        match self.unnoted(source) {
            [] => Form::Empty,
            [b'-'] => Form::Dash,
            [b'-' | b'+', _, ..] => Form::Option,
            _ => Form::Operand,
        }
    }

    #[inline(always)]
    pub fn is_option(self, source: Source<'_>) -> bool {
        self.form(source) == Form::Option
    }

    #[inline]
    pub fn raw(self, source: Source<'_>) -> &[u8] {
        self.note(Question::Text, source);
        &source.bytes[self.span()]
    }

    /// The word without its outer quotes: enough to look up a name or a path.
    #[inline]
    pub fn text(self, source: Source<'_>) -> &[u8] {
        self.text_for(Question::Text, source)
    }

    /// As `text`, for a caller who does nothing with it but answer `question`.
    #[inline]
    pub fn text_for(self, question: Question, source: Source<'_>) -> &[u8] {
        self.note(question, source);
        self.unnoted(source)
    }

    #[inline(always)]
    pub fn key(self, source: Source<'_>) -> Key<'_> {
        self.note(Question::Text, source);
        self.unnoted_key(source)
    }

    /// As `key`, but it may be withheld if `matters`, which answers `question`, is false.
    #[inline(always)]
    pub fn key_if<'s>(
        self,
        question: Question,
        source: Source<'s>,
        matters: impl FnOnce(Key<'s>) -> bool,
    ) -> Option<Key<'s>> {
        let key = self.unnoted_key(source);
        if self.note(question, source) {
            return matters(key).then(|| self.key(source));
        }
        Some(key)
    }

    pub fn last_bytes(self, count: usize) -> Self {
        Self { start: self.end - count, ..self }
    }

    /// The text from this word to the end of a later one.
    pub fn through(self, last: Self, source: Source<'_>) -> &[u8] {
        Self { end: last.end, ..self }.raw(source)
    }

    /// As `unquote`, but a word with no quotes keeps the backslashes of a Windows path.
    pub fn unquote_keeping_paths(self, source: Source<'_>, out: &mut Vec<u8>) {
        match self.raw(source) {
            [b'"' | b'\'', ..] => self.unquote(source, out),
            raw => raw.clone_into(out),
        }
    }

    /// The word as a program would receive it.
    pub fn unquote(self, source: Source<'_>, out: &mut Vec<u8>) {
        out.clear();
        let mut quote = None;
        let mut bytes = self.raw(source).iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            match (byte, quote) {
                (b'"' | b'\'', None) => quote = Some(byte),
                (_, Some(open)) if byte == open => quote = None,
                (b'\\', None) => out.extend(bytes.next()),
                (b'\\', Some(b'"')) => {
                    out.push(bytes.next_if(|next| b"\"\\$`".contains(next)).unwrap_or(byte));
                }
                _ => out.push(byte),
            }
        }
    }

    /// Returns whether the word is a blank whose text is still unknown.
    #[inline(always)]
    fn note(self, question: Question, source: Source<'_>) -> bool {
        source.notes.is_some_and(|notes| notes.note(self.span(), question))
    }

    #[inline(always)]
    fn unnoted(self, source: Source<'_>) -> &[u8] {
        let raw = &source.bytes[self.span()];
        if !self.is_quoted() {
            return raw;
        }
        match raw {
            [quote @ (b'"' | b'\''), rest @ ..] => rest.strip_suffix(&[*quote]).unwrap_or(rest),
            [b'\\', rest @ ..] => rest,
            _ => raw,
        }
    }

    #[inline(always)]
    fn unnoted_key(self, source: Source<'_>) -> Key<'_> {
        if self.is_quoted() {
            Key::new(self.unnoted(source))
        } else {
            Key::within(source.bytes, self.start, self.end)
        }
    }
}
