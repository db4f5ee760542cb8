//! Passes the quotes, escapes, comments and here-documents of an [outline](super::outline), just as
//! the splitter does.

use memchr::{memchr, memchr3};

use super::byte_set::ByteSet;
use super::notes::{Blank, Kind};
use super::special::SPECIAL;
use super::syntax::document_body;

/// A word that is a blank lies between two of these.
pub const GAPS: ByteSet = ByteSet::of(b" \n;");

pub struct Cursor<'a> {
    pub text: &'a [u8],
    /// Where plain text starts again.
    pub at: usize,
    /// Of the here-document that starts on the next line.
    pub delimiter: Option<&'a [u8]>,
}

impl Cursor<'_> {
    /// Passes what starts at `at`, and returns the blank in it, which is empty if there is none.
    /// `None` if it is not plain.
    pub fn pass(&mut self, at: usize) -> Option<Blank> {
        let text = self.text;
        let before = (at > self.at).then(|| text[at - 1]);
        self.at = at + 1;
        match text[at..] {
            [quote @ (b'\'' | b'"'), ..] => return self.quoted(quote, before == Some(b' ')),
            [b'\n', ..] => {
                let (body, passed) = document_body(&text[at + 1..], self.delimiter.take()?);
                // The newline of the closing line is read again, since a comment may follow.
                self.at = if body == passed { text.len() } else { at + passed };
                return Some(Blank { start: at + 1, end: at + 1 + body, kind: Kind::Lines });
            }
            [b'#', ..] if at == 0 || before == Some(b'\n') => {
                self.at = memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
                return Some(Blank { start: at + 1, end: self.at, kind: Kind::Lines });
            }
            [b'#', ..] if !SPECIAL.holds(text[at - 1]) => {}
            [b'\\', ..] if self.delimiter.is_none() => self.at = at + 2,
            [b'<', b'<', b'<', ..] => self.at = at + 3,
            [b'<', b'<', ..] if self.delimiter.is_none() => self.open_document(at + 2)?,
            [b'<', b'<', ..] | [b'[', b'[', ..] | [b'$', b'(' | b'{' | b'\'', ..] => return None,
            [b'<' | b'[' | b'$', ..] => {}
            _ => return None,
        }
        Some(Blank::default())
    }

    fn quoted(&mut self, quote: u8, starts_word: bool) -> Option<Blank> {
        let (text, start) = (self.text, self.at - 1);
        let kind = loop {
            let rest = text.get(self.at..).unwrap_or_default();
            let found = match quote {
                b'"' => memchr3(quote, b'\\', b'$', rest),
                _ => memchr(quote, rest),
            };
            let Some(length) = found else {
                self.at = text.len();
                break Kind::Cut;
            };
            self.at += length + 1;
            match rest[length..] {
                [b'$', b'(', ..] => return None,
                [b'$', ..] => {}
                [b'\\', ..] => self.at += 1,
                _ => break Kind::Quoted,
            }
        };
        let is_operand = text.get(start + 1).is_some_and(|it| ![b'-', b'+', quote].contains(it));
        let is_whole = starts_word && text.get(self.at).is_none_or(|&it| GAPS.holds(it));
        Some(if is_operand && is_whole {
            Blank { start, end: self.at, kind }
        } else {
            Blank::default()
        })
    }

    /// Reads a delimiter such as `EOF` or `-'EOF'`.
    fn open_document(&mut self, at: usize) -> Option<()> {
        let rest = &self.text[at..];
        let rest = rest.strip_prefix(b"-").unwrap_or(rest);
        let rest = rest.strip_prefix(b" ").unwrap_or(rest);
        let (quote, rest) = rest.split_at(usize::from(matches!(rest, [b'\'' | b'"', ..])));
        let length =
            rest.iter().take_while(|&&it| it.is_ascii_alphanumeric() || it == b'_').count();
        let (delimiter, rest) = rest.split_at(length);
        let rest = rest.strip_prefix(quote)?;
        (self.at, self.delimiter) = (self.text.len() - rest.len(), Some(delimiter));
        (length > 0 && matches!(rest, [b' ' | b'\n', ..])).then_some(())
    }
}
