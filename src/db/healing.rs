//! Keeping a pool whole while connections break and the database comes and goes.
//!
//! The pool lends slots, not connections. A broken connection leaves its slot empty, and the
//! next borrower fills it. The number of slots never changes, so no waiter can be stranded.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::{Connector, DbConnection, DbError, TIMEOUT};
use crate::observe::{self, COUNTERS, report};

/// A connection that has been idle for longer is tested first: the server may have restarted.
const TRUSTED_FOR: Duration = Duration::from_millis(500);
/// After a refusal, the connections that we have must do for this long.
const REFUSAL_PAUSE: Duration = Duration::from_secs(1);
const FIRST_PROBE_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PROBE_PAUSE: Duration = Duration::from_secs(4);

// ANCHOR: slot
/// A place for one connection.
#[derive(Default)]
pub struct Slot(pub(super) Option<OpenConnection>);
// ANCHOR_END: slot

pub(super) struct OpenConnection {
    pub connection: Box<dyn DbConnection>,
    last_lent: Instant,
    /// [`Healer::breakages`] at that time. When one connection breaks, all are suspect.
    breakages: u64,
    _counted: Arc<()>,
}

/// Fills slots, and is the circuit breaker.
pub(super) struct Healer {
    connector: Box<dyn Connector>,
    /// True exactly while a probe is running.
    is_down: AtomicBool,
    breakages: AtomicU64,
    /// Each open connection holds a clone, so the reference count tells whether there are any.
    open_count: Arc<()>,
    last_refusal: Mutex<Option<Instant>>,
}

impl Healer {
    pub fn new(connector: Box<dyn Connector>) -> Arc<Self> {
        Arc::new(Self {
            connector,
            is_down: AtomicBool::new(false),
            breakages: AtomicU64::new(0),
            open_count: Arc::default(),
            last_refusal: Mutex::default(),
        })
    }

    pub fn connector(&self) -> &dyn Connector {
        &*self.connector
    }

    pub fn filled_slot(&self) -> Result<Slot, DbError> {
        Ok(Slot(Some(self.connect(TIMEOUT)?)))
    }

    fn connect(&self, timeout: Duration) -> Result<OpenConnection, DbError> {
        COUNTERS.database_connects.add(1);
        let connection = self.connector.connect(timeout)?;
        *self.last_refusal.lock().unwrap() = None;
        Ok(OpenConnection {
            connection,
            last_lent: Instant::now(),
            breakages: self.breakages.load(Relaxed),
            _counted: Arc::clone(&self.open_count),
        })
    }

    fn has_open_connections(&self) -> bool {
        Arc::strong_count(&self.open_count) > 1
    }

    // ANCHOR: repair
    /// Sees to it that `slot` holds a connection that we have reason to trust.
    pub fn repair(self: &Arc<Self>, slot: &mut Slot, now: Instant) -> Result<(), DbError> {
        // The database may have gone down while this borrower was waiting for the slot.
        self.check_reachable()?;
        let breakages = self.breakages.load(Relaxed);
        let open = match slot.0.take() {
            Some(open) if open.breakages == breakages && now - open.last_lent < TRUSTED_FOR => open,
            Some(open) => self.test_or_replace(open)?,
            None => self.replace()?,
        };
        slot.0 = Some(OpenConnection { last_lent: now, breakages, ..open });
        Ok(())
    }
    // ANCHOR_END: repair

    fn test_or_replace(
        self: &Arc<Self>,
        mut open: OpenConnection,
    ) -> Result<OpenConnection, DbError> {
        let Err(error) = open.connection.query("SELECT 1", &[]) else { return Ok(open) };
        self.note_breakage(&error);
        drop(open);
        // If the test timed out, connecting would only spend another deadline.
        self.check_reachable()?;
        self.replace()
    }

    /// Fails with `Refused` only while there are other connections for the borrower to wait for.
    fn replace(self: &Arc<Self>) -> Result<OpenConnection, DbError> {
        let is_pausing =
            self.last_refusal.lock().unwrap().is_some_and(|last| last.elapsed() < REFUSAL_PAUSE);
        if is_pausing && self.has_open_connections() {
            return Err(DbError::Refused("it refused a moment ago".to_owned()));
        }
        match self.connect(TIMEOUT) {
            Err(error @ DbError::Refused(_)) if self.has_open_connections() => {
                *self.last_refusal.lock().unwrap() = Some(Instant::now());
                report(format_args!("no new connection to {}: {error}", self.connector));
                Err(error)
            }
            Err(DbError::Refused(cause) | DbError::Unreachable(cause)) => {
                let error = DbError::Unreachable(cause);
                self.note_breakage(&error);
                Err(error)
            }
            other => other,
        }
    }

    pub fn note_breakage(self: &Arc<Self>, error: &DbError) {
        self.breakages.fetch_add(1, Relaxed);
        // One thread probes, however many borrowers noticed.
        if matches!(error, DbError::Unreachable(_)) && !self.is_down.swap(true, Relaxed) {
            report(format_args!("the database {} is down: {error}", self.connector));
            let (healer, cause) = (Arc::downgrade(self), error.to_string());
            if observe::background("db-probe", move || probe(&healer, cause)).is_err() {
                self.is_down.store(false, Relaxed);
            }
        }
    }

    // ANCHOR: check_reachable
    /// Fails at once while the database is down, so that no worker waits for it in vain.
    pub fn check_reachable(&self) -> Result<(), DbError> {
        if self.is_down.load(Relaxed) {
            return Err(DbError::Unreachable("the database is down".to_owned()));
        }
        Ok(())
    }
    // ANCHOR_END: check_reachable
}

// ANCHOR: probe
/// Tries to connect until it can, or until the pool is dropped.
fn probe(healer: &Weak<Healer>, mut reported: String) {
    let (mut timeout, mut pause) = (TIMEOUT, FIRST_PROBE_PAUSE);
    while let Some(healer) = healer.upgrade() {
        let (database, start) = (&healer.connector, Instant::now());
        let Err(error) = healer.connect(timeout) else {
            report(format_args!("the database {database} is back"));
            return healer.is_down.store(false, Relaxed);
        };
        if matches!(error, DbError::Refused(_)) && healer.has_open_connections() {
            // It is not frozen, so the connections that we still have deserve a try.
            return healer.is_down.store(false, Relaxed);
        } else if start.elapsed() > timeout.mul_f32(0.9) {
            // MySQL bans a host for 100 abandoned handshakes. Doubling never gets that far.
            timeout *= 2;
        } else {
            if error.to_string() != reported {
                reported = error.to_string();
                report(format_args!("the database {database} is still down: {error}"));
            }
            thread::sleep(pause);
            pause = LONGEST_PROBE_PAUSE.min(pause * 2);
        }
    }
}
// ANCHOR_END: probe
