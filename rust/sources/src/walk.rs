//! Lists the files under paths, each once, in the order a person would put them.

use std::cmp::Ordering;
use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashSet;
use markov_base::{Facts, Fault, Kind, Result, Workers};
use markov_storage::{Location, Store, real_path};
use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use crate::account::Account;
use crate::problem::SourceProblem;

/// Where `convert` prepares its tables.
const STAGE: &str = ".markov-convert";
/// Housekeeping of version control, package managers and table writers: never data.
const IGNORED: [&str; 13] = [
    ".git",
    ".venv",
    "node_modules",
    "__pycache__",
    "__MACOSX",
    ".DS_Store",
    "_SUCCESS",
    "_metadata",
    "_common_metadata",
    "_temporary",
    ".ipynb_checkpoints",
    STAGE,
    // Where Claude Code keeps long outputs, which may quote any trace or table.
    "tool-results",
];
const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone)]
pub struct Listed {
    pub path: Location,
    real: PathBuf,
    /// The user gave this very file.
    pub is_named: bool,
    /// It was named or matched itself, so its folder was not searched.
    pub is_singled_out: bool,
    /// How many folders lie between it and the path that the user gave.
    pub depth: usize,
    pub variant: Option<String>,
    /// Columns that the path implies.
    pub constants: Vec<(String, Option<String>)>,
}

impl Listed {
    /// A file that another process's walk came by.
    pub fn elsewhere(
        path: Location,
        is_named: bool,
        depth: usize,
        constants: Vec<(String, Option<String>)>,
    ) -> Self {
        let (real, is_singled_out) = (path.to_path_buf(), is_named);
        Self { real, path, is_named, is_singled_out, depth, variant: None, constants }
    }
}

#[derive(Default)]
pub struct Walk {
    pub files: Vec<Listed>,
    roots: usize,
    seen: HashSet<(PathBuf, Option<String>)>,
}

impl Walk {
    pub fn add(
        &mut self,
        root: &Path,
        is_named: bool,
        variant: Option<String>,
        account: &mut Account,
        workers: &Workers<'_>,
    ) -> Result<()> {
        if let (true, Err(error)) = (is_named, fs::metadata(root)) {
            return Err(Fault::io(root, error));
        }
        self.roots += 1;
        let is_wanted =
            |entry: &DirEntry| (is_named && entry.depth() == 0) || !is_ignored(entry.file_name());
        let walk = WalkDir::new(root).follow_links(true);
        let mut entries =
            walk.sort_by(|a, b| natural_order(a.file_name(), b.file_name())).into_iter();
        // The real path of each open folder, which spares asking the system for each file's.
        let mut folders: Vec<PathBuf> = Vec::new();
        while let Some(entry) = entries.next() {
            workers.checkpoint()?;
            let entry = match entry {
                Ok(entry) => entry,
                // All that a link back to a parent leads to is being read anyway.
                Err(error) if error.loop_ancestor().is_some() => continue,
                // A conversion that was killed as it added a table to an older one.
                Err(error) if error.path().is_some_and(leads_into_stage) => continue,
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    account.skipped.extend(
                        error
                            .into_io_error()
                            .map(|cause| Fault::new(Kind::Input, cause).in_file(path)),
                    );
                    continue;
                }
            };
            folders.truncate(entry.depth());
            let real = match folders.last() {
                Some(folder) if !entry.path_is_symlink() => folder.join(entry.file_name()),
                _ => fs::canonicalize(entry.path()).unwrap_or_else(|_| entry.path().to_owned()),
            };
            let is_new = is_wanted(&entry) && self.seen.insert((real.clone(), variant.clone()));
            if entry.file_type().is_dir() {
                if is_new { folders.push(real) } else { entries.skip_current_dir() }
            } else if is_new && !entry.file_type().is_file() {
                account.skipped.push(SourceProblem::Special.in_file(entry.path()));
            } else if is_new {
                self.files.push(Listed {
                    is_named: is_named && entry.depth() == 0,
                    is_singled_out: entry.depth() == 0,
                    depth: entry.depth().saturating_sub(1),
                    variant: variant.clone(),
                    constants: partition_columns(entry.path()),
                    path: Location::on_disk(entry.into_path()),
                    real,
                });
            }
        }
        Ok(())
    }

    /// As [`Self::add`], where folders are no more than the beginnings of names.
    pub fn add_objects(
        &mut self,
        store: &Arc<dyn Store>,
        root: &Path,
        is_named: bool,
        variant: Option<String>,
    ) -> Result<()> {
        self.roots += 1;
        if !is_named && root.file_name().is_some_and(is_ignored) {
            return Ok(());
        }
        let listed = store.list(&markov_storage::url(root))?.into_iter();
        let mut objects: Vec<_> = listed.map(|(url, size)| (PathBuf::from(url), size)).collect();
        objects.sort_by(|(a, _), (b, _)| match a.iter().zip(b).find(|(a, b)| a != b) {
            Some((a, b)) => natural_order(a, b),
            None => a.cmp(b),
        });
        let root_depth = root.iter().count();
        for (path, size) in objects {
            if path.iter().skip(root_depth).any(is_ignored)
                || !self.seen.insert((path.clone(), variant.clone()))
            {
                continue;
            }
            let depth = path.iter().count().saturating_sub(root_depth);
            let folders = path.ancestors().skip(1).take(depth);
            self.seen.extend(folders.map(|folder| (folder.to_owned(), variant.clone())));
            self.files.push(Listed {
                is_named: is_named && depth == 0,
                is_singled_out: depth == 0,
                depth: depth.saturating_sub(1),
                variant: variant.clone(),
                constants: partition_columns(&path),
                real: path.clone(),
                path: Location::in_store(store, path, size),
            });
        }
        Ok(())
    }

    pub fn is_unused(&self) -> bool {
        self.roots == 0
    }

    /// Whether the walk came by this file or folder.
    pub fn covers(&self, path: &Path, variant: &Option<String>) -> bool {
        real_path(path).is_some_and(|real| self.seen.contains(&(real, variant.clone())))
    }

    /// Drops the files of `other`, but for those that the user named here too.
    pub fn leave_out(&mut self, other: &Self) {
        let theirs: HashSet<_> = other.files.iter().map(|file| &file.real).collect();
        self.files.retain(|file| file.is_named || !theirs.contains(&file.real));
    }
}

