//! Splits a stream into JSON records, holding one at a time.
//!
//! A record is a top-level object or an item of a top-level list, so JSON Lines, one document,
//! a list of documents and documents back to back all look alike to a format.

use std::io::{self, Read};

use markov_base::{Facts, Place};
use markov_storage::stream::MAX_RECORD_BYTES;

use crate::parse::{Flaw, MAX_DEPTH, MAX_VALUES, Tape};
use crate::value::Json;

/// Small enough to stay in the processor's cache between reading and parsing.
const WINDOW_BYTES: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum BadJson {
    #[error("cannot be read to its end: {0}")]
    Unreadable(io::Error),
    #[error("not JSON")]
    NotJson,
    #[error("not valid JSON")]
    Invalid,
    #[error("not valid JSON at line {0}")]
    InvalidAt(u64),
    #[error("the JSON is cut short")]
    RecordCut,
    #[error("the list is cut short")]
    ListCut,
    #[error("one JSON record is over the limit of {} MiB", MAX_RECORD_BYTES >> 20)]
    TooLong,
    #[error("JSON nested past the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("one JSON record is over the limit of {MAX_VALUES} values")]
    TooManyValues,
    #[error("{0}; the list is read up to here")]
    InList(Box<Self>),
}

impl Facts for BadJson {}

impl BadJson {
    /// Whether no other reader could use the file either, whatever it was meant to be.
    pub fn is_hopeless(&self) -> bool {
        match self {
            Self::InList(cause) => cause.is_hopeless(),
            cause => matches!(cause, Self::Unreadable(_) | Self::TooDeep),
        }
    }
}

pub struct Record<'a> {
    pub json: Json<'a>,
    pub place: Place,
}

pub enum Next<'a> {
    Record(Record<'a>),
    /// Text that is no record. `start` is as much of it as could be parsed.
    Damage {
        start: Json<'a>,
        line: u64,
        reason: BadJson,
    },
    End,
}

/// Memory that one thread reuses for all its files.
#[derive(Default)]
pub struct Buffers {
    window: Vec<u8>,
    tape: Tape,
}

pub struct Records<'a> {
    source: &'a mut dyn Read,
    buffers: &'a mut Buffers,
    start: usize,
    end: usize,
    /// Where the window's last line starts, if it has several. That line is likely incomplete.
    last_line: Option<usize>,
    exhausted: bool,
    /// Why the source ended early. What came before is still served.
    failure: Option<io::Error>,
    line: u64,
    /// Inside a top-level list: the next item's index.
    item: Option<u64>,
    /// After damage: the last line that is known to belong to it.
    damaged_to: Option<u64>,
    /// After an item of a list that is past a limit, but may well be sound.
    is_at_excess: bool,
}

impl<'a> Records<'a> {
    pub fn new(source: &'a mut dyn Read, buffers: &'a mut Buffers) -> Self {
        if !(WINDOW_BYTES..=64 * WINDOW_BYTES).contains(&buffers.window.len()) {
            *buffers = Buffers { window: vec![0; WINDOW_BYTES], tape: Tape::default() };
        }
        Self {
            source,
            buffers,
            start: 0,
            end: 0,
            last_line: None,
            exhausted: false,
            failure: None,
            line: 1,
            item: None,
            damaged_to: None,
            is_at_excess: false,
        }
    }

