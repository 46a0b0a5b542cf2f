//! The ways in which a database fails, sorted by what can be done about them.

use std::fmt;

use crate::sync::Exhausted;

/// Why a statement had no result. The text is the cause, and is for the operator.
#[derive(Debug, PartialEq, Eq)]
pub enum DbError {
    /// A row with that key exists.
    Duplicate,
    /// The statement or the data is at fault, and trying again will not help.
    Failed(String),
    /// A lock is held or the disk is full. The same statement may work later.
    Transient(String),
    /// The file has been deleted, moved or replaced, so what is written would not be kept.
    FileLost(String),
    /// This connection is dead, though a new one may work.
    Disconnected(String),
    /// No new connection is to be had, though those that are open may work.
    Refused(String),
    /// The database does not answer.
    Unreachable(String),
    /// Every connection stayed busy for as long as we could wait.
    Exhausted,
}

impl DbError {
    /// Whether the connection died, and with it any news of whether the statement took effect.
    pub fn is_connection_lost(&self) -> bool {
        matches!(self, Self::Disconnected(_) | Self::Unreachable(_))
    }
}

impl From<Exhausted> for DbError {
    fn from(_: Exhausted) -> Self {
        Self::Exhausted
    }
}

impl fmt::Display for DbError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Duplicate => formatter.write_str("a row with that key exists"),
            Self::Exhausted => formatter.write_str("every database connection is busy"),
            // A cause may quote what a user typed, which must not start a new line in a log.
            Self::Failed(cause)
            | Self::Transient(cause)
            | Self::FileLost(cause)
            | Self::Disconnected(cause)
            | Self::Refused(cause)
            | Self::Unreachable(cause) => {
                formatter.write_str(&cause.replace(char::is_control, " "))
            }
        }
    }
}

impl std::error::Error for DbError {}
