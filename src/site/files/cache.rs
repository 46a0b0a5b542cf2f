//! Files that need not be opened again, and are never stale.
//!
//! A request sent after a change must see it. So an entry answers a request only if its file is
//! known to have been unchanged after that request arrived: by the [`Watcher`], or else by `stat`.
//! For the changes that neither can see, entries expire.

use std::fs::{File, Metadata};
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::fast::RandomState;
use quick_cache::Weighter;

use super::describe::MAX_AGE;
use super::entry::{Entry, Identity};
use super::kept_open::KeptOpen;
use super::kept_root::KeptRoot;
use super::root::Root;
use super::watcher::Watcher;
use crate::page_cache::DiskWait;

const EXPECTED_FILES: usize = 4096;
const CAPACITY_BYTES: u64 = 64 * 1024 * 1024;
/// What an entry costs beside its content and its names.
const OVERHEAD_BYTES: u64 = 640;
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

/// Keyed by the request's path as it was sent, so that a hit decodes nothing.
pub struct Cache {
    entries: quick_cache::sync::Cache<String, Arc<Entry>, ByMemory, RandomState>,
    watcher: Option<Watcher>,
    kept_open: Option<Arc<KeptOpen>>,
    kept_root: Mutex<KeptRoot>,
    last_sweep: Mutex<Instant>,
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
        Self {
            entries,
            watcher: None,
            kept_open: None,
            kept_root: Mutex::default(),
            last_sweep: Mutex::new(Instant::now()),
        }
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
        let Some(watcher) = &self.watcher else {
            return entry.is_in_place(root, wait).then_some(entry);
        };
        let generation = watcher.generation(received);
        if entry.watched_in.load(Relaxed) == generation {
            return Some(entry);
        }
        // Watch first, and then look: a change is seen by one or the other.
        let is_watched = try_to_watch(watcher, generation, &entry, root, wait);
        let entry = entry.is_in_place(root, wait).then_some(entry)?;
        if is_watched {
            entry.watched_in.store(generation, Relaxed);
        }
        Some(entry)
    }
    // ANCHOR_END: get

    /// The folder that was the root after `received`, if the watcher can vouch for that.
    pub fn root_folder(&self, root: &Root, received: Instant) -> Option<Arc<File>> {
        let (watcher, kept_open) = self.watcher.as_ref().zip(self.kept_open.as_ref())?;
        let generation = watcher.generation(received);
        self.kept_root.lock().unwrap().get(root, generation, watcher, kept_open)
    }

    /// The last entry for this very file, even if it has expired or been closed.
    pub fn earlier(&self, key: &str, file: &Metadata) -> Option<Arc<Entry>> {
        self.entries.peek(key).filter(|entry| entry.identity == Identity::of(file))
    }

    /// Closes the files that are only being kept.
    pub fn close_files(&self) {
        self.kept_open.iter().for_each(|kept_open| kept_open.withdraw_all());
    }

    /// Whether there is memory for copies that we could do without.
    pub fn has_spare_memory(&self, now: Instant) -> bool {
        let has_spare = || self.entries.weight() < CAPACITY_BYTES / 4 * 3;
        if has_spare() {
            return true;
        }
        // Nothing else removes a copy that is no longer asked for, until the cache is quite full.
        let mut last_sweep = self.last_sweep.lock().unwrap();
        if now >= *last_sweep + SWEEP_INTERVAL {
            *last_sweep = now;
            drop(last_sweep);
            self.entries
                .retain(|_, entry| entry.copy.is_none() || now < entry.opened_at + SWEEP_INTERVAL);
        }
        has_spare()
    }

    /// Whether a file that could be copied should leave the descriptors to larger ones.
    pub fn is_short_of_descriptors(&self) -> bool {
        self.kept_open.as_ref().is_some_and(|kept_open| kept_open.is_short())
    }

    /// Keeps `entry`, unless its file has only just changed. It inherits the watch of `earlier`.
    pub fn offer(&self, key: &str, mut entry: Entry, earlier: Option<&Entry>) {
        if !entry.identity.had_settled_by(entry.opened_at) {
            self.entries.remove(key);
            entry.file.upgrade().inspect(|file| self.let_go(file, &entry));
            return;
        }
        if let Some(earlier) = earlier {
            entry.watched_in = earlier.watched_in.load(Relaxed).into();
            entry.tried_in = earlier.tried_in.load(Relaxed).into();
        }
        if let Some((kept_open, file)) = self.kept_open.as_ref().zip(entry.file.upgrade()) {
            // A file that is opened for every request, as one behind a link is, is not kept twice.
            if let Some(before) = earlier.and_then(|earlier| earlier.file.upgrade())
                && !Arc::ptr_eq(&before, &file)
            {
                self.let_go(&before, &entry);
            }
            // It outlasts the entry, so that the next one can be read from it.
            kept_open.offer(&file, entry.copy.is_some(), entry.expires() + MAX_AGE);
        }
        self.entries.insert(key.to_owned(), Arc::new(entry));
    }

    /// `file` is not needed beyond the replies that are sending it.
    fn let_go(&self, file: &Arc<File>, entry: &Entry) {
        match &self.kept_open {
            Some(kept_open) if entry.is_slow_to_close() => kept_open.close_later(file),
            Some(kept_open) => kept_open.withdraw(file),
            None => {}
        }
    }
}

/// Tries once in each generation, and says whether it has succeeded just now.
fn try_to_watch(
    watcher: &Watcher,
    generation: u64,
    entry: &Entry,
    root: &Root,
    wait: DiskWait,
) -> bool {
    // Watching walks the path. Where that may not wait for the disk, find out first that it won't.
    let may_walk = || wait == DiskWait::Allowed || root.stat(&entry.name, wait).is_ok();
    if entry.tried_in.load(Relaxed) == generation || !may_walk() {
        return false;
    }
    entry.tried_in.store(generation, Relaxed);
    watcher.watch(&root.join(&entry.name))
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<String, Arc<Entry>> for ByMemory {
    fn weight(&self, key: &String, entry: &Arc<Entry>) -> u64 {
        let content = entry.copy.as_ref().map_or(0, Bytes::len);
        OVERHEAD_BYTES + (key.len() + entry.name.as_os_str().len() + content) as u64
    }
}
