//! Splits shell text into simple commands. Any bytes are accepted, in time linear in their number:
//! whatever is left open, such as a quote in a command cut short, runs to the end.

use memchr::{memchr, memchr2, memchr3, memmem};

use super::program::Does;
use super::special::Specials;
use super::word::{Form, Source, Word};

/// The buffers of one level of nesting.
#[derive(Default)]
pub struct Level {
    words: Vec<Word>,
    documents: Vec<HereDocument>,
    unquoted: Vec<u8>,
}

/// A here-document, whose body starts on the next line.
struct HereDocument {
    delimiter: Word,
    /// What its command does with the body, if it is more than data.
    reader: Option<Does>,
    command: (usize, usize),
}

/// A program with its arguments.
pub struct Command<'a> {
    pub source: Source<'a>,
    pub words: &'a [Word],
    /// Its text, redirects included.
    pub part: &'a [u8],
    /// Whether a pipe or a here-document feeds it.
    pub fed: bool,
    pub has_document: bool,
    /// Whether the input ended inside one of its quotes.
    pub is_cut: bool,
    pub unquoted: &'a mut Vec<u8>,
    pub deeper: &'a mut [Level],
}

/// Hears what the splitter finds.
pub trait Listener {
    /// Returns what to do with the command's here-document, if it runs it.
    fn command(&mut self, command: Command<'_>) -> Option<Does>;

    /// Text that is nested too deeply to read.
    fn unreadable(&mut self, part: &[u8]);

    /// Output redirected to `path`.
    fn output(&mut self, path: Word, source: Source<'_>, appends: bool, part: &[u8]);

    /// A here-document that its command runs.
    fn document(
        &mut self,
        reader: Does,
        body: (Word, Source<'_>),
        part: &[u8],
        deeper: &mut [Level],
    );
}

pub fn read(source: Source<'_>, levels: &mut [Level], listener: &mut impl Listener) {
    read_from(source, 0, false, levels, listener);
}

/// Returns where it stopped: after the closing bracket, if it is `inside` one.
fn read_from(
    noted: Source<'_>,
    at: usize,
    inside: bool,
    levels: &mut [Level],
    listener: &mut impl Listener,
) -> usize {
    let source = noted.unnoted();
    let Some((level, deeper)) = levels.split_first_mut() else {
        listener.unreadable(source.get(at..).unwrap_or_default());
        return source.len();
    };
    level.words.clear();
    level.documents.clear();
    let mut splitter = Splitter {
        source,
        noted,
        at,
        start: at,
        fed: false,
        claimed: 0,
        specials: Specials::default(),
        level,
        deeper,
        listener,
    };
    splitter.commands(inside);
    splitter.at.min(source.len())
}

/// The length of the here-document that `text` starts with, without and with its closing line.
pub fn document_body(text: &[u8], delimiter: &[u8]) -> (usize, usize) {
    let mut from = 0;
    // Only a line that holds the delimiter's first byte needs a closer look.
    while let Some(ahead) = delimiter.first().map_or(Some(0), |&it| memchr(it, &text[from..])) {
        let at = from + ahead;
        let start = at - text[from..at].iter().rev().take_while(|&&byte| byte == b'\t').count();
        let end = memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length + 1);
        let tabs = text[start..end].iter().take_while(|&&byte| byte == b'\t').count();
        let is_line = start == from || text[start - 1] == b'\n';
        if is_line && text[start + tabs..end].trim_ascii_end() == delimiter {
            return (start, end);
        }
        from = end;
    }
    (text.len(), text.len())
}

struct Splitter<'a, L> {
    source: &'a [u8],
    /// The same text, for the listener.
    noted: Source<'a>,
    /// May pass the end, after an escape or an unclosed quote.
    at: usize,
    /// Where the current command began.
    start: usize,
    fed: bool,
    /// How many of the waiting here-documents belong to earlier commands.
    claimed: usize,
    specials: Specials,
    level: &'a mut Level,
    deeper: &'a mut [Level],
    listener: &'a mut L,
}

impl<'a, L: Listener> Splitter<'a, L> {
    fn peek(&self, ahead: usize) -> Option<u8> {
        self.source.get(self.at + ahead).copied()
    }

    fn rest(&self) -> &'a [u8] {
        self.source.get(self.at..).unwrap_or_default()
    }

    /// Moves to a byte found in `rest()`, or else to the end.
    fn go_to(&mut self, found: Option<usize>) {
        self.at += found.unwrap_or(self.rest().len());
    }

