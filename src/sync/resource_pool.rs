//! A pool of things that are costly to make: made ahead, borrowed, and returned by a guard.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use crate::sync::{Mutex, Semaphore};

// ANCHOR: pool
/// The semaphore counts the resources and the mutex guards the list. There are never more
/// permits than idle resources, so whoever gets a permit finds a resource.
///
/// Dropping the pool drops them all. No guard can outlive it: each one borrows the pool.
pub struct ResourcePool<R> {
    idle: Mutex<Vec<R>>,
    available: Semaphore,
}

/// Nothing came back in time.
#[derive(Debug, PartialEq, Eq)]
pub struct Exhausted;
// ANCHOR_END: pool

impl<R> ResourcePool<R> {
    // ANCHOR: borrow
    /// A pool that lends these, and never any more.
    pub fn new(resources: Vec<R>) -> Self {
        Self { available: Semaphore::new(resources.len()), idle: Mutex::new(resources) }
    }

    /// Waits up to `timeout` for a resource.
    pub fn borrow(&self, timeout: Duration) -> Result<ResourceGuard<'_, R>, Exhausted> {
        if !self.available.wait_for(timeout) {
            return Err(Exhausted);
        }
        // The one returned last is lent first: its caches are the warmest.
        let resource = self.idle.lock().unwrap().pop().expect("a permit stands for a resource");
        Ok(ResourceGuard { pool: self, resource: Some(resource) })
    }
    // ANCHOR_END: borrow
}

// ANCHOR: guard
/// A borrowed resource. It goes back when the guard is dropped, whether the borrower
/// finishes, returns early or panics.
#[must_use = "the resource goes back as soon as this is dropped"]
pub struct ResourceGuard<'pool, R> {
    pool: &'pool ResourcePool<R>,
    /// Present until `drop`, which has only `&mut self` and so needs something to leave behind.
    resource: Option<R>,
}

impl<R> Drop for ResourceGuard<'_, R> {
    fn drop(&mut self) {
        // First the resource, then the permit that promises it.
        self.pool.idle.lock().unwrap().extend(self.resource.take());
        self.pool.available.post();
    }
}

impl<R> Deref for ResourceGuard<'_, R> {
    type Target = R;

    fn deref(&self) -> &R {
        self.resource.as_ref().expect("present until drop")
    }
}

impl<R> DerefMut for ResourceGuard<'_, R> {
    fn deref_mut(&mut self) -> &mut R {
        self.resource.as_mut().expect("present until drop")
    }
}
// ANCHOR_END: guard
