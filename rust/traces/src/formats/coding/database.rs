//! Opens a SQLite database that its agent may be writing, and leaves every file as it is.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hashbrown::HashMap;
use markov_base::Fault;
use markov_storage::Location;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row, Statement};

use crate::format::*;

pub const MAGIC: &[u8] = b"SQLite format 3\0";
/// The byte of the header that is 2 if the database has a write-ahead log.
const JOURNAL_KIND: usize = 18;
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("a SQLite database that cannot be read: {0}")]
    Unreadable(#[from] rusqlite::Error),
    #[error("a SQLite database that cannot be opened: {0}")]
    Unopened(#[from] std::io::Error),
    #[error("a SQLite database is read only from a disk. Download it, with its -wal file if any")]
    NotOnDisk,
    #[error("this SQLite database kept changing while it was read. Try again")]
    Restless,
    #[error(
        "a SQLite database, but not of opencode, Kilo or the OpenAI Agents SDK. Export its calls \
         as CSV or Parquet"
    )]
    Foreign,
    #[error("its data is not a JSON object")]
    NotJson,
}

impl Facts for Trouble {}

/// For a file that no format has claimed: why not, if it is a database.
pub fn foreign_database(file: &Location) -> Option<Fault> {
    let mut head = [0; MAGIC.len()];
    file.open().ok()?.read_exact_at(&mut head, 0).ok()?;
    (head == MAGIC).then(|| Trouble::Foreign.in_file(&**file))
}

pub struct Database {
    connection: Connection,
    /// Where no lock keeps a writer off: the file, and its state when it was opened.
    unlocked: Option<(PathBuf, State)>,
}

/// The size and the last change of a database and of its log.
type State = [Option<(u64, SystemTime)>; 2];

fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

fn state(path: &Path) -> State {
    ["", "-wal"].map(|ending| {
        let about = beside(path, ending).metadata().ok()?;
        Some((about.len(), about.modified().ok()?))
    })
}

impl Database {
    /// All that is read from it is one transaction.
    ///
    /// Even read-only, SQLite would make the log and its index where they are missing. They are
    /// missing only while no one has the database open, so then it is read without locks.
    pub fn open(file: Option<&Location>) -> Result<Self, Trouble> {
        let file = file.filter(|file| file.store().is_none()).ok_or(Trouble::NotOnDisk)?;
        let path = file.path_to_open().canonicalize()?;
        let mut header = Vec::new();
        std::fs::File::open(&path)?.take(JOURNAL_KIND as u64 + 1).read_to_end(&mut header)?;
        let before = state(&path);
        let (log_bytes, has_index) = (before[1].map(|it| it.0), beside(&path, "-shm").exists());
        let (options, is_locked) = match log_bytes {
            None if header.get(JOURNAL_KIND) != Some(&2) => ("", true),
            Some(_) if has_index => ("&readonly_shm=1", true),
            None | Some(0) => ("&immutable=1", false),
            Some(_) => (if cfg!(windows) { "&vfs=win32-none" } else { "&vfs=unix-none" }, false),
        };
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(uri(&path) + "?mode=ro" + options, flags)?;
        connection.busy_timeout(PATIENCE)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        if !is_locked {
            // This keeps the log's index in memory.
            connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        }
        connection.execute_batch("BEGIN")?;
        Ok(Self { connection, unlocked: (!is_locked).then_some((path, before)) })
    }

    /// Whether a writer came while there was no lock, so that what was read may not fit together.
    pub fn was_disturbed(&self) -> bool {
        self.unlocked.as_ref().is_some_and(|(path, before)| state(path) != *before)
    }

    /// A view of that name does not count, since it could read any table.
    pub fn has(&self, table: &str, columns: &[&str]) -> rusqlite::Result<bool> {
        let sql = "SELECT c.name FROM sqlite_schema t, pragma_table_info(t.name) c \
                   WHERE t.type = 'table' AND t.name = ?";
        let mut query = self.connection.prepare(sql)?;
        let names = query.query_map([table], |row| row.get(0))?;
        let names = names.collect::<rusqlite::Result<Vec<String>>>()?;
        Ok(columns.iter().all(|column| names.iter().any(|name| name == column)))
    }

    pub fn each(&self, sql: &str, mut take: impl FnMut(&Row<'_>)) -> rusqlite::Result<()> {
        let mut query = self.connection.prepare(sql)?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            take(row);
        }
        Ok(())
    }

    /// The rows of `table` by their `owner`, each owner's in `order`. Only keys are read now, so
    /// this needs no index, and a damaged value costs no more than its row.
    pub fn rows(
        &self,
        table: &'static str,
        [owner, order, columns]: [&str; 3],
    ) -> rusqlite::Result<Rows<'_>> {
        let mut by_owner = HashMap::<String, Vec<i64>>::new();
        self.each(&format!("SELECT rowid, {owner} FROM {table} ORDER BY {order}"), |row| {
            by_owner
                .entry(text(row, owner).unwrap_or_default())
                .or_default()
                .extend(row.get::<_, i64>(0).ok());
        })?;
        let sql = format!("SELECT id, {columns} FROM {table} WHERE rowid = ?");
        Ok(Rows { table, by_owner, one: self.connection.prepare(&sql)? })
    }
}

fn uri(path: &Path) -> String {
    format!("file:{}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))
}

/// A column as text. It is `None` if it is null, or this version does not have it.
pub fn text(row: &Row<'_>, column: &str) -> Option<String> {
    match row.get_ref(column).ok()? {
        ValueRef::Text(text) | ValueRef::Blob(text) => Some(String::from_utf8_lossy(text).into()),
        ValueRef::Integer(number) => Some(number.to_string()),
        ValueRef::Real(number) => Some(number.to_string()),
        ValueRef::Null => None,
    }
}

pub struct Rows<'a> {
    table: &'static str,
    pub by_owner: HashMap<String, Vec<i64>>,
    one: Statement<'a>,
}

/// A row that holds JSON.
pub struct Stored {
    pub id: String,
    /// Its `type`, if that was asked for.
    pub kind: String,
    pub place: Place,
    pub data: Document,
}

impl Rows<'_> {
    /// The JSON is in the first of the columns that were asked for. Damaged rows are listed.
    pub fn take(&mut self, owner: &str, found: &mut Found) -> Vec<Stored> {
        let table = self.table;
        let read = |row: &Row<'_>| {
            let id = text(row, "id").unwrap_or_default();
            let place = Place::Path(format!("{table} {id}"));
            let bytes = row.get_ref(1)?.as_bytes().unwrap_or_default();
            Ok(match Document::parse(bytes) {
                Some(data) => {
                    Ok(Stored { id, kind: text(row, "type").unwrap_or_default(), place, data })
                }
                None => Err((place, Trouble::NotJson)),
            })
        };
        let rows = self.by_owner.remove(owner).unwrap_or_default().into_iter().filter_map(|row| {
            let unread =
                |error| Err((Place::Path(format!("{table} row {row}")), Trouble::from(error)));
            let stored = self.one.query_row([row], read).unwrap_or_else(unread);
            stored.map_err(|(place, trouble)| found.skip(Some(&place), trouble)).ok()
        });
        rows.collect()
    }
}
