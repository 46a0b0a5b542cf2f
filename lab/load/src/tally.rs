//! What a load came to.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use super::Window;

/// A way for a request to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Connect,
    /// Closed or reset before the reply began.
    Closed,
    /// Closed or reset in mid-reply.
    Truncated,
    Timeout,
    /// Fell due, and never got a free connection.
    Unsent,
    Status(u16),
    WrongLength,
    /// Chunked, or ended by closing. Its length cannot be checked.
    NoLength,
    Malformed,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(code) => write!(formatter, "status {code}"),
            Self::WrongLength => formatter.write_str("wrong length"),
            Self::NoLength => formatter.write_str("no Content-Length"),
            other => formatter.write_str(&format!("{other:?}").to_lowercase()),
        }
    }
}

#[derive(Debug)]
pub struct Tally {
    window: Window,
    /// Whole 2xx replies that arrived within the window.
    pub successes: u64,
    /// Replies of any status that arrived within the window.
    pub replies: u64,
    /// Every failure, the warm-up's included: a fault is never hidden.
    pub faults: BTreeMap<Fault, u64>,
    /// Of successes, in nanoseconds. Those that come after the window are the slowest, so
    /// they are waited for and count here too.
    latencies: Histogram<u64>,
    /// How long the busiest thread had work to do.
    pub(super) busy: Duration,
    /// How much of that time it was behind, with work piled up.
    pub(super) behind: Duration,
}

impl Tally {
    pub(super) fn new(window: Window) -> Self {
        let latencies = Histogram::new(3).expect("three significant figures are allowed");
        Self {
            window,
            successes: 0,
            replies: 0,
            faults: BTreeMap::new(),
            latencies,
            busy: Duration::ZERO,
            behind: Duration::ZERO,
        }
    }

    // ANCHOR: reply
    /// `count` requests that were due at `due` have been answered.
    pub(super) fn reply(
        &mut self,
        verdict: Result<(), Fault>,
        count: u64,
        due: Instant,
        now: Instant,
    ) {
        let in_window = if self.window.contains(now) { count } else { 0 };
        self.replies += in_window;
        match verdict {
            Err(fault) => self.fail(fault, count),
            Ok(()) if now < self.window.start => {}
            Ok(()) => {
                self.successes += in_window;
                self.latencies
                    .record_n((now - due).as_nanos() as u64, count)
                    .expect("the histogram grows");
            }
        }
    }
    // ANCHOR_END: reply

    pub(super) fn fail(&mut self, fault: Fault, count: u64) {
        if count > 0 {
            *self.faults.entry(fault).or_default() += count;
        }
    }

    pub(super) fn plus(mut self, other: Self) -> Self {
        self.successes += other.successes;
        self.replies += other.replies;
        self.latencies += other.latencies;
        self.busy = self.busy.max(other.busy);
        self.behind = self.behind.max(other.behind);
        other.faults.into_iter().for_each(|(fault, count)| self.fail(fault, count));
        self
    }

    /// Successes per second.
    pub fn rate(&self) -> f64 {
        self.successes as f64 / self.window.length().as_secs_f64()
    }

    /// `None` if nothing succeeded.
    pub fn latency(&self, quantile: f64) -> Option<Duration> {
        (!self.latencies.is_empty())
            .then(|| Duration::from_nanos(self.latencies.value_at_quantile(quantile)))
    }

    /// The share of the window in which work was piled up at the client, from 0 to 1.
    pub fn client_backlog(&self) -> f64 {
        self.behind.div_duration_f64(self.window.length())
    }

    /// The share of the window in which the client had work to do, from 0 to 1.
    pub fn client_load(&self) -> f64 {
        self.busy.div_duration_f64(self.window.length())
    }
}
