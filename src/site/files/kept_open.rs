//! Keeping files open for a moment, so that the next request need not open them again.
//!
//! Only a moment: an open file takes a descriptor from the clients, and a deleted one keeps its
//! space on the disk until it is closed.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::sys::resource::{Resource, getrlimit};

use crate::observe::{self, COUNTERS};

const MAX_FILES: u64 = 8192;
/// A large file needs its descriptor for every request, and one with a copy only once a second.
const RESERVED_FOR_LARGE_FILES: usize = 512;
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Files {
    /// Each file, and until when it is kept.
    kept: HashMap<RawFd, (Arc<File>, Instant)>,
    /// Their time is up, but a reply is still sending them. They would be open anyway, so they take
    /// no room. We hold on to them so that the last `close` is ours, and not a loop's.
    in_use: HashMap<RawFd, Arc<File>>,
}

/// Open files, and a thread that closes each when its time is up.
pub struct KeptOpen {
    files: Mutex<Files>,
    is_not_empty: Condvar,
    /// How many have left `files`, and are still to be closed.
    closing: AtomicUsize,
    capacity: usize,
    /// With this many connections, nothing is kept.
    crowd: u64,
}

impl KeptOpen {
    /// Uses a quarter of the process's descriptors at most, and none while clients have half.
    pub fn start() -> io::Result<Arc<Self>> {
        let (descriptors, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
        let kept = Arc::new(Self {
            files: Mutex::default(),
            is_not_empty: Condvar::new(),
            closing: AtomicUsize::new(0),
            capacity: MAX_FILES.min(descriptors / 4) as usize,
            crowd: descriptors / 2,
        });
        let closer = Arc::clone(&kept);
        observe::background("closer", move || closer.close_for_ever())?;
        Ok(kept)
    }

    /// Keeps `file` open until then, if it is kept already or there is room. If the cache
    /// `has_copy` of it, it is seldom read, and gets none of the reserved room.
    pub fn offer(&self, file: &Arc<File>, has_copy: bool, until: Instant) {
        let mut files = self.files.lock().unwrap();
        if let Some((_, kept_until)) = files.kept.get_mut(&file.as_raw_fd()) {
            *kept_until = until;
        } else if self.has_room(files.kept.len(), has_copy) {
            files.kept.insert(file.as_raw_fd(), (Arc::clone(file), until));
            if files.kept.len() == 1 {
                self.is_not_empty.notify_one();
            }
        }
    }

    /// If there is room, has our thread close `file` once nobody else needs it.
    pub fn close_later(&self, file: &Arc<File>) {
        self.offer(file, false, Instant::now());
    }

    /// Stops keeping `file`, which closes when the caller lets go of it.
    pub fn withdraw(&self, file: &Arc<File>) {
        self.files.lock().unwrap().kept.remove(&file.as_raw_fd());
    }

    /// Stops keeping any file, and returns once those that no reply is sending are closed.
    pub fn withdraw_all(&self) {
        self.close(self.files.lock().unwrap(), |_| true);
        while self.closing.load(SeqCst) > 0 {
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Whether any room that is left is reserved. With few descriptors, all of it is.
    pub fn is_short(&self) -> bool {
        !self.has_room(self.files.lock().unwrap().kept.len(), true)
    }

    fn has_room(&self, kept: usize, has_copy: bool) -> bool {
        let reserved = if has_copy { RESERVED_FOR_LARGE_FILES } else { 0 };
        kept + self.closing.load(SeqCst) + reserved < self.capacity && !self.is_crowded()
    }

    fn is_crowded(&self) -> bool {
        COUNTERS.connections_open.get() >= self.crowd
    }

    fn close_for_ever(&self) {
        loop {
            thread::sleep(CHECK_INTERVAL);
            let files = self.files.lock().unwrap();
            let files = self
                .is_not_empty
                .wait_while(files, |it| it.kept.is_empty() && it.in_use.is_empty())
                .unwrap();
            let (now, is_crowded) = (Instant::now(), self.is_crowded());
            self.close(files, |until| is_crowded || until <= now);
        }
    }

    /// Closing a deleted file can wait for the disk, so `files` is unlocked first.
    fn close(&self, mut files: MutexGuard<Files>, is_due: impl Fn(Instant) -> bool) {
        let Files { kept, in_use } = &mut *files;
        let due = kept.extract_if(|_, (_, until)| is_due(*until));
        in_use.extend(due.map(|(descriptor, (file, _))| (descriptor, file)));
        let unused: Vec<_> = in_use.extract_if(|_, file| Arc::strong_count(file) == 1).collect();
        self.closing.fetch_add(unused.len(), SeqCst);
        drop(files);
        for file in unused {
            drop(file);
            self.closing.fetch_sub(1, SeqCst);
        }
    }
}
