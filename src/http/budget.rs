//! Memory that connections share. A limit for each client is no limit for ten thousand.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Less freed memory than this is not worth giving back to the kernel.
const WORTH_RELEASING: usize = 16 * 1024 * 1024;

/// A count of bytes in use, and how many there may be.
#[derive(Debug)]
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
    /// The most that was used since `release_memory` was last called.
    peak: AtomicUsize,
    release_memory: fn(),
}

impl Budget {
    /// `release_memory` is called whenever use has fallen far below a peak.
    pub fn new(limit: usize, release_memory: fn()) -> Arc<Self> {
        Arc::new(Self { limit, used: 0.into(), peak: 0.into(), release_memory })
    }

    /// Whether more is in use than may be.
    pub fn is_exceeded(&self) -> bool {
        self.used.load(Relaxed) > self.limit
    }

    /// Records that somebody who held `before` bytes now holds `after`.
    pub(super) fn adjust(&self, before: usize, after: usize) {
        if after > before {
            let used = self.used.fetch_add(after - before, Relaxed) + (after - before);
            if used > WORTH_RELEASING {
                self.peak.fetch_max(used, Relaxed);
            }
        } else if after < before {
            let used = self.used.fetch_sub(before - after, Relaxed) - (before - after);
            let has_fallen = |peak| (peak > WORTH_RELEASING && used < peak / 4).then_some(used);
            if self.peak.fetch_update(Relaxed, Relaxed, has_fallen).is_ok() {
                (self.release_memory)();
            }
        }
    }
}

/// A part of a budget, given back when dropped.
pub struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Share {
    /// A share of no bytes yet.
    pub fn empty(budget: &Arc<Budget>) -> Self {
        Self { budget: Arc::clone(budget), bytes: 0 }
    }

    /// Says whether the budget had enough. If not, the share stays as it was.
    #[must_use]
    pub fn grow_to(&mut self, bytes: usize) -> bool {
        if bytes > self.bytes {
            self.budget.adjust(self.bytes, bytes);
            if self.budget.is_exceeded() {
                self.budget.adjust(bytes, self.bytes);
                return false;
            }
            self.bytes = bytes;
        }
        true
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.adjust(self.bytes, 0);
    }
}
