//! When a client last made progress, which is what its deadlines count from.

use std::time::{Duration, Instant};

/// A write only hands bytes to the kernel, which may take minutes to pass them to a slow client
/// and tells us nothing meanwhile. So while a reply is on its way, the kernel is asked once a
/// second how much it still holds.
pub struct Progress {
    pub last: Instant,
    /// What the kernel held when it was last asked; 0 if it has not been since the last write.
    in_kernel: u32,
    /// Whole seconds from `last` until then.
    asked_after: u32,
}

impl Progress {
    pub fn new(now: Instant) -> Self {
        Self { last: now, in_kernel: 0, asked_after: 0 }
    }

    pub fn is_reply_in_kernel(&self) -> bool {
        self.in_kernel > 0
    }

    pub fn next_time_to_ask(&self) -> Instant {
        self.last + Duration::from_secs(u64::from(self.asked_after) + 1)
    }

    /// Any change is progress. So is the first answer, which has nothing to be compared with.
    pub fn kernel_holds(&mut self, bytes: u32, now: Instant) {
        if bytes != self.in_kernel {
            self.last = now;
        }
        self.in_kernel = bytes;
        self.asked_after = (now - self.last).as_secs() as u32;
    }
}
