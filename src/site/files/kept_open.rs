//! Keeping large files open for a moment, so that the next request need not open them again.
//!
//! Only a moment: an open file takes a descriptor from the clients, and a deleted one keeps its
//! space on the disk until it is closed.

use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::sys::resource::{Resource, getrlimit};

use crate::observe::{self, COUNTERS};

const MAX_FILES: u64 = 8192;
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A queue of open files, and a thread that closes them in order.
pub struct KeptOpen {
    files: SyncSender<(Arc<File>, Instant)>,
    /// With this many connections, nothing is kept.
    crowd: u64,
}

impl KeptOpen {
    /// Uses a quarter of the process's descriptors at most, and none while clients have half.
    pub fn start() -> io::Result<Self> {
        let (descriptors, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
        let (files, queue) = mpsc::sync_channel(MAX_FILES.min(descriptors / 4) as usize);
        let crowd = descriptors / 2;
        observe::background("closer", move || {
            for (_file, until) in queue {
                while Instant::now() < until && COUNTERS.connections_open.get() < crowd {
                    thread::sleep(CHECK_INTERVAL);
                }
            }
        })?;
        Ok(Self { files, crowd })
    }

    /// Keeps `file` open until then, if there is room.
    pub fn offer(&self, file: &Arc<File>, until: Instant) {
        if COUNTERS.connections_open.get() < self.crowd {
            let _ = self.files.try_send((Arc::clone(file), until));
        }
    }
}
