//! One file in the cache, and what has been seen of it.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use super::describe::{Description, MAX_AGE};
use super::root::Root;
use crate::http::{Body, FileRange};
use crate::page_cache::DiskWait;

/// File times are coarse, by whole seconds on some file systems. A second change within one
/// tick would leave no trace, so a file is cached only once its last tick is over.
const SETTLING_TIME: Duration = Duration::from_secs(2);
const SLOW_TO_CLOSE: u64 = 1024 * 1024;

// ANCHOR: identity
/// Changes when a file is written or replaced. A program can set mtime back, but not ctime.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity {
    device: u64,
    inode: u64,
    size: u64,
    changed: (i64, i64),
}
// ANCHOR_END: identity

impl Identity {
    /// The identity that `stat` reported.
    pub fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
            size: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }

    /// The ctime.
    pub fn changed_at(&self) -> SystemTime {
        let (seconds, nanoseconds) = self.changed;
        UNIX_EPOCH + Duration::new(seconds.clamp(0, u32::MAX.into()) as u64, nanoseconds as u32)
    }

    /// Whether any change after `moment` is sure to show in the ctime.
    pub fn had_settled_by(&self, moment: Instant) -> bool {
        self.changed_at() + SETTLING_TIME + moment.elapsed() < SystemTime::now()
    }
}

/// A file as it was when it was opened.
pub struct Entry {
    /// Its path from the root.
    pub name: PathBuf,
    /// Which file it is.
    pub identity: Identity,
    /// Its tag, date and type.
    pub description: Description,
    /// Its content, unless that is sent from the descriptor.
    pub copy: Option<Bytes>,
    /// Open while some reply is sending it, or the cache is keeping it open.
    pub file: Weak<File>,
    /// The watcher's generation in which the file was watched, and then found unchanged.
    pub watched_in: AtomicU64,
    /// The generation in which watching it was last tried.
    pub tried_in: AtomicU64,
    /// Everything here was read after this moment.
    pub opened_at: Instant,
}

impl Entry {
    /// `metadata` and `content` must both have been read after `opened_at`, in that order.
    pub fn new(
        name: PathBuf,
        (file, metadata): (&Arc<File>, &Metadata),
        opened_at: Instant,
        description: Description,
        content: &Body,
    ) -> Self {
        Self {
            name,
            identity: Identity::of(metadata),
            description,
            copy: if let Body::Bytes(bytes) = content { Some(bytes.clone()) } else { None },
            file: Arc::downgrade(file),
            watched_in: AtomicU64::new(0),
            tried_in: AtomicU64::new(0),
            opened_at,
        }
    }

    /// Whether closing it would take long, if it had been deleted: the disk's blocks are freed then.
    pub fn is_slow_to_close(&self) -> bool {
        self.identity.size >= SLOW_TO_CLOSE
    }

    /// When the file must be read again.
    pub fn expires(&self) -> Instant {
        self.opened_at + MAX_AGE
    }

    /// `None` if the entry had expired by `moment`, or it has no copy and its file is closed.
    pub fn content_at(&self, moment: Instant) -> Option<Body> {
        Some(match &self.copy {
            _ if moment >= self.expires() => return None,
            Some(bytes) => Body::Bytes(bytes.clone()),
            None => {
                Body::File(FileRange { file: self.file.upgrade()?, range: 0..self.identity.size })
            }
        })
    }

    /// Whether it has content to give, or at least a descriptor to read it from.
    pub fn is_usable_at(&self, moment: Instant) -> bool {
        (self.copy.is_some() && moment < self.expires()) || self.file.strong_count() > 0
    }

    /// The file, if it is still open and has not changed. Reading it again then takes no `open`,
    /// which is by far the dearest part.
    pub fn open_file(&self, root: &Root, wait: DiskWait) -> Option<(Arc<File>, Metadata)> {
        // A file that cannot be watched may be on NFS, where only `open` asks the other machine.
        let file = self.file.upgrade().filter(|_| self.watched_in.load(Relaxed) != 0)?;
        // By name, so that a move which the watcher missed cannot go unseen for long. The watcher
        // has vouched for the folders on the way, so they are spared the checks of `is_in_place`.
        let metadata = match wait {
            DiskWait::Allowed => fs::symlink_metadata(root.join(&self.name)),
            DiskWait::Never => root.stat(&self.name, wait),
        };
        Some((file, metadata.ok().filter(|it| Identity::of(it) == self.identity)?))
    }

    /// Whether its name still leads to it, and it has not changed. A link anywhere on the way
    /// counts as a change: only opening checks where a link leads.
    pub fn is_in_place(&self, root: &Root, wait: DiskWait) -> bool {
        root.stat(&self.name, wait).is_ok_and(|file| Identity::of(&file) == self.identity)
    }
}