/// For each file, the first of its folders at which the paths differ, or else its own folder.
pub fn telling_folders<'a>(files: impl Iterator<Item = &'a Path>) -> Vec<Option<String>> {
    let folders_of = |path: &Path| {
        let mut folders = Vec::new();
        for part in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
            match part {
                Component::Normal(name) => folders.push(name.to_string_lossy().into_owned()),
                Component::ParentDir => drop(folders.pop()),
                _ => {}
            }
        }
        folders.pop();
        folders
    };
    let paths: Vec<_> = files.map(folders_of).collect();
    let differs = |&level: &usize| {
        let mut names = paths.iter().map(|path| path.get(level));
        names.next().flatten().is_none_or(|first| names.any(|name| name != Some(first)))
    };
    let level = (0..).find(differs).unwrap_or(0);
    paths.iter().map(|path| path.get(level).or(path.last()).cloned()).collect()
}

fn leads_into_stage(link: &Path) -> bool {
    link.read_link().is_ok_and(|target| target.starts_with(STAGE))
}

fn is_ignored(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    IGNORED.contains(&&*name)
        || name.starts_with("._")
        || name.starts_with("~$")
        || name.starts_with(".~lock.")
        || name.ends_with(".crc")
}

/// The `key=value` folders of a path; where a key repeats, the innermost wins.
fn partition_columns(path: &Path) -> Vec<(String, Option<String>)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = path.parent().into_iter().flat_map(Path::iter).rev().filter_map(OsStr::to_str);
    let pairs =
        folders.filter_map(|folder| folder.split_once('=')).filter(|(key, _)| !key.is_empty());
    pairs.map(|(key, value)| (decoded(key), (value != HIVE_NULL).then(|| decoded(value)))).collect()
}

/// `part-2` comes before `part-10`: where rows have no `seq`, the order of files is theirs.
fn natural_order(a: &OsStr, b: &OsStr) -> Ordering {
    fn pieces(name: &OsStr) -> impl Iterator<Item = (usize, &[u8])> {
        let pieces =
            name.as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        pieces.map(|piece| {
            let zeros = piece[..piece.len() - 1].iter().take_while(|&&digit| digit == b'0').count();
            let rank = if piece[0].is_ascii_digit() { piece.len() - zeros } else { usize::MAX };
            (rank, &piece[zeros..])
        })
    }
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
}
