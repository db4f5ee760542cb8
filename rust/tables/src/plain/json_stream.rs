//! Cuts a stream into records for `serde_json`, and finds the next one after damage.
//!
//! A record is a top-level object or an item of a top-level list, so JSON Lines, one document,
//! a list of documents and documents back to back all look alike.

use std::io::{self, BufRead, BufReader, Read};

use markov_base::{Facts, Fault, Place};
use markov_storage::stream::MAX_RECORD_BYTES;
use markov_storage::text::repaired;
use memchr::{memchr_iter, memchr2_iter};
use serde::Deserialize;

use super::json_value::{KeyValue, Members, Written, mended, tokens};
use crate::places::Unit;

const MOST_VALUES: usize = 32_000_000;
const MOST_LEVELS: usize = 256;
/// Small enough to stay in the processor's cache between reading and parsing.
const WINDOW_BYTES: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
enum BadRecord {
    #[error("not JSON")]
    Foreign,
    #[error("not valid JSON")]
    Invalid,
    #[error("not valid JSON at line {0}")]
    InvalidAt(u64),
    #[error("the JSON is cut short")]
    Cut,
    #[error("the list is cut short")]
    CutList,
    #[error("cannot be read to its end: {0}")]
    Unreadable(io::Error),
    #[error("one JSON record is over the limit of {} MiB", MAX_RECORD_BYTES >> 20)]
    TooLong,
    #[error("one JSON record is over the limit of {MOST_VALUES} values")]
    TooManyValues,
    #[error("JSON nested past the limit of {MOST_LEVELS} levels")]
    TooDeep,
    #[error("{0}; the list is read up to here")]
    InList(Box<Self>),
}

impl Facts for BadRecord {}

pub enum TopValue<'a> {
    Object(Vec<KeyValue<'a>>),
    Other(Written<'a>),
}

pub struct TopValues<'a> {
    source: BufReader<&'a mut dyn Read>,
    window: String,
    at: usize,
    is_mended: bool,
    is_exhausted: bool,
    /// Why the source ended early. What came before is still served.
    failure: Option<io::Error>,
    line: u64,
    /// Inside a top-level list: how many items it has had.
    items: Option<u64>,
}