    fn so_far(&self) -> &'a [u8] {
        self.source.get(self.start..self.at.min(self.source.len())).unwrap_or_default()
    }

    fn commands(&mut self, inside: bool) {
        let mut subshells = 0_usize;
        while let Some(byte) = self.plain_words() {
            match byte {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => {
                    let fed = self.fed && self.level.words.is_empty();
                    self.end_command(1, fed);
                    self.documents();
                }
                b';' => self.end_command(1, false),
                b'&' if self.peek(1) == Some(b'>') => self.at += 1,
                b'&' => self.end_command(1 + usize::from(self.peek(1) == Some(b'&')), false),
                b'|' => match self.peek(1) {
                    Some(b'|') => self.end_command(2, false),
                    next => self.end_command(1 + usize::from(next == Some(b'&')), true),
                },
                b'(' => subshells += usize::from(self.open_bracket()),
                b')' if subshells > 0 => {
                    subshells -= 1;
                    self.end_command(1, false);
                }
                b')' if inside => {
                    self.end_command(1, false);
                    break;
                }
                // The words were a pattern of `case`.
                b')' => {
                    self.fed = false;
                    self.drop_command(1);
                }
                b'#' => self.go_to(memchr(b'\n', self.rest())),
                b'<' | b'>' => self.redirect(true),
                b'0'..=b'9' if matches!(self.peek(1), Some(b'<' | b'>')) => {
                    self.at += 1;
                    self.redirect(byte == b'1');
                }
                b'\\' if matches!(self.peek(1), Some(b'\n' | b'\r')) => {
                    self.at += 2 + usize::from(self.rest().starts_with(b"\\\r\n"));
                    if self.level.words.is_empty() {
                        self.start = self.at;
                    }
                }
                b'[' if self.rest().starts_with(b"[[ ") => {
                    self.level.words.push(Word::new(self.at..self.at + 2, false));
                    self.go_to(memmem::find(self.rest(), b"]]"));
                }
                _ => {
                    let word = self.word();
                    self.level.words.push(word);
                }
            }
        }
        self.end_command(0, false);
        // Input that was cut before a body began.
        for document in self.level.documents.drain(..) {
            if let Some(reader) = document.reader {
                let body = (Word::EMPTY, self.noted);
                self.listener.document(reader, body, self.source, self.deeper);
            }
        }
    }

    /// Takes the words that need no closer look, as most do, and returns the byte after them.
    #[inline(always)]
    fn plain_words(&mut self) -> Option<u8> {
        let (source, from, words) = (self.source, self.at, &mut self.level.words);
        let (mut start, mut ahead) = (from, self.specials.ahead(source, from));
        while ahead != 0 {
            let end = from + ahead.trailing_zeros() as usize;
            let after = source.get(end).copied().unwrap_or(b'\n');
            if end > start {
                let is_whole = matches!(after, b' ' | b'\n' | b';');
                if !is_whole || matches!(source[start], b'#' | b'[') {
                    break;
                }
                words.push(Word::new(start..end, false));
            }
            start = end;
            if after != b' ' {
                break;
            }
            start += 1;
            ahead &= ahead - 1;
        }
        self.at = start;
        self.peek(0)
    }

    fn drop_command(&mut self, separator: usize) {
        self.level.words.clear();
        self.at += separator;
        self.start = self.at;
    }

    fn end_command(&mut self, separator: usize, feeds_next: bool) {
        let part = self.so_far();
        let Level { words, documents, unquoted } = &mut *self.level;
        if !words.is_empty() {
            let has_document = documents.len() > self.claimed;
            let (source, fed, deeper) = (self.noted, self.fed || has_document, &mut *self.deeper);
            let is_cut = self.at > self.source.len();
            let command =
                Command { source, words, part, fed, has_document, is_cut, unquoted, deeper };
            if let (Some(reader), Some(document)) =
                (self.listener.command(command), documents.last_mut())
            {
                document.reader = Some(reader);
                document.command = (self.start, self.start + part.len());
            }
        }
        self.claimed = documents.len();
        self.fed = feeds_next;
        self.drop_command(separator);
    }

    /// Whether the bracket opens a subshell, rather than arithmetic, an array or a function.
    fn open_bracket(&mut self) -> bool {
        if self.peek(1) == Some(b')') {
            self.drop_command(2);
            return false;
        }
        let is_array = self.at > 0 && self.source[self.at - 1] == b'=';
        if is_array || self.peek(1) == Some(b'(') {
            self.skip_brackets(b'(', b')');
            return false;
        }
        self.end_command(1, self.fed);
        true
    }

    fn skip_brackets(&mut self, open: u8, close: u8) {
        let mut depth = 0_usize;
        while let Some(byte) = self.peek(0) {
            self.at += 1;
            depth = (depth + usize::from(byte == open)).saturating_sub(usize::from(byte == close));
            if depth == 0 {
                return;
            }
        }
    }

    fn redirect(&mut self, is_output: bool) {
        let rest = self.rest();
        if rest.get(1) == Some(&b'(') {
            return self.substitution();
        }
        let length = match rest {
            [b'<', b'<', b'<' | b'-', ..] => 3,
            [b'<', b'<' | b'&' | b'>', ..] | [b'>', b'>' | b'&' | b'|', ..] => 2,
            _ => 1,
        };
        self.at += length;
        while matches!(self.peek(0), Some(b' ' | b'\t')) {
            self.at += 1;
        }
        let target = self.word();
        match &rest[..length] {
            b"<<" | b"<<-" => {
                let document = HereDocument { delimiter: target, reader: None, command: (0, 0) };
                self.level.documents.push(document);
            }
            b"<<<" => self.fed = true,
            operator @ (b">" | b">|" | b">>")
                if is_output && target.form(self.noted) != Form::Empty =>
            {
                self.listener.output(target, self.noted, operator == b">>", self.so_far());
            }
            _ => {}
        }
    }

    /// Passes the bodies of the here-documents that the last line opened.
    fn documents(&mut self) {
        for index in 0..self.level.documents.len() {
            let HereDocument { delimiter, reader, command } = self.level.documents[index];
            let (length, passed) = document_body(self.rest(), delimiter.text(self.noted));
            let start = self.at.min(self.source.len());
            self.at += passed;
            if let Some(reader) = reader {
                let part = &self.source[command.0..command.1];
                let body = (Word::new(start..start + length, false), self.noted);
                self.listener.document(reader, body, part, self.deeper);
            }
        }
        self.level.documents.clear();
        self.claimed = 0;
        self.start = self.at;
    }

    fn word(&mut self) -> Word {
        let (start, mut is_quoted) = (self.at.min(self.source.len()), false);
        loop {
            self.at = self.specials.next(self.source, self.at);
            match self.peek(0) {
                Some(b'\'') => {
                    self.at += 1;
                    self.go_to(memchr(b'\'', self.rest()));
                    self.at += 1;
                }
                Some(b'"') => self.double_quotes(),
                Some(b'\\') if !matches!(self.peek(1), Some(b'\n' | b'\r')) => self.at += 2,
                Some(b'`') => self.backticks(),
                Some(b'$') if self.peek(1) == Some(b'\'') => self.escaping_quotes(),
                Some(b'$') => {
                    self.expansion();
                    continue;
                }
                _ => return Word::new(start..self.at.min(self.source.len()), is_quoted),
            }
            is_quoted = true;
        }
    }

    fn double_quotes(&mut self) {
        self.at += 1;
        loop {
            self.go_to(memchr3(b'"', b'\\', b'$', self.rest()));
            match self.peek(0) {
                Some(b'\\') => self.at += 2,
                Some(b'$') if self.peek(1) == Some(b'(') => self.expansion(),
                Some(b'$') => self.at += 1,
                _ => return self.at += 1,
            }
        }
    }

    /// `$'...'`, in which a backslash escapes.
    fn escaping_quotes(&mut self) {
        loop {
            self.at += 2;
            self.go_to(memchr2(b'\'', b'\\', self.rest()));
            if self.peek(0) != Some(b'\\') {
                return self.at += 1;
            }
        }
    }

    fn backticks(&mut self) {
        self.at += 1;
        let rest = self.rest();
        let inner = memchr(b'`', rest).map_or(rest, |end| &rest[..end]);
        read(Source::new(inner, None), self.deeper, self.listener);
        self.at += inner.len() + 1;
    }

    fn expansion(&mut self) {
        match self.rest() {
            [_, b'(', b'(', ..] => {
                self.at += 1;
                self.skip_brackets(b'(', b')');
            }
            [_, b'(', ..] => self.substitution(),
            [_, b'{', ..] => {
                self.at += 1;
                self.skip_brackets(b'{', b'}');
            }
            _ => self.at += 1,
        }
    }

    fn substitution(&mut self) {
        self.at = read_from(self.noted, self.at + 2, true, self.deeper, self.listener);
    }
}
