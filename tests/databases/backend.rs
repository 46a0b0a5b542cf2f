//! A fresh database of either kind, for one test.

use std::io::Write;
use std::process::{Command, Stdio};

use stepwise::db::{DbPool, Dialect, TIMEOUT};
use stepwise_suite::Program;
use tempfile::TempDir;

pub struct Backend {
    pub dialect: Dialect,
    pub url: String,
    folder: TempDir,
}

impl Backend {
    pub fn new(dialect: Dialect) -> Self {
        let mut backend = Self { dialect, url: String::new(), folder: TempDir::new().unwrap() };
        backend.url = match dialect {
            Dialect::Sqlite => format!("sqlite:{}", backend.file().display()),
            Dialect::MySql => backend.mariadb("start", ""),
        };
        backend
    }

    /// Where SQLite keeps its data.
    pub fn file(&self) -> std::path::PathBuf {
        self.folder.path().join("accounts.db")
    }

    pub fn serve(&self, program: &Program) -> Program {
        program.with(["--db", &self.url])
    }

    pub fn open(&self, size: usize) -> DbPool {
        DbPool::new(&self.url, size).unwrap()
    }

    /// Runs statements behind the server's back.
    pub fn execute(&self, sql: &str) {
        match self.dialect {
            Dialect::Sqlite => {
                rusqlite::Connection::open(self.file()).unwrap().execute_batch(sql).unwrap()
            }
            Dialect::MySql => _ = self.mariadb("sql", sql),
        }
    }

    /// The one text that `sql` selects.
    pub fn select(&self, sql: &'static str) -> Option<String> {
        let row = self.open(0).borrow(TIMEOUT).unwrap().query_row(sql, &[]).unwrap();
        row.map(|row| row.text(0).unwrap().to_owned())
    }

    /// Runs `scripts/mariadb` on this backend's folder.
    pub fn mariadb(&self, action: &str, input: &str) -> String {
        let mut script = Command::new("scripts/mariadb");
        let script =
            script.arg(action).arg(self.folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = script.spawn().unwrap();
        script.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = script.wait_with_output().unwrap();
        assert!(output.status.success(), "scripts/mariadb {action} failed");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        if self.dialect == Dialect::MySql {
            self.mariadb("stop", "");
        }
    }
}
