//! Where a file lies: on a disk, or in an object store.

use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use markov_base::Result;

/// An object store, whose objects go by their URLs. A store that fails says nothing about a
/// file, so its errors are of the kind `Caller`: they stop the work, where damage is only listed.
pub trait Store: Send + Sync {
    /// The object of this name, or else all that are below it, each with its size.
    fn list(&self, name: &str) -> Result<Vec<(String, u64)>>;

    /// `None` where there is no such object.
    fn size(&self, name: &str) -> Result<Option<u64>>;

    /// Less than `range` only where the object ends.
    fn read(&self, name: &str, range: Range<u64>) -> Result<Vec<u8>>;
}

#[derive(Clone)]
pub struct Object {
    pub store: Arc<dyn Store>,
    pub size: u64,
}

/// A file. An object's path is its URL, which only [`Self::open`] and its like can follow.
#[derive(Clone)]
pub struct Location {
    path: PathBuf,
    /// Where it is opened, if `path` does not lead there from this process.
    absolute: Option<PathBuf>,
    pub(crate) object: Option<Object>,
}

impl Location {
    pub fn on_disk(path: PathBuf) -> Self {
        Self { path, absolute: None, object: None }
    }

    pub fn in_store(store: &Arc<dyn Store>, path: PathBuf, size: u64) -> Self {
        Self { path, absolute: None, object: Some(Object { store: store.clone(), size }) }
    }

    /// The regular file at `path`, if there is one.
    pub fn find(path: &Path, store: Option<&Arc<dyn Store>>) -> Result<Option<Self>> {
        let Some(store) = store else {
            return Ok(path.is_file().then(|| Self::on_disk(path.to_owned())));
        };
        Ok(store.size(&url(path))?.map(|size| Self::in_store(store, path.to_owned(), size)))
    }

    /// The same file, under the name that another process has for it.
    pub fn called(self, name: PathBuf) -> Self {
        Self { path: name, absolute: Some(self.path), ..self }
    }

    /// Where this process finds it, and so the files around it.
    pub fn path_to_open(&self) -> &Path {
        self.absolute.as_ref().unwrap_or(&self.path)
    }

    pub fn store(&self) -> Option<&Arc<dyn Store>> {
        self.object.as_ref().map(|object| &object.store)
    }

    pub fn size(&self) -> Option<u64> {
        match &self.object {
            Some(object) => Some(object.size),
            None => self.path_to_open().metadata().ok().map(|about| about.len()),
        }
    }
}

impl Deref for Location {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

/// What is the same for all the ways to name one file or folder.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    if !path.to_string_lossy().contains("://") {
        return path.canonicalize().ok();
    }
    let (url, mut parts) = (url(path), Vec::new());
    for part in url.split('/').filter(|part| *part != ".") {
        match part {
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/").into())
}

/// On Windows, joining paths puts backslashes into a URL.
pub fn url(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
