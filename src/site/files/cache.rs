//! Files that need not be opened again, and are never stale.
//!
//! A request sent after a change must see it. So an entry answers a request only if the file
//! was found unchanged after that request arrived. One `stat` can vouch for many requests:
//! all those that had been read before it. For the changes that `stat` cannot see, entries expire.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use nix::fcntl::OFlag;
use quick_cache::Weighter;

use super::describe::Description;
use super::root::Root;
use crate::http::{Body, FileRange};

const CAPACITY_BYTES: u64 = 32 * 1024 * 1024;
/// What an entry costs beside its content and its path.
const OVERHEAD_BYTES: u64 = 640;
/// File times are coarse, by whole seconds on some file systems. A second change within one
/// tick would leave no trace, so a file is cached only once its last tick is over.
const SETTLING_TIME: Duration = Duration::from_secs(2);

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
}

/// One file in the cache.
pub struct Entry {
    /// Its tag, date and type.
    pub description: Description,
    content: Content,
    path: PathBuf,
    /// How many folders lie between the root and the file.
    depth: usize,
    identity: Identity,
    opened_at: Instant,
    /// The file was still unchanged this many nanoseconds after that.
    checked: AtomicU64,
    /// Likewise for when its bytes were last compared with ours, which puts off the expiry.
    renewed: AtomicU64,
}

enum Content {
    Small(Bytes),
    /// Open only while some reply is sending it. So downloads share a descriptor, and an idle
    /// server keeps neither descriptors nor the disk space of deleted files.
    Large(Weak<File>),
}

impl Entry {
    /// `file` and `content` must both have been read after `opened_at`, in that order.
    pub fn new(
        root: &Root,
        name: &Path,
        file: &Metadata,
        opened_at: Instant,
        description: Description,
        content: Body,
    ) -> Self {
        let content = match content {
            Body::Bytes(bytes) => Content::Small(bytes),
            Body::File(whole) => Content::Large(Arc::downgrade(&whole.file)),
        };
        let (path, depth) = (root.join(name), name.components().count() - 1);
        Self {
            description,
            content,
            path,
            depth,
            identity: Identity::of(file),
            opened_at,
            checked: AtomicU64::new(0),
            renewed: AtomicU64::new(0),
        }
    }

    /// `None` if the file has been closed.
    pub fn content(&self) -> Option<Body> {
        Some(match &self.content {
            Content::Small(bytes) => Body::Bytes(bytes.clone()),
            Content::Large(file) => {
                Body::File(FileRange { file: file.upgrade()?, range: 0..self.identity.size })
            }
        })
    }

    /// A link anywhere on the way counts as a change: only opening checks where a link leads.
    fn is_unchanged(&self) -> bool {
        let mut folders = self.path.ancestors().skip(1).take(self.depth);
        fs::symlink_metadata(&self.path).is_ok_and(|file| Identity::of(&file) == self.identity)
            && folders
                .all(|folder| fs::symlink_metadata(folder).is_ok_and(|folder| folder.is_dir()))
    }

    fn has_expired(&self, moment: Instant) -> bool {
        self.description.has_expired(moment - Duration::from_nanos(self.renewed.load(Relaxed)))
    }

    /// Compares a small file with our copy, which costs far less than making a new entry.
    /// `stat` comes first, so that what is opened is the file that the root let us serve.
    fn renew(&self) -> bool {
        let Content::Small(ours) = &self.content else { return false };
        let age = self.opened_at.elapsed().as_nanos() as u64;
        let (flags, mut theirs) = (OFlag::O_NONBLOCK | OFlag::O_NOFOLLOW, vec![0; ours.len()]);
        let open = || File::options().read(true).custom_flags(flags.bits()).open(&self.path);
        let is_same = self.is_unchanged()
            && open().and_then(|mut file| file.read_exact(&mut theirs)).is_ok()
            && theirs == *ours;
        if is_same {
            self.checked.store(age, Relaxed);
            self.renewed.store(age, Relaxed);
        }
        is_same
    }

    fn is_closed(&self) -> bool {
        matches!(&self.content, Content::Large(file) if file.strong_count() == 0)
    }

    fn had_settled_when_opened(&self) -> bool {
        self.identity.changed_at() + SETTLING_TIME + self.opened_at.elapsed() < SystemTime::now()
    }
}

/// Keyed by the request's path as it was sent, so that a hit decodes nothing.
pub struct Cache(quick_cache::sync::Cache<String, Arc<Entry>, ByMemory>);

impl Cache {
    /// An empty cache.
    pub fn new() -> Self {
        Self(quick_cache::sync::Cache::with_weighter(4096, CAPACITY_BYTES, ByMemory))
    }

    // ANCHOR: get
    /// The entry for `key`, if it is current for a request that had arrived by `received`.
    pub fn get(&self, key: &str, received: Instant) -> Option<Arc<Entry>> {
        let entry = self.0.get(key).filter(|entry| !entry.is_closed())?;
        if entry.has_expired(received) && !entry.renew() {
            return None;
        }
        let since_opening = |moment: Instant| (moment - entry.opened_at).as_nanos() as u64;
        if entry.checked.load(Relaxed) > since_opening(received) {
            return Some(entry);
        }
        // The clock first, then the file: the check is at least as recent as it claims to be.
        let now = Instant::now();
        if entry.is_unchanged() {
            entry.checked.store(since_opening(now), Relaxed);
            Some(entry)
        } else {
            self.0.remove(key);
            None
        }
    }
    // ANCHOR_END: get

    /// What was last known about the file, even if its entry has expired or been closed.
    pub fn earlier_description(&self, key: &str, file: &Metadata) -> Option<Description> {
        let entry = self.0.peek(key).filter(|entry| entry.identity == Identity::of(file))?;
        Some(entry.description.clone())
    }

    /// Keeps `entry`, unless its file has only just changed.
    pub fn offer(&self, key: &str, entry: Entry) {
        if entry.had_settled_when_opened() {
            self.0.insert(key.to_owned(), Arc::new(entry));
        }
    }
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<String, Arc<Entry>> for ByMemory {
    fn weight(&self, key: &String, entry: &Arc<Entry>) -> u64 {
        let content = if let Content::Small(bytes) = &entry.content { bytes.len() } else { 0 };
        OVERHEAD_BYTES + (key.len() + entry.path.as_os_str().len() + content) as u64
    }
}
