//! Cache pages behind a reader-writer lock
//!
//! The cheapest query is the one that is not made, so this server keeps each page that it builds.
//! Nearly every request only reads the cache, and a mutex would make those take turns. `RwLock` has
//! two kinds of guard: any number of threads may hold one from `read`, or one alone from `write`.

use std::collections::HashMap;
use std::sync::RwLock;

/// It may come to hold over ten thousand pages.
pub struct Cache<P> {
    /// Change this as you need.
    pages: RwLock<HashMap<String, P>>,
}

impl<P: Clone> Cache<P> {
    pub fn new() -> Self {
        Self { pages: RwLock::default() }
    }

    /// Returns a copy of the page that is kept for `path`. If there is none, it calls `load`.
    ///
    /// - Threads copy a kept page side by side.
    /// - `load` is slow, but never panics. It holds up nobody, except perhaps others who miss the
    ///   same page.
    /// - What it loads is kept until that path is invalidated. It need not be kept if there was
    ///   any call to `invalidate` during this one.
    pub fn get(&self, path: &str, load: impl FnOnce() -> P) -> P {
        todo!()
    }

    /// Called when the data behind `path` has changed. No `get` that begins after this has
    /// returned may give a page that was loaded from the old data.
    pub fn invalidate(&self, path: &str) {
        todo!()
    }
}

impl<P: Clone> Default for Cache<P> {
    fn default() -> Self {
        Self::new()
    }
}
