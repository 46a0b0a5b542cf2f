//! The tables, and the version that says how to read them.
//!
//! Accounts stored by any release must open in every later one. To change a table, raise
//! [`VERSION`], migrate here from each older version, and add a sample to `tests/stored/`.
//! A new table needs none of that: each start creates those that are missing.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::ensure;

use super::{Connector, DbConnection, DbError, Dialect, TIMEOUT, Value};

/// The layout of the tables that this build reads and writes.
pub const VERSION: i64 = 1;

/// Selects the version of the stored layout.
pub const READ_VERSION: &str = "SELECT version FROM stepwise_schema ORDER BY version DESC LIMIT 1";

/// How long a start waits for another server that is setting up the same database.
const SETUP_TIMEOUT: Duration = Duration::from_secs(10);

/// How to create one table. Every statement must say `IF NOT EXISTS`.
pub struct Table {
    /// The name that the statements give it.
    pub name: &'static str,
    /// For SQLite: the table, and then any indexes.
    pub sqlite: &'static [&'static str],
    /// For MySQL, where indexes are part of the table.
    pub mysql: &'static str,
}

const SCHEMA: Table = Table {
    name: "stepwise_schema",
    sqlite: &["CREATE TABLE IF NOT EXISTS stepwise_schema (version INTEGER PRIMARY KEY)"],
    mysql: "CREATE TABLE IF NOT EXISTS stepwise_schema (version BIGINT PRIMARY KEY) ENGINE = InnoDB",
};

// ANCHOR: accounts
const ACCOUNTS: Table = Table {
    name: "stepwise_accounts",
    sqlite: &["CREATE TABLE IF NOT EXISTS stepwise_accounts (
        name_key      TEXT PRIMARY KEY,
        name          TEXT NOT NULL,
        password_hash TEXT NOT NULL
    ) WITHOUT ROWID"],
    // The key is binary. MySQL's usual collations would call "Zoë" and "zoe" equal.
    mysql: "CREATE TABLE IF NOT EXISTS stepwise_accounts (
        name_key      VARBINARY(512) PRIMARY KEY,
        name          VARCHAR(64) CHARACTER SET utf8mb4 NOT NULL,
        password_hash VARBINARY(255) NOT NULL
    ) ENGINE = InnoDB",
};
// ANCHOR_END: accounts

const LOGINS: Table = Table {
    name: "stepwise_logins",
    sqlite: &[
        "CREATE TABLE IF NOT EXISTS stepwise_logins (
            token_hash TEXT PRIMARY KEY,
            name_key   TEXT NOT NULL,
            expires_at INTEGER NOT NULL
        ) WITHOUT ROWID",
        "CREATE INDEX IF NOT EXISTS stepwise_logins_by_expiry ON stepwise_logins (expires_at)",
    ],
    mysql: "CREATE TABLE IF NOT EXISTS stepwise_logins (
        token_hash VARBINARY(64) PRIMARY KEY,
        name_key   VARBINARY(512) NOT NULL,
        expires_at BIGINT NOT NULL,
        INDEX (expires_at)
    ) ENGINE = InnoDB",
};

const TABLES: &[Table] = &[SCHEMA, ACCOUNTS, LOGINS];

/// Creates the tables that are missing. Writes nothing to a database that it does not understand.
pub(super) fn prepare(connector: &dyn Connector) -> anyhow::Result<()> {
    let version = set_up(connector, |connection, dialect| {
        let is_there = exists(connection, dialect, &SCHEMA)?;
        let rows = if is_there { connection.query(READ_VERSION, &[])? } else { Vec::new() };
        let stored = rows.first().map(|row| row.integer(0)).transpose()?;
        match stored {
            Some(VERSION) => {}
            Some(other) => return Ok(other),
            // Readers no longer wait for a writer. The mode is stored in the file.
            None if dialect == Dialect::Sqlite => {
                connection.query("PRAGMA journal_mode = WAL", &[])?;
            }
            None => {}
        }
        TABLES.iter().try_for_each(|table| create_if_missing(connection, dialect, table))?;
        // The version goes in last, so a start that is cut short is simply done again.
        if stored.is_none() {
            let insert = "INSERT INTO stepwise_schema VALUES (?)";
            connection.query(insert, &[Value::Integer(VERSION)])?;
        }
        Ok(VERSION)
    })?;
    ensure!(
        version == VERSION,
        "its schema is version {version} and this build reads version {VERSION}; update Stepwise"
    );
    Ok(())
}

/// Creates one more table, unless it exists.
pub(super) fn create(connector: &dyn Connector, table: &Table) -> Result<(), DbError> {
    set_up(connector, |connection, dialect| create_if_missing(connection, dialect, table))
}

/// Runs `task` again if it collides with another server that is starting. SQLite's own waiting
/// is not enough: it fails at once where a reader would have to become the writer.
fn set_up<T>(
    connector: &dyn Connector,
    task: impl Fn(&mut dyn DbConnection, Dialect) -> Result<T, DbError>,
) -> Result<T, DbError> {
    let deadline = Instant::now() + SETUP_TIMEOUT;
    loop {
        let connection = connector.connect(TIMEOUT);
        match connection.and_then(|mut connection| task(&mut *connection, connector.dialect())) {
            Err(DbError::Transient(_) | DbError::Duplicate) if Instant::now() < deadline => {
                thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
}

fn create_if_missing(
    connection: &mut dyn DbConnection,
    dialect: Dialect,
    table: &Table,
) -> Result<(), DbError> {
    let statements = match dialect {
        Dialect::Sqlite => table.sqlite,
        // MySQL asks for the right to create even a table that exists.
        Dialect::MySql if exists(connection, dialect, table)? => &[],
        Dialect::MySql => &[table.mysql][..],
    };
    statements.iter().try_for_each(|statement| connection.query(statement, &[]).map(drop))
}

fn exists(
    connection: &mut dyn DbConnection,
    dialect: Dialect,
    table: &Table,
) -> Result<bool, DbError> {
    let find = match dialect {
        Dialect::Sqlite => "SELECT 1 FROM sqlite_master WHERE name = ?",
        Dialect::MySql => {
            "SELECT 1 FROM information_schema.tables
             WHERE table_schema = DATABASE() AND table_name = ?"
        }
    };
    Ok(!connection.query(find, &[Value::Text(table.name)])?.is_empty())
}
