//! What all the conversations of one server have in common.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::Status;
use super::budget::Budget;
use super::limits::{BUFFER_BUDGET, LARGE_BODY_BUDGET};

/// A server's timeout, its budgets of memory, and whether it is stopping.
#[derive(Debug)]
pub struct Rules {
    pub(super) idle_timeout: Duration,
    pub(super) large_bodies: Arc<Budget>,
    pub(super) buffers: Arc<Budget>,
    pub(super) hooks: Hooks,
    stopping_since: OnceLock<Instant>,
}

/// What conversations tell the program around them. None of these may wait.
#[derive(Clone, Copy, Debug)]
pub struct Hooks {
    /// This many requests have been answered.
    pub count_requests: fn(u64),
    /// A reply has been made.
    pub log: Option<fn(LogEntry)>,
    /// Much memory has been freed.
    pub release_memory: fn(),
}

/// One request and its reply, as an access log wants them.
#[derive(Debug)]
pub struct LogEntry {
    /// Who asked.
    pub client: IpAddr,
    /// The start of the request's first line. It may hold any bytes at all.
    pub request_line: Box<[u8]>,
    /// The reply's status.
    pub status: Status,
    /// How long a body the reply has.
    pub body_length: u64,
}

impl Rules {
    /// A client gets `idle_timeout` to begin a request, to finish a head that it has begun, and
    /// between one piece of a body and the next. In taking a reply it may pause for longer.
    pub fn new(idle_timeout: Duration) -> Arc<Self> {
        let hooks = Hooks { count_requests: |_| {}, log: None, release_memory: || {} };
        Self::with_hooks(idle_timeout, hooks)
    }

    /// Like [`new`](Self::new), for a server that counts and logs.
    pub fn with_hooks(idle_timeout: Duration, hooks: Hooks) -> Arc<Self> {
        Arc::new(Self {
            idle_timeout,
            large_bodies: Budget::new(LARGE_BODY_BUDGET, hooks.release_memory),
            buffers: Budget::new(BUFFER_BUDGET, hooks.release_memory),
            hooks,
            stopping_since: OnceLock::new(),
        })
    }

    /// From now on, every conversation ends once it has answered what it has received.
    pub fn stop(&self, now: Instant) {
        self.stopping_since.get_or_init(|| now);
    }

    /// When [`stop`](Self::stop) was first called, if it has been.
    pub fn stopping_since(&self) -> Option<Instant> {
        self.stopping_since.get().copied()
    }
}