impl<'a> TopValues<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        let (source, window) = (BufReader::new(source), String::new());
        let (is_mended, is_exhausted) = (false, false);
        Self { source, window, at: 0, is_mended, is_exhausted, failure: None, line: 1, items: None }
    }

    /// Lends the next record to `take`, with the number of its line or item.
    pub fn next(
        &mut self,
        take: impl FnOnce(TopValue<'_>, Unit, u64),
    ) -> Option<Result<(), Fault>> {
        loop {
            let Some(letter) = self.peek() else {
                let cut = self.items.take().map(|_| BadRecord::CutList);
                let bad = self.failure.take().map(BadRecord::Unreadable).or(cut)?;
                return Some(Err(self.pass_damage(bad, false)));
            };
            match (letter, self.items) {
                ('\n', _) => self.line += 1,
                // Files joined with `cat` have a byte-order mark at each seam.
                (' ' | '\t' | '\r', _) | (',', Some(_)) | ('\u{feff}', None) => {}
                ('[', None) => self.items = Some(0),
                (']', Some(_)) => self.items = None,
                ('{', _) | (_, Some(_)) => {
                    return Some(self.record(take).map_err(|b| self.pass(b)));
                }
                _ => return Some(Err(self.pass_damage(BadRecord::Foreign, false))),
            }
            self.at += letter.len_utf8();
        }
    }

    fn record(&mut self, take: impl FnOnce(TopValue<'_>, Unit, u64)) -> Result<(), BadRecord> {
        loop {
            let text = &self.window[self.at..];
            let parsed = match text.starts_with('{') {
                true => first(text).map(|(Members(all), length)| (TopValue::Object(all), length)),
                false => first(text).map(|(other, length)| (TopValue::Other(other), length)),
            };
            let error = match parsed {
                Ok((record, length)) => {
                    check_limits(&text[..length])?;
                    self.items = self.items.map(|items| items + 1);
                    let unit = if self.items.is_some() { Unit::Item } else { Unit::Line };
                    take(record, unit, self.items.unwrap_or(self.line));
                    self.line += memchr_iter(b'\n', &text.as_bytes()[..length]).count() as u64;
                    self.at += length;
                    return Ok(());
                }
                Err(error) => error,
            };
            if !error.is_eof() && !self.is_mended {
                (self.window, self.at, self.is_mended) = (mended(text), 0, true);
            } else if !error.is_eof() {
                // The newline that is at fault counts as column 0 of the next line.
                return Err(match (error.line() - usize::from(error.column() == 0)) as u64 {
                    ..=1 => BadRecord::Invalid,
                    line => BadRecord::InvalidAt(self.line + line - 1),
                });
            } else if self.is_exhausted {
                return Err(self.failure.take().map_or(BadRecord::Cut, BadRecord::Unreadable));
            } else if !self.refill() {
                return Err(BadRecord::TooLong);
            }
        }
    }

    /// The rest of a list or of a record that spans lines is part of the same damage.
    fn pass(&mut self, bad: BadRecord) -> Fault {
        let line = self.window[self.at..].lines().next().unwrap_or_default().trim_ascii();
        let bad = check_limits(line).err().unwrap_or(bad);
        match self.items.take().is_some_and(|items| items > 0 || line.starts_with('{')) {
            true => self.pass_damage(BadRecord::InList(bad.into()), true),
            false => self.pass_damage(bad, line == "{" || line.ends_with(['[', ','])),
        }
    }

    /// Moves past this line or, if the damage spans lines, to one that starts with a bracket.
    fn pass_damage(&mut self, bad: BadRecord, spans_lines: bool) -> Fault {
        let fault = Fault::from(bad).at(Place::Line(self.line));
        while self.peek().is_some() {
            let Some(newline) = self.window[self.at..].find('\n') else {
                self.at = self.window.len();
                continue;
            };
            (self.at, self.line) = (self.at + newline + 1, self.line + 1);
            if !spans_lines || matches!(self.peek(), Some('{' | '[')) {
                break;
            }
        }
        fault
    }

    fn peek(&mut self) -> Option<char> {
        if self.at == self.window.len() && !self.is_exhausted {
            self.refill();
        }
        self.window[self.at..].chars().next()
    }

    /// Reads on, keeping the text from `at`. False if that is past the limit.
    fn refill(&mut self) -> bool {
        self.window.drain(..std::mem::take(&mut self.at));
        let room = MAX_RECORD_BYTES.saturating_sub(self.window.len());
        // Growing by a multiple keeps the repeated parsing of a long record linear.
        let wanted = WINDOW_BYTES.max(7 * self.window.len());
        let (mut source, mut bytes) = (self.source.by_ref().take(room as u64), Vec::new());
        bytes.reserve(wanted.min(room) + 1024);
        let read = source.by_ref().take(wanted as u64).read_to_end(&mut bytes);
        // A comma is inside no letter, word or escape, so each window can be mended by itself.
        self.failure = read.and_then(|_| source.read_until(b',', &mut bytes)).err();
        self.is_exhausted = self.failure.is_some() || bytes.is_empty() && room > 0;
        self.window += &repaired(&bytes);
        self.is_mended = false;
        room > 0
    }
}

/// The value that `text` starts with, and its length.
fn first<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_str(text))?;
    Ok((value, values.byte_offset()))
}

/// `serde_json` sets no limit to what it only passes over.
fn check_limits(record: &str) -> Result<(), BadRecord> {
    let openers = || memchr2_iter(b'[', b'{', record.as_bytes());
    if record.len() <= MOST_LEVELS
        || record.len() < MOST_VALUES && openers().nth(MOST_LEVELS).is_none()
    {
        return Ok(());
    }
    let (mut levels, mut values) = (0_usize, 0);
    for token in tokens(record) {
        match token.as_bytes()[0] {
            b'[' | b'{' if levels == MOST_LEVELS => return Err(BadRecord::TooDeep),
            b'[' | b'{' => (levels, values) = (levels + 1, values + 1),
            b']' | b'}' => levels = levels.saturating_sub(1),
            b',' | b':' => values += 1,
            _ => {}
        }
    }
    if values > MOST_VALUES { Err(BadRecord::TooManyValues) } else { Ok(()) }
}
