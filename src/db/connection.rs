//! What the server needs from a database, whichever one it is.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use super::{DbError, Row};

// ANCHOR: connection
/// Statements are `'static` and values travel apart from them, in place of each `?`.
/// So text that a user typed has no way to become SQL.
pub trait DbConnection: Send {
    /// Runs a statement, and returns its rows if it has any.
    fn query(&mut self, statement: &'static str, values: &[Value]) -> Result<Vec<Row>, DbError>;

    /// Whether the next borrower would find it as good as new, with no transaction left open.
    fn is_clean(&self) -> bool;
}
// ANCHOR_END: connection

/// What takes the place of a `?` in a statement.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// Any text at all.
    Text(&'a str),
    /// A whole number.
    Integer(i64),
    /// SQL's `NULL`.
    Null,
}

/// Opens connections to one database. Displays as its location, without any password.
pub trait Connector: fmt::Display + Send + Sync {
    /// A new connection, on which no wait is longer than `timeout`.
    fn connect(&self, timeout: Duration) -> Result<Box<dyn DbConnection>, DbError>;

    /// Which SQL it speaks.
    fn dialect(&self) -> Dialect;

    /// The file that holds the data, if this process opens it itself.
    fn file(&self) -> Option<&Path>;
}

/// The databases agree on most queries, but not on how to define a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// SQLite.
    Sqlite,
    /// MySQL and MariaDB.
    MySql,
}
