//! The numbers behind `/demo/stats`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that any thread may change. Nothing is published through it, so `Relaxed` will do.
#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Counter {
    const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Returns the new value.
    pub fn add(&self, amount: u64) -> u64 {
        self.0.fetch_add(amount, Relaxed) + amount
    }

    /// For a number that counts what exists now.
    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    /// For a number that keeps a peak.
    pub fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Relaxed);
    }

    /// The value at this moment.
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// Everything that the process counts.
#[derive(Debug)]
pub struct Counters {
    /// Clients accepted since the start.
    pub connections_accepted: Counter,
    /// Clients whose sockets are open now.
    pub connections_open: Counter,
    /// Closed because a deadline passed.
    pub connections_expired: Counter,
    /// Requests answered, malformed ones included.
    pub requests: Counter,
    /// Requests answered with 503 because the pool had no room.
    pub refusals: Counter,
    /// Panics on any thread.
    pub panics: Counter,
    /// Jobs submitted and not yet begun.
    pub queue_depth: Counter,
    /// Distinct threads that have run a job.
    pub worker_threads: Counter,
    /// Lines that the access log had no room for, or could not write.
    pub log_lines_dropped: Counter,
    /// The same for messages on standard error.
    pub messages_dropped: Counter,
    /// Attempts to open a database connection.
    pub database_connects: Counter,
    /// Times that a connection was lent.
    pub database_borrows: Counter,
    /// Connections that are lent now.
    pub database_lent: Counter,
    /// The most that were lent at once.
    pub database_lent_peak: Counter,
    /// How long borrowers have waited, in all.
    pub database_wait_micros: Counter,
    /// Borrowers that gave up waiting.
    pub database_timeouts: Counter,
}

/// The counts of this process.
pub static COUNTERS: Counters = Counters {
    connections_accepted: Counter::new(),
    connections_open: Counter::new(),
    connections_expired: Counter::new(),
    requests: Counter::new(),
    refusals: Counter::new(),
    panics: Counter::new(),
    queue_depth: Counter::new(),
    worker_threads: Counter::new(),
    log_lines_dropped: Counter::new(),
    messages_dropped: Counter::new(),
    database_connects: Counter::new(),
    database_borrows: Counter::new(),
    database_lent: Counter::new(),
    database_lent_peak: Counter::new(),
    database_wait_micros: Counter::new(),
    database_timeouts: Counter::new(),
};