    pub fn next_record(&mut self) -> Next<'_> {
        if let Some(last) = self.damaged_to.take() {
            self.pass_damage(last);
        } else if std::mem::take(&mut self.is_at_excess) {
            self.pass_item();
        }
        loop {
            let Some(byte) = self.peek() else { return self.ending() };
            match (byte, self.item) {
                (b'\n', _) => self.line += 1,
                (b' ' | b'\t' | b'\r', _) | (b',', Some(_)) => {}
                // Files joined with `cat` have a byte-order mark at each seam.
                (0xEF | 0xBB | 0xBF, None) => {}
                (b'[', None) => self.item = Some(0),
                (b']', Some(_)) => self.item = None,
                (b'{', _) | (_, Some(_)) => return self.record(),
                _ => return self.damage(Json::default(), self.line, BadJson::NotJson),
            }
            self.start += 1;
        }
    }

    fn record(&mut self) -> Next<'_> {
        if self.last_line == Some(self.start) {
            self.refill();
        }
        let parsed = loop {
            match self.buffers.tape.parse(&self.buffers.window[self.start..self.end]) {
                Err(Flaw::Cut) if self.refill() => {}
                parsed => break parsed,
            }
        };
        let (start, line) = (self.start, self.line);
        let reason = match parsed {
            Ok(extent) => {
                let place = self.item.map_or(Place::Line(line), Place::Index);
                self.item = self.item.map(|index| index + 1);
                self.start += extent.bytes;
                self.line += extent.newlines;
                let json = self.buffers.tape.root(&self.buffers.window[start..]);
                return Next::Record(Record { json, place });
            }
            Err(Flaw::Cut) if self.exhausted => {
                self.failure.take().map_or(BadJson::RecordCut, BadJson::Unreadable)
            }
            Err(Flaw::Cut) => BadJson::TooLong,
            Err(Flaw::Invalid(0)) => BadJson::Invalid,
            Err(Flaw::Invalid(below)) => BadJson::InvalidAt(line + below),
            Err(Flaw::TooDeep) => BadJson::TooDeep,
            Err(Flaw::TooManyValues) => BadJson::TooManyValues,
        };
        // The rest of a list or of a record that spans lines is part of the same damage.
        let text = &self.buffers.window[start..self.end];
        let item = self.item.take().filter(|&index| index > 0 || text[0] == b'{');
        if let (Some(index), BadJson::TooLong | BadJson::TooDeep | BadJson::TooManyValues) =
            (item, &reason)
        {
            (self.item, self.is_at_excess) = (Some(index + 1), true);
            return Next::Damage { start: self.buffers.tape.root(text), line, reason };
        }
        let first_line = &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())];
        let in_list = item.is_some();
        let spans_lines = in_list || matches!(first_line.trim_ascii(), [b'{'] | [.., b'[' | b',']);
        self.damaged_to = Some(if spans_lines { u64::MAX } else { line });
        let reason = if in_list { BadJson::InList(reason.into()) } else { reason };
        Next::Damage { start: self.buffers.tape.root(text), line, reason }
    }

    fn damage<'j>(&mut self, start: Json<'j>, line: u64, reason: BadJson) -> Next<'j> {
        self.damaged_to = Some(line);
        Next::Damage { start, line, reason }
    }

    fn ending(&mut self) -> Next<'_> {
        let reason = match (self.failure.take(), self.item.take()) {
            (Some(failure), _) => BadJson::Unreadable(failure),
            (None, Some(_)) => BadJson::ListCut,
            (None, None) => return Next::End,
        };
        self.damage(Json::default(), self.line, reason)
    }

    /// Moves past line `last`, or to an earlier line that opens a record in its first column.
    fn pass_damage(&mut self, last: u64) {
        while self.peek().is_some() {
            match memchr::memchr(b'\n', &self.buffers.window[self.start..self.end]) {
                None => self.start = self.end,
                Some(newline) => {
                    self.start += newline + 1;
                    self.line += 1;
                    if self.line > last || matches!(self.peek(), Some(b'{' | b'[')) {
                        return;
                    }
                }
            }
        }
    }

    /// Moves past one item of a list by its brackets alone, holding none of it.
    #[cold]
    fn pass_item(&mut self) {
        let (mut depth, mut is_in_text, mut is_escaped) = (0u64, false, false);
        while let Some(byte) = self.peek() {
            match byte {
                _ if std::mem::take(&mut is_escaped) => {}
                b'\\' if is_in_text => is_escaped = true,
                b'"' => is_in_text = !is_in_text,
                _ if is_in_text => {
                    let rest = &self.buffers.window[self.start + 1..self.end];
                    self.start += memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len());
                }
                b',' | b']' | b'}' if depth == 0 => return,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                b'\n' => self.line += 1,
                _ => {}
            }
            self.start += 1;
        }
    }

    #[inline]
    fn peek(&mut self) -> Option<u8> {
        (self.start < self.end || self.refill()).then(|| self.buffers.window[self.start])
    }

    /// Reads on, keeping the bytes from `start`. False at the end, or when they are past the limit.
    fn refill(&mut self) -> bool {
        let (window, kept) = (&mut self.buffers.window, self.end - self.start);
        if self.exhausted || kept >= MAX_RECORD_BYTES {
            return false;
        }
        if kept > window.len() / 2 && window.len() < MAX_RECORD_BYTES {
            // Zeroed memory is not touched until it is filled, so growing fast costs nothing.
            let mut larger = vec![0; (window.len() * 8).min(MAX_RECORD_BYTES)];
            larger[..kept].copy_from_slice(&window[self.start..self.end]);
            *window = larger;
        } else {
            window.copy_within(self.start..self.end, 0);
        }
        (self.start, self.end) = (0, kept);
        // Doubling what is held keeps the repeated parsing of a long record linear.
        let wanted = (2 * kept).clamp(WINDOW_BYTES, window.len());
        while self.end < wanted && !self.exhausted {
            match self.source.read(&mut window[self.end..wanted]) {
                Ok(0) => self.exhausted = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.failure, self.exhausted) = (Some(error), true),
            }
        }
        self.last_line = memchr::memrchr(b'\n', &window[kept..self.end]).map(|at| kept + at + 1);
        // The kept bytes have moved, so a record in them must be parsed again in any case.
        self.end > 0
    }
}
