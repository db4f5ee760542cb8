//! Reads one file: finds its format, feeds it the records, and notes what is damaged.

use std::io::{self, BufReader, Read, Seek};

use markov_base::Place;
use markov_base::{Fault, Result, Workers};
use markov_json::{Buffers, Next, Record, Records};
use markov_storage::stream::{self, ZIP_MAGIC};
use markov_storage::{Location, lfs};

use super::damage::Damage;
use super::file_name::may_be_trace;
use super::format::Format;
use super::formats::coding::{cursor_text, database, stored_sessions};
use super::formats::{Entry, REGISTRY};
use super::found::Found;
use super::run::{Run, TraceOptions};

/// A file is unknown when this many records, or damaged lines, come before any known record.
const UNKNOWN_RECORDS: usize = 200;
const UNKNOWN_LINES: usize = 20;
/// Past this many damaged lines in a row, the rest of the file is taken to be noise.
const DAMAGED_LINES: usize = 100_000;

/// What a file is, where that takes another way of reading than as a stream.
enum Container {
    Zip,
    Database,
}

/// The state of reading one file, or the several files of one run.
pub struct Reading<'a> {
    pub found: Found,
    format: Option<(&'static Entry, Box<dyn Format>)>,
    /// Whether files that are only a piece of a run are read now, or only noted.
    reads_pieces: bool,
    workers: &'a Workers<'a>,
    interruption: Option<Fault>,
}

impl<'a> Reading<'a> {
    pub fn new(options: TraceOptions, reads_pieces: bool, workers: &'a Workers<'a>) -> Self {
        Self { found: Found::new(options), format: None, reads_pieces, workers, interruption: None }
    }

    pub fn file(&mut self, path: &Location, buffers: &mut Buffers) {
        (self.found.path, self.found.location) = ((**path).into(), Some(path.clone()));
        match path.open() {
            Ok(file) => {
                self.stream(file.stream(), file.size(), buffers);
                self.interruption = self.interruption.take().or(file.check_store().err());
            }
            Err(error) => self.found.skip(None, Damage::Unopened(error)),
        }
    }

    pub fn stream(&mut self, mut file: impl Read + Seek, size: u64, buffers: &mut Buffers) {
        let (workers, mut done, mut interruption) = (self.workers, 0, None);
        let counted = stream::observed(file.by_ref(), |count| {
            done += count;
            workers.advance(count);
            Ok(())
        });
        let container = stream::with_head(counted).and_then(|(head, mut bytes)| {
            if head.starts_with(ZIP_MAGIC) {
                return Ok(Some(Container::Zip));
            }
            if !head.is_empty() && database::MAGIC.starts_with(&head) {
                let mut start = Vec::new();
                bytes.by_ref().take(database::MAGIC.len() as u64).read_to_end(&mut start)?;
                if start == database::MAGIC {
                    return Ok(Some(Container::Database));
                }
                bytes = Box::new(io::Cursor::new(start).chain(bytes));
            }
            if lfs::may_be_pointer(&head, size) {
                let mut all = Vec::new();
                bytes.read_to_end(&mut all)?;
                if lfs::is_pointer(&all) && may_be_trace(&self.found.path) {
                    self.found.skip(None, lfs::Pointer);
                    return Ok(None);
                }
                bytes = Box::new(io::Cursor::new(all));
            }
            let mut text = stream::text(head, bytes, size)?;
            self.whole_text(stream::interruptible(&mut text, workers, &mut interruption), buffers);
            let is_used = self.format.is_some() || self.found.is_claimed();
            let reads_on = is_used && interruption.is_none();
            if let Err(corrupt) = if reads_on { text.verify() } else { text.so_far() } {
                self.format = None;
                self.found.clear();
                self.found.skip(None, corrupt);
            }
            Ok(None)
        });
        self.interruption = self.interruption.take().or(interruption);
        match container {
            Ok(Some(Container::Zip)) => self.inspect_archive(file, size, buffers),
            Ok(Some(Container::Database)) => stored_sessions::read(&mut self.found, &mut || {
                self.interruption = self.interruption.take().or(workers.checkpoint().err());
                self.interruption.is_none()
            }),
            Ok(None) => {}
            Err(error) => self.found.skip(None, Damage::Unreadable(error)),
        }
        workers.advance(size - done);
    }

    pub fn finish(mut self) -> Result<Found> {
        if let Some((entry, mut format)) = self.format {
            format.finish(&mut self.found);
            self.found.format =
                Some(self.found.runs.first().map_or(entry.name.into(), |run| run.format.clone()));
        }
        self.found.runs.iter_mut().for_each(Run::close);
        self.found.location = None;
        self.interruption.map_or(Ok(self.found), Err)
    }

    /// All formats are JSON but one.
    fn whole_text(&mut self, mut text: impl Read, buffers: &mut Buffers) {
        let mut all = Vec::new();
        let mut read = text.by_ref().take(cursor_text::START_BYTES).read_to_end(&mut all);
        if read.is_ok() && !cursor_text::may_start(&all) {
            return self.text(&mut all.as_slice().chain(text), None, buffers);
        } else if read.is_ok() {
            read = text.take(stream::MAX_RECORD_BYTES as u64).read_to_end(&mut all);
            cursor_text::read(&String::from_utf8_lossy(&all), &mut self.found);
        }
        if let Err(error) = read {
            self.found.skip(None, Damage::Unreadable(error));
        }
    }

