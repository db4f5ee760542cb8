//! Rewrites delimited text as standard CSV, which the `csv` crate then splits.
//!
//! Like every CSV library, it takes a leading quote at its word, so one stray quote would swallow
//! the lines after it without a sign. Here a quote counts only if its partner ends the cell.

use csv::{ReaderBuilder, StringRecord, Terminator};
use memchr::{memchr_iter, memchr2, memchr3, memrchr};

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    /// A line feed, or the carriage return of old Macs.
    pub newline: u8,
    pub quote: u8,
}

/// Whole rows of standard CSV, on the lines that they had.
pub struct Standard {
    pub text: Vec<u8>,
    /// How many bytes these rows were.
    pub taken: usize,
    /// The lines above a quote that nothing closes, which was read as text.
    pub open_quote: Option<u64>,
}

enum Quote {
    Closed { at: usize, escape: u8 },
    Stray,
    Unclosed,
}

impl Dialect {
    pub fn lines(self, text: &[u8]) -> u64 {
        memchr_iter(self.newline, text).count() as u64
    }

    fn ends_cell(self, byte: &u8) -> bool {
        *byte == self.separator || *byte == self.newline
    }

    fn padding<'a>(self, bytes: impl IntoIterator<Item = &'a u8>) -> usize {
        let is_padding = |byte: &&u8| b" \t\r\x1A".contains(byte) && !self.ends_cell(byte);
        bytes.into_iter().take_while(is_padding).count()
    }

    /// Judges the quote that `cell` starts with. Quotes inside are doubled, or follow a backslash.
    fn partner(self, cell: &[u8]) -> Quote {
        for escape in [self.quote, b'\\'] {
            let mut at = 1;
            loop {
                let found = cell.get(at..).and_then(|rest| memchr2(self.quote, escape, rest));
                let Some(found) = found else { return Quote::Unclosed };
                at += found;
                match cell[at] == self.quote {
                    true if escape != self.quote || cell.get(at + 1) != Some(&escape) => break,
                    _ => at += 2,
                }
            }
            if cell.get(at + 1 + self.padding(&cell[at + 1..])).is_none_or(|b| self.ends_cell(b)) {
                return Quote::Closed { at, escape };
            } else if cell[at - 1] != b'\\' {
                break;
            }
        }
        Quote::Stray
    }

    /// Unless `text` reaches the end of its file, a row that may go on is left for later.
    pub fn standardise(self, text: &[u8], is_last: bool) -> Standard {
        let lines = || &text[..memrchr(self.newline, text).map_or(0, |last| last + 1)];
        let text = if is_last { text } else { lines() };
        let or_quote = |matters: bool, byte| if matters { byte } else { self.quote };
        let marks =
            (or_quote(self.newline == b'\n', b'\r'), or_quote(self.separator == b' ', b' '));
        let (mut out, mut open_quote) = (Vec::with_capacity(text.len()), None);
        let (mut at, mut row_start) = (0, (0, 0));
        while let Some(gap) = memchr3(self.quote, marks.0, marks.1, &text[at..]) {
            if let Some(last) = memrchr(self.newline, &text[at..at + gap]) {
                row_start = (at + last + 1, out.len() + last + 1);
            }
            out.extend_from_slice(&text[at..at + gap]);
            at += gap;
            let (before, rest) = text.split_at(at);
            let padding = (rest[0] == self.quote).then(|| self.padding(before.iter().rev()));
            let starts_cell =
                |&n: &usize| before.iter().nth_back(n).is_none_or(|b| self.ends_cell(b));
            let Some(padding) = padding.filter(starts_cell) else {
                at += self.push_run(&mut out, rest);
                continue;
            };
            out.truncate(out.len() - padding);
            at += match self.partner(rest) {
                Quote::Closed { at: close, escape } => {
                    match escape == self.quote {
                        true => out.extend_from_slice(&rest[..=close]),
                        false => self.push_quoted(&mut out, &rest[1..close], true),
                    }
                    close + 1 + self.padding(&rest[close + 1..])
                }
                Quote::Unclosed if !is_last => {
                    out.truncate(row_start.1);
                    return Standard { text: out, taken: row_start.0, open_quote };
                }
                quote => {
                    open_quote =
                        matches!(quote, Quote::Unclosed).then(|| self.lines(&out)).or(open_quote);
                    let cell = rest.iter().take_while(|byte| !self.ends_cell(byte)).count();
                    let cell =
                        cell - rest[..cell].iter().rev().take_while(|&&b| b == b'\r').count();
                    self.push_quoted(&mut out, &text[at - padding..at + cell], false);
                    cell
                }
            };
        }
        out.extend_from_slice(&text[at..]);
        Standard { text: out, taken: text.len(), open_quote }
    }

    /// Takes the first byte and its repeats. Spaces are one separator, and no cell ends in `\r`.
    fn push_run(self, out: &mut Vec<u8>, text: &[u8]) -> usize {
        let run = text.iter().take_while(|&&byte| byte == text[0]).count();
        match text[0] {
            b' ' => out.push(b' '),
            b'\r' if text.get(run).is_none_or(|byte| self.ends_cell(byte)) => {}
            _ => out.extend_from_slice(&text[..run]),
        }
        run
    }

    fn push_quoted(self, out: &mut Vec<u8>, cell: &[u8], has_backslashes: bool) {
        let mut bytes = cell.iter().copied().peekable();
        out.push(self.quote);
        while let Some(byte) = bytes.next() {
            let is_escape = has_backslashes && byte == b'\\';
            let byte =
                bytes.next_if(|&b| is_escape && (b == byte || b == self.quote)).unwrap_or(byte);
            out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == self.quote)));
        }
        out.push(self.quote);
    }
}

/// The rows of standard text, with their lines.
pub struct CsvRows<'a> {
    reader: csv::Reader<&'a [u8]>,
    text: &'a str,
    dialect: Dialect,
    pub next_line: u64,
}

impl<'a> CsvRows<'a> {
    pub fn new(text: &'a str, dialect: Dialect, next_line: u64) -> Self {
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(dialect.separator)
            .quote(dialect.quote)
            .terminator(Terminator::Any(dialect.newline))
            .from_reader(text.as_bytes());
        Self { reader, text, dialect, next_line }
    }

    #[inline]
    pub fn rest(&self) -> &'a str {
        &self.text[self.reader.position().byte() as usize..]
    }

    /// Reads the next row that is not empty, and tells the line that it starts on.
    #[inline]
    pub fn next_into(&mut self, cells: &mut StringRecord) -> Option<u64> {
        let (text, feeds) = (self.rest().as_bytes(), self.reader.position().line());
        self.reader.read_record(cells).ok().filter(|&is_read| is_read)?;
        let (row, newline) = (&text[..text.len() - self.rest().len()], self.dialect.newline);
        let line = self.next_line + row.iter().take_while(|&&byte| byte == newline).count() as u64;
        // The reader counts only line feeds.
        self.next_line += match row.last() {
            Some(b'\n') if newline == b'\n' => self.reader.position().line() - feeds,
            _ => self.dialect.lines(&row[..row.len() - 1]) + 1,
        };
        Some(line)
    }
}
