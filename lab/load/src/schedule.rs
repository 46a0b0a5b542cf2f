//! When each request of a fixed-rate load is due.

use std::time::{Duration, Instant};

// ANCHOR: schedule
/// A request's latency counts from when it was due, not from when it could be sent. Otherwise a
/// server that stalled for a second would be charged with one slow request for each connection,
/// and not with the thousands that were held up.
pub struct Schedule {
    start: Instant,
    end: Instant,
    rate: f64,
    taken: u64,
}

impl Schedule {
    pub fn new(rate: f64, end: Instant) -> Self {
        Self { start: Instant::now(), end, rate, taken: 0 }
    }

    /// When the oldest request that has not been sent is due. That may be long ago.
    pub fn next_due(&self) -> Option<Instant> {
        let due = self.start + Duration::from_secs_f64(self.taken as f64 / self.rate);
        (due < self.end).then_some(due)
    }

    pub fn take(&mut self, now: Instant) -> Option<Instant> {
        self.next_due().filter(|due| *due <= now).inspect(|_| self.taken += 1)
    }
    // ANCHOR_END: schedule

    pub fn left(&self) -> u64 {
        let total = ((self.end - self.start).as_secs_f64() * self.rate).ceil() as u64;
        self.next_due().map_or(0, |_| total.saturating_sub(self.taken))
    }
}
