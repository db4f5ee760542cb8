//! Data sets in JSON: tells them from other files, cuts them, and reads a stretch.

use std::io::{self, Read};
use std::ops::Range;

use markov_base::{Facts, Place, Result, Workers};
use markov_json::{Buffers, Json, Next, Record, Records, Tape};
use markov_storage::{Location, Opened, stream};

use super::job::{Job, Span};
use super::portion::Portion;
use super::reader::Reader;
use crate::damage::Damage;
use crate::format::Format;
use crate::formats::REGISTRY;
use crate::formats::chat::row::list_in;
use crate::formats::messages::Messages;
use crate::formats::messages::OPENAI;
use crate::run::Run;

const STRETCH_BYTES: u64 = 16 << 20;
/// Most other formats show in this much of their first record.
const GLANCE_BYTES: u64 = 4 << 10;
/// Smaller files are read as any trace is. In a store, the look at a file costs a request.
const LARGE_BYTES: [u64; 2] = [1 << 20, 16 << 20];
const SEARCH_BYTES: usize = 32 << 10;

pub fn is_large(file: &Location, size: u64) -> bool {
    size >= LARGE_BYTES[usize::from(file.store().is_some())]
}

fn is_of_another_format(record: Json<'_>) -> bool {
    REGISTRY.iter().find(|entry| (entry.recognises)(record)).is_some_and(|it| it.name != OPENAI)
}

/// Empty unless the file starts with a row. What keeps it from being read is for its reader to say.
pub fn spans_of(path: &Location, buffers: &mut Buffers) -> Vec<Span> {
    let spans = |file: Opened| -> io::Result<_> {
        let (mut text, mut head) = (stream::text_of(&file)?, Vec::new());
        text.by_ref().take(GLANCE_BYTES).read_to_end(&mut head)?;
        let mut tape = Tape::default();
        // Of a record that is cut, the tape has what comes before.
        let is_whole = tape.parse(&head).is_ok() && head.starts_with(b"{");
        let may_be_json = matches!(head.trim_ascii_start(), [b'{' | b'[' | 0xEF, ..]);
        let first = tape.root(&head);
        if !may_be_json || is_whole && list_in(first).is_none() || is_of_another_format(first) {
            return Ok(Vec::new());
        }
        let mut start = [0; 2];
        file.read_exact_at(&mut start, 0)?;
        let mut text = head.chain(text);
        let mut records = Records::new(&mut text, buffers);
        let Next::Record(Record { json, place }) = records.next_record() else {
            return Ok(Vec::new());
        };
        if list_in(json).is_none() || is_of_another_format(json) {
            return Ok(Vec::new());
        }
        let is_one_line = place == Place::Line(1) && !json.raw().contains(&b'\n');
        let starts = (0..file.size()).step_by(STRETCH_BYTES as usize);
        Ok(match is_one_line && matches!(start, [b'{', 1..=u8::MAX] | [0xEF, 0xBB]) {
            true => starts.map(|at| Span::Lines(at..file.size().min(at + STRETCH_BYTES))).collect(),
            false => vec![Span::Text],
        })
    };
    path.open().and_then(spans).unwrap_or_default()
}

/// Of the first line that starts at or after `at`.
fn line_start(file: &Opened, at: u64) -> io::Result<u64> {
    let (mut bytes, Some(mut at)) = (vec![0; SEARCH_BYTES], at.checked_sub(1)) else {
        return Ok(0);
    };
    while at < file.size() {
        let bytes = &mut bytes[..(file.size() - at).min(SEARCH_BYTES as u64) as usize];
        file.read_exact_at(bytes, at)?;
        match memchr::memchr(b'\n', bytes) {
            Some(newline) => return Ok(at + newline as u64 + 1),
            None => at += bytes.len() as u64,
        }
    }
    Ok(file.size())
}

struct Lines<'a> {
    file: &'a Opened,
    unread: Range<u64>,
    count: u64,
}

impl Read for Lines<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let length = (self.unread.end - self.unread.start).min(bytes.len() as u64) as usize;
        self.file.read_exact_at(&mut bytes[..length], self.unread.start)?;
        self.unread.start += length as u64;
        self.count += memchr::memchr_iter(b'\n', &bytes[..length]).count() as u64;
        Ok(length)
    }
}

/// `lines` are the bytes of a [`Span::Lines`]. Without them, all of the file is read.
pub fn read_text(
    path: &Location,
    lines: Option<Range<u64>>,
    job: Job<'_>,
    buffers: &mut Buffers,
    workers: &Workers<'_>,
) -> Result<Portion> {
    let mut reader = Reader::new(path, job);
    let file = match path.open() {
        Ok(file) => file,
        Err(error) => {
            reader.portion.skip(Damage::Unopened(error).in_file(&**path));
            return reader.finish();
        }
    };
    let is_cut = lines.is_some();
    let mut read = |text: &mut dyn Read| read_records(text, is_cut, &mut reader, buffers, workers);
    let outcome = match lines {
        Some(bytes) => line_start(&file, bytes.start).and_then(|start| {
            let unread = start..line_start(&file, bytes.end)?;
            let fetched = file.expecting([unread.clone()].into_iter());
            let mut lines = Lines { file: fetched.as_ref().unwrap_or(&file), unread, count: 0 };
            Ok(read(&mut lines).map(|()| Ok(lines.count)))
        }),
        None => stream::text_of(&file)
            .map(|mut text| read(&mut text).map(|()| text.verify().map(|()| 0))),
    };
    file.check_store()?;
    match outcome {
        Ok(done) => match done? {
            Ok(lines) => reader.portion.lines = lines,
            Err(corrupt) => {
                reader = Reader::new(path, job);
                reader.portion.skip(corrupt.in_file(&**path));
            }
        },
        Err(error) => reader.portion.skip(Damage::Unreadable(error).in_file(&**path)),
    }
    reader.finish()
}

fn read_records(
    text: &mut dyn Read,
    is_cut: bool,
    reader: &mut Reader<'_>,
    buffers: &mut Buffers,
    workers: &Workers<'_>,
) -> Result<()> {
    let (mut records, file) = (Records::new(text, buffers), reader.found.path.clone());
    loop {
        workers.checkpoint()?;
        let Record { json, place } = match records.next_record() {
            Next::End => return Ok(()),
            Next::Record(record) if reader.wants(&record.place) => record,
            Next::Record(_) => continue,
            Next::Damage { line, reason, .. } => {
                reader.portion.skip(reason.in_file(&file).at(Place::Line(line)));
                continue;
            }
        };
        let line = if let Place::Line(line) = place { Some(line).filter(|_| is_cut) } else { None };
        let home = if line.is_some() { Place::Line(1) } else { place.clone() };
        if let Some(list) = list_in(json) {
            reader.row(json, list, &place, &|index| home.within(list.0, index))?;
        } else if Messages::is_wrapper(json) {
            Messages::default().read(&Record { json, place: home }, &mut reader.found);
            reader.found.runs.iter_mut().for_each(Run::close);
            reader.portion.runs.append(&mut reader.found.runs);
        } else {
            reader.portion.skip(Damage::Foreign("a data set").in_file(&file).at(place));
        }
        if is_cut {
            reader.portion.line_of_run.resize(reader.portion.runs.len(), line.unwrap_or(0));
        }
    }
}
