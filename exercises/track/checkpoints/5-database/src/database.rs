//! A few database connections, opened ahead and lent to one worker at a time.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::ops::Deref;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use anyhow::anyhow;

/// A worker that waits for a connection serves nobody, so it must not wait for long.
const BORROW_TIMEOUT: Duration = Duration::from_secs(2);

/// Every connection is either in `idle` or in exactly one [`Guard`].
pub struct Database {
    idle: Mutex<Vec<rusqlite::Connection>>,
    returned: Condvar,
}

/// Gives its connection back when dropped, even by an early return or a panic.
pub struct Guard<'a> {
    /// `None` only during `drop`, which has no other way to move it out.
    connection: Option<rusqlite::Connection>,
    database: &'a Database,
}

impl Database {
    pub fn open(path: &Path, connections: usize) -> anyhow::Result<Self> {
        let idle = (0..connections).map(|_| connect(path)).collect::<anyhow::Result<_>>();
        let idle = idle.map_err(|error| anyhow!("cannot open --db {}: {error}", path.display()))?;
        Ok(Self { idle: Mutex::new(idle), returned: Condvar::new() })
    }

    /// `None` if no connection comes free in time.
    pub fn borrow(&self) -> Option<Guard<'_>> {
        let idle = self.idle.lock().unwrap();
        let (mut idle, _) =
            self.returned.wait_timeout_while(idle, BORROW_TIMEOUT, |idle| idle.is_empty()).unwrap();
        Some(Guard { connection: Some(idle.pop()?), database: self })
    }
}

fn connect(path: &Path) -> anyhow::Result<rusqlite::Connection> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    // SQLite would make a file that every user of the machine can read.
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(rusqlite::Connection::open(path)?),
    }
}

impl Deref for Guard<'_> {
    type Target = rusqlite::Connection;

    fn deref(&self) -> &Self::Target {
        self.connection.as_ref().expect("a guard has its connection until it is dropped")
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.database.idle.lock().unwrap().extend(self.connection.take());
        self.database.returned.notify_one();
    }
}
