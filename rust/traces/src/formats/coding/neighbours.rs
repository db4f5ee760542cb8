//! The files around a trace, in which its agent keeps the rest of the session.

use std::io;
use std::path::{Path, PathBuf};

use markov_json::{Buffers, Next, Records};
use markov_storage::{Location, stream, url};

use crate::damage::Damage;
use crate::format::*;

/// The names of the folders that hold the trace, from the nearest on.
pub fn folders(found: &Found) -> Vec<String> {
    let path = whole_path(found);
    folder(&path).iter().rev().map(|name| name.to_string_lossy().into_owned()).collect()
}

/// The session that has the first of `folders` for its own. A name that a person gave may recur,
/// so then the whole path stands for it.
pub fn session_in(folders: &[String]) -> String {
    const DIGITS: usize = 13;
    let own = folders.first().map_or("", |name| name);
    let stretches = own.split(|it: char| !it.is_ascii_hexdigit() && it != '-');
    let is_id = stretches.map(|it| it.replace('-', "").len()).any(|digits| digits >= DIGITS);
    if is_id { own.into() } else { hash(&[folders.join("/").as_bytes()]).to_string() }
}

fn whole_path(found: &Found) -> PathBuf {
    let on_disk = found.location.as_ref().filter(|file| file.store().is_none());
    let absolute = on_disk.and_then(|file| std::path::absolute(file.path_to_open()).ok());
    absolute.unwrap_or_else(|| found.path.to_path_buf())
}

/// A folder above the trace. A trace that was given as bytes has none, and nothing is found in it.
pub struct Neighbours {
    trace: Option<Location>,
    folder: PathBuf,
    buffers: Buffers,
}

impl Neighbours {
    /// With no `levels`, the trace's own folder.
    pub fn above(found: &Found, levels: usize) -> Self {
        let folder = whole_path(found).ancestors().nth(levels + 1).map(Path::to_owned);
        let trace = found.location.clone().filter(|_| folder.is_some());
        Self { trace, folder: folder.unwrap_or_default(), buffers: Buffers::default() }
    }

    /// The records of a file, and none if it is not there. Damage is listed.
    pub fn records(&mut self, name: &str, found: &mut Found) -> Vec<Document> {
        let (path, mut all) = (self.folder.join(name), Vec::new());
        if let Err(error) = self.read(&path, &mut all, found) {
            found.skip_in(&path, None, Damage::Unreadable(error));
        }
        all
    }

    pub fn document(&mut self, name: &str, found: &mut Found) -> Option<Document> {
        self.records(name, found).into_iter().next()
    }

    fn read(&mut self, path: &Path, all: &mut Vec<Document>, found: &mut Found) -> io::Result<()> {
        let Some(trace) = &self.trace else { return Ok(()) };
        let Some(file) = Location::find(path, trace.store()).map_err(io::Error::other)? else {
            return Ok(());
        };
        let file = file.open()?;
        let mut text = stream::text_of(&file)?;
        let mut records = Records::new(&mut text, &mut self.buffers);
        loop {
            match records.next_record() {
                Next::End => break,
                Next::Record(record) => all.extend(Document::parse(record.json.raw())),
                Next::Damage { line, reason, .. } => {
                    found.skip_in(path, Some(&Place::Line(line)), reason);
                }
            }
        }
        if text.verify().is_err() {
            all.clear();
        }
        Ok(())
    }

    /// The JSON files of a folder, in order, as `records` takes their names.
    pub fn list(&self, name: &str, found: &mut Found) -> Vec<String> {
        let path = self.folder.join(name);
        let files = self.files_in(&path).unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                found.skip_in(&path, None, Damage::Unopened(error));
            }
            Vec::new()
        });
        let files = files.iter().filter_map(|file| file.file_name()?.to_str());
        let files = files.filter(|file| file.ends_with(".json") && !file.starts_with('.'));
        let mut names = Vec::from_iter(files.map(|file| format!("{name}/{file}")));
        names.sort_unstable();
        names
    }

    fn files_in(&self, path: &Path) -> io::Result<Vec<PathBuf>> {
        match self.trace.as_ref().map(Location::store) {
            None => Ok(Vec::new()),
            Some(None) => path.read_dir()?.map(|entry| Ok(entry?.path())).collect(),
            Some(Some(store)) => {
                let objects = store.list(&url(path)).map_err(io::Error::other)?;
                Ok(objects.into_iter().map(|(name, _)| name.into()).collect())
            }
        }
    }
}

/// Whether an id from a trace can be a file's name, and so leads nowhere else.
pub fn is_plain_name(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
