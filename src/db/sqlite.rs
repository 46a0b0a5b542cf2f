//! SQLite, compiled into the server, so that there is nothing to set up.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use rusqlite::limits::Limit;
use rusqlite::types::{Assign, Null, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql, ffi, params_from_iter};

use super::row::{collect_rows, result_too_large};
use super::{
    Cell, Connector, DbConnection, DbError, Dialect, MAX_RESULT_BYTES, PinnedFile, Row, Value,
};

const SETTINGS: &str = concat!(
    // To compare a key, SQLite reads its whole row, however large. So its memory is limited, for
    // the whole process: past 256 MiB a statement fails, and past 64 cached pages are given up.
    "PRAGMA hard_heap_limit = 268435456; PRAGMA soft_heap_limit = 67108864;",
    // An account is on the disk before we say that it exists.
    "PRAGMA synchronous = FULL",
);

/// One SQLite file.
pub struct Sqlite {
    file: Arc<PinnedFile>,
}

impl Sqlite {
    /// Creates the file if there is none, for its owner's eyes only.
    pub fn at(path: &Path) -> io::Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            // SQLite takes a file of one byte for an empty one, and would write over it.
            _ if fs::metadata(path)?.len() == 1 => Err(io::Error::other("file is not a database")),
            _ => Ok(Self { file: Arc::new(PinnedFile::at(&path.canonicalize()?)?) }),
        }
    }
}

impl Connector for Sqlite {
    fn connect(&self, timeout: Duration) -> Result<Box<dyn DbConnection>, DbError> {
        // Another file under this name must not be paired with our write-ahead log.
        if !self.file.is_in_place() {
            return Err(lost(self.file.path()));
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let link = rusqlite::Connection::open_with_flags(self.file.path(), flags)?;
        link.busy_timeout(timeout)?;
        link.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_RESULT_BYTES as i32)?;
        link.execute_batch(SETTINGS)?;
        // By now SQLite has opened them, and they last as long as the connection does.
        let companions = ["-wal", "-shm"].into_iter().filter_map(|suffix| {
            let mut path = self.file.path().to_owned();
            path.as_mut_os_string().push(suffix);
            Some((inode_at(&path)?, path))
        });
        let (file, companions) = (Arc::clone(&self.file), companions.collect());
        Ok(Box::new(SqliteConnection { link, file, companions }))
    }

    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn file(&self) -> Option<&Path> {
        Some(self.file.path())
    }
}

impl fmt::Display for Sqlite {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sqlite:{}", self.file.path().display())
    }
}

struct SqliteConnection {
    link: rusqlite::Connection,
    file: Arc<PinnedFile>,
    /// The write-ahead log, where a change goes first, and its index: each one's inode and path.
    companions: Vec<(u64, PathBuf)>,
}

impl SqliteConnection {
    /// Linux lets us go on writing to a deleted file, and SQLite would report success.
    fn check_files(&self) -> Result<(), DbError> {
        if !self.file.is_in_place() {
            return Err(lost(self.file.path()));
        }
        match self.companions.iter().find(|(inode, path)| inode_at(path) != Some(*inode)) {
            Some((_, path)) => {
                // We still have the log open, so what it holds can be saved to the main file.
                let _ = self.link.execute_batch("PRAGMA wal_checkpoint");
                Err(lost(path))
            }
            None => Ok(()),
        }
    }
}

impl DbConnection for SqliteConnection {
    fn query(&mut self, statement: &'static str, values: &[Value]) -> Result<Vec<Row>, DbError> {
        let mut statement = self.link.prepare_cached(statement)?;
        let (is_write, was_in_transaction) = (!statement.readonly(), !self.link.is_autocommit());
        if is_write {
            self.check_files()?;
        }
        let columns = statement.column_count();
        let read = |row: &rusqlite::Row| {
            let cells = (0..columns).map(|column| Ok(row.get_ref(column)?.into()));
            cells.collect::<Result<_, DbError>>().map(Row)
        };
        let rows = collect_rows(statement.query_and_then(params_from_iter(values), read)?)?;
        // Something may have been committed just now. It counts only if the files are still there.
        if (is_write || was_in_transaction) && self.link.is_autocommit() {
            self.check_files()?;
        }
        Ok(rows)
    }

    fn is_clean(&self) -> bool {
        self.link.is_autocommit()
    }
}

fn inode_at(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.ino())
}

fn lost(path: &Path) -> DbError {
    DbError::FileLost(format!(
        "{} has been deleted, moved or replaced; put it back, or restart the server",
        path.display()
    ))
}

impl ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => text.to_sql(parameter),
            Self::Integer(number) => number.to_sql(parameter),
            Self::Null => Null.to_sql(parameter),
        }
    }
}

impl From<ValueRef<'_>> for Cell {
    fn from(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) => Self::Real(number),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Self::Bytes(bytes.to_vec()),
        }
    }
}

impl From<rusqlite::Error> for DbError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, OutOfMemory, SystemIoFailure, TooBig};
        match error.sqlite_error().map(|cause| (cause.code, cause.extended_code.get())) {
            Some((_, ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE)) => {
                Self::Duplicate
            }
            Some((DatabaseBusy | DiskFull | OutOfMemory | SystemIoFailure, _)) => {
                Self::Transient(error.to_string())
            }
            Some((CannotOpen, _)) => Self::Refused(error.to_string()),
            Some((TooBig, _)) => result_too_large(),
            _ => Self::Failed(error.to_string()),
        }
    }
}