    /// `member` names the part of a ZIP file that `text` is.
    fn text(&mut self, text: &mut dyn Read, member: Option<&str>, buffers: &mut Buffers) {
        let name = |place| member.map_or(place, |member| Place::Path(member.into()));
        let mut records = Records::new(text, buffers);
        let (mut unknown, mut early_damage) = (Vec::new(), Vec::new());
        let (mut sound, mut damaged, mut in_a_row, mut starts_as_prose) = (0, 0, 0, false);
        loop {
            let (json, place, damage) = match records.next_record() {
                Next::End => break,
                Next::Record(Record { json, place }) => (json, name(place), None),
                Next::Damage { start, line, reason } => {
                    starts_as_prose |= sound + damaged == 0 && !start.is_object();
                    (start, name(Place::Line(line)), Some(reason))
                }
            };
            in_a_row = if damage.is_some() { in_a_row + 1 } else { 0 };
            *(if damage.is_some() { &mut damaged } else { &mut sound }) += 1;
            if self.format.is_none() {
                let Some(entry) = REGISTRY.iter().find(|entry| (entry.recognises)(json)) else {
                    match damage {
                        Some(reason) => early_damage.push((place, reason)),
                        None => unknown.push(place),
                    }
                    if unknown.len() > UNKNOWN_RECORDS || early_damage.len() > UNKNOWN_LINES {
                        return;
                    }
                    continue;
                };
                let format = (entry.start)();
                if let Some(folder) = format.run_folder(&self.found.path)
                    && !self.reads_pieces
                {
                    self.found.piece_of = Some((entry.name.into(), folder.into()));
                    return;
                }
                for (place, reason) in early_damage.drain(..) {
                    self.found.skip(Some(&place), reason);
                }
                for place in unknown.iter().filter(|_| !format.has_other_records()) {
                    self.found.skip(Some(place), Damage::Foreign(entry.title));
                }
                self.format = Some((entry, format));
            }
            let Some((entry, format)) = &mut self.format else { continue };
            match damage {
                Some(_) if in_a_row > DAMAGED_LINES => {
                    self.found.give_up(&place, DAMAGED_LINES);
                    break;
                }
                Some(reason) => self.found.skip(Some(&place), reason),
                None if format.has_other_records() || (entry.recognises)(json) => {
                    format.read(&Record { json, place }, &mut self.found);
                }
                None => self.found.skip(Some(&place), Damage::Foreign(entry.title)),
            }
        }
        if self.format.is_none() {
            // Sound records that are no trace's may be the rows of a table.
            early_damage.retain(|(_, why)| why.is_hopeless() && (sound == 0 || member.is_some()));
            for (place, reason) in early_damage {
                self.found.skip(Some(&place), reason);
            }
        } else if starts_as_prose && damaged > sound && member.is_none() && !self.reads_pieces {
            // A page or a program that quotes a record is no trace.
            (self.format, self.found) = (None, Found::new(self.found.options));
        }
    }

    /// Inspect's `.eval`: a ZIP file of a header and one member a sample.
    fn inspect_archive(&mut self, file: impl Read + Seek, size: u64, buffers: &mut Buffers) {
        let mut archive = match zip::ZipArchive::new(BufReader::new(file)) {
            Ok(archive) => archive,
            Err(error) if self.found.path.extension().is_some_and(|ending| ending == "eval") => {
                return self.found.skip(None, Damage::BrokenZip(error));
            }
            Err(_) => return,
        };
        let headers = ["header.json", "_journal/start.json"];
        let Some(header) = headers.iter().find_map(|name| archive.index_for_name(name)) else {
            return;
        };
        let samples = (0..archive.len()).filter(|&index| {
            let name = name_of(&archive, index);
            name.starts_with("samples/") && name.ends_with(".json")
        });
        let members: Vec<_> = std::iter::once(header).chain(samples).collect();
        let limit = stream::expansion_limit(size);
        if archive.decompressed_size().is_some_and(|total| total > limit.into()) {
            return self.found.skip(None, Damage::Unreadable(stream::past_limit(limit)));
        }
        for index in members {
            let name = name_of(&archive, index);
            let member = archive.by_index_raw(index).map_err(io::Error::from);
            match member.and_then(unpack) {
                Ok(bytes) => self.text(&mut &bytes[..], Some(&name), buffers),
                Err(error) => self.found.skip(Some(&Place::Path(name)), Damage::Unreadable(error)),
            }
            if let Err(error) = self.workers.checkpoint() {
                self.interruption = Some(error);
                return;
            }
        }
    }
}

fn name_of(archive: &zip::ZipArchive<impl Read + Seek>, index: usize) -> String {
    archive.name_for_index(index).and_then(|name| name.ok()).unwrap_or_default().into()
}

/// Decompresses with the libraries that are linked already, in place of the ZIP crate's own.
fn unpack<R: Read>(member: zip::read::ZipFile<'_, R>) -> io::Result<Vec<u8>> {
    let (size, checksum) = (member.size(), member.crc32());
    if size > stream::MAX_RECORD_BYTES as u64 {
        return Err(io::Error::other("one sample is over the limit for a JSON record"));
    }
    let source: stream::ByteStream<'_> = match member.compression() {
        zip::CompressionMethod::STORE => Box::new(member),
        zip::CompressionMethod::DEFLATE => Box::new(flate2::read::DeflateDecoder::new(member)),
        zip::CompressionMethod::ZSTD => Box::new(zstd::Decoder::new(member)?),
        other => return Err(io::Error::other(format!("unknown compression {other}"))),
    };
    let (mut checked, mut bytes) = (flate2::CrcReader::new(source.take(size)), Vec::new());
    checked.read_to_end(&mut bytes)?;
    if checked.crc().sum() == checksum { Ok(bytes) } else { Err(io::Error::other("bad checksum")) }
}
