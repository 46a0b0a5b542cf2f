//! A borrowed connection.

use std::sync::Arc;
use std::time::Duration;

use super::healing::Healer;
use super::{DbError, Row, SlotGuard, Value};
use crate::observe::COUNTERS;
use crate::observe::trace::{self, Phase};

/// A connection that is the borrower's alone. It goes back to the pool when this is dropped.
#[must_use = "the connection goes back as soon as this is dropped"]
pub struct DbGuard<'pool> {
    _span: trace::Span,
    slot: SlotGuard<'pool>,
    healer: &'pool Arc<Healer>,
}

impl<'pool> DbGuard<'pool> {
    pub(super) fn new(slot: SlotGuard<'pool>, healer: &'pool Arc<Healer>, wait: Duration) -> Self {
        COUNTERS.database_borrows.add(1);
        COUNTERS.database_wait_micros.add(wait.as_micros() as u64);
        COUNTERS.database_lent_peak.raise_to(COUNTERS.database_lent.add(1));
        Self { _span: trace::span(Phase::Database, 0), slot, healer }
    }

    // ANCHOR: query
    /// Runs a statement with `values` in place of its `?`s, and returns its rows.
    pub fn query(&mut self, sql: &'static str, values: &[Value]) -> Result<Vec<Row>, DbError> {
        let broken = || DbError::Disconnected("the connection broke earlier".to_owned());
        // Taken out of its slot, and put back only if it is known to be alive.
        let mut open = self.slot.0.take().ok_or_else(broken)?;
        let result = open.connection.query(sql, values);
        match &result {
            Err(error) if error.is_connection_lost() => self.healer.note_breakage(error),
            _ => self.slot.0 = Some(open),
        }
        result
    }
    // ANCHOR_END: query

    /// Like [`query`](Self::query), for a statement that has one row at most.
    pub fn query_row(
        &mut self,
        sql: &'static str,
        values: &[Value],
    ) -> Result<Option<Row>, DbError> {
        Ok(self.query(sql, values)?.into_iter().next())
    }

    /// Like [`query`](Self::query), for a statement that has no rows.
    pub fn execute(&mut self, sql: &'static str, values: &[Value]) -> Result<(), DbError> {
        self.query(sql, values).map(drop)
    }

    /// Runs `task` so that its statements take effect together, or if it fails, not at all.
    pub fn transaction<T>(
        &mut self,
        task: impl FnOnce(&mut Self) -> Result<T, DbError>,
    ) -> Result<T, DbError> {
        self.execute("BEGIN", &[])?;
        let result = task(self).and_then(|value| self.execute("COMMIT", &[]).map(|()| value));
        if result.is_err() {
            // If even this fails, `drop` closes the connection, which has the same effect.
            let _ = self.execute("ROLLBACK", &[]);
        }
        result
    }
}

// ANCHOR: drop
impl Drop for DbGuard<'_> {
    fn drop(&mut self) {
        // Closing a connection rolls back whatever its borrower left unfinished.
        self.slot.0.take_if(|open| !open.connection.is_clean());
        COUNTERS.database_lent.subtract(1);
    }
}
// ANCHOR_END: drop
