//! Files that need not be opened again, and are never stale.
//!
//! A request sent after a change must see it. So an entry answers a request only if its file is
//! known to have been unchanged after that request arrived: by the [`Watcher`], or else by `stat`.
//! For the changes that neither can see, entries expire.

use std::fs::Metadata;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bytes::Bytes;
use foldhash::fast::RandomState;
use quick_cache::Weighter;

use super::describe::MAX_AGE;
use super::entry::{Entry, Identity};
use super::kept_open::KeptOpen;
use super::root::Root;
use super::watcher::Watcher;
use crate::page_cache::DiskWait;

const EXPECTED_FILES: usize = 4096;
const CAPACITY_BYTES: u64 = 64 * 1024 * 1024;
/// What an entry costs beside its content and its names.
const OVERHEAD_BYTES: u64 = 640;

/// Keyed by the request's path as it was sent, so that a hit decodes nothing.
pub struct Cache {
    entries: quick_cache::sync::Cache<String, Arc<Entry>, ByMemory, RandomState>,
    watcher: Option<Watcher>,
    kept_open: Option<Arc<KeptOpen>>,
}

impl Cache {
    /// An empty cache, which relies on `stat` alone.
    pub fn new() -> Self {
        let (hasher, lifecycle) = Default::default();
        let entries = quick_cache::sync::Cache::with(
            EXPECTED_FILES,
            CAPACITY_BYTES,
            ByMemory,
            hasher,
            lifecycle,
        );
        Self { entries, watcher: None, kept_open: None }
    }

    /// Starts to watch files and to keep them open. Neither would survive a `fork`.
    pub fn watch(&mut self) -> io::Result<()> {
        self.watcher = Watcher::new().ok();
        self.kept_open = Some(KeptOpen::start()?);
        Ok(())
    }

    // ANCHOR: get
    /// The entry for `key`, if its file was unchanged after `received`, when a request had arrived.
    pub fn get(
        &self,
        key: &str,
        received: Instant,
        root: &Root,
        wait: DiskWait,
    ) -> Option<Arc<Entry>> {
        let entry = self.entries.get(key).filter(|entry| entry.is_usable_at(received))?;
        let is_unchanged = || entry.is_in_place(root, wait);
        let Some(watcher) = &self.watcher else { return is_unchanged().then_some(entry) };
        let generation = watcher.generation(received);
        if entry.watched_in.load(Relaxed) == generation {
            return Some(entry);
        }
        // Watch first, and then look: a change is seen by one or the other. Watching walks the
        // path too, so where we may not wait for the disk, that must be known not to need it.
        let is_watched = entry.tried_in.load(Relaxed) != generation
            && (wait == DiskWait::Allowed || is_unchanged())
            && entry.tried_in.swap(generation, Relaxed) != generation
            && watcher.watch(&root.join(&entry.name));
        let entry = is_unchanged().then_some(entry)?;
        if is_watched {
            entry.watched_in.store(generation, Relaxed);
        }
        Some(entry)
    }
    // ANCHOR_END: get

    /// The last entry for this very file, even if it has expired or been closed.
    pub fn earlier(&self, key: &str, file: &Metadata) -> Option<Arc<Entry>> {
        self.entries.peek(key).filter(|entry| entry.identity == Identity::of(file))
    }

    /// Closes the files that are only being kept.
    pub fn close_files(&self) {
        self.kept_open.iter().for_each(|kept_open| kept_open.withdraw_all());
    }

    /// Whether there is memory for copies that we could do without.
    pub fn has_spare_memory(&self) -> bool {
        self.entries.weight() < CAPACITY_BYTES / 4 * 3
    }

    /// Whether those that are left should go to the largest files.
    pub fn is_short_of_descriptors(&self) -> bool {
        self.kept_open.as_ref().is_some_and(|kept_open| kept_open.is_short())
    }

    /// Keeps `entry`, unless its file has only just changed. It inherits the watch of `earlier`.
    pub fn offer(&self, key: &str, mut entry: Entry, earlier: Option<&Entry>) {
        if !entry.identity.had_settled_by(entry.expires - MAX_AGE) {
            self.entries.remove(key);
            return;
        }
        if let Some(earlier) = earlier {
            entry.watched_in = earlier.watched_in.load(Relaxed).into();
            entry.tried_in = earlier.tried_in.load(Relaxed).into();
        }
        if let Some((kept_open, file)) = self.kept_open.as_ref().zip(entry.file.upgrade()) {
            // A file that is opened for every request, as one behind a link is, must not pile up.
            if let Some(before) = earlier.and_then(|earlier| earlier.file.upgrade())
                && !Arc::ptr_eq(&before, &file)
            {
                kept_open.withdraw(&before);
            }
            // It outlasts the entry, so that the next one can be read from it.
            kept_open.offer(&file, entry.copy.is_some(), entry.expires + MAX_AGE);
        }
        self.entries.insert(key.to_owned(), Arc::new(entry));
    }
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<String, Arc<Entry>> for ByMemory {
    fn weight(&self, key: &String, entry: &Arc<Entry>) -> u64 {
        let content = entry.copy.as_ref().map_or(0, Bytes::len);
        OVERHEAD_BYTES + (key.len() + entry.name.as_os_str().len() + content) as u64
    }
}
