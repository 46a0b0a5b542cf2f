//! Working out a file's tag, date and type, and for how long they can be trusted.
//!
//! `stat` misses one kind of change. A write through `mmap` moves the file's times only if its
//! page was clean, and the page then stays dirty until the kernel has written it to the disk.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use nix::sys::statfs::{TMPFS_MAGIC, fstatfs};
use quick_cache::UnitWeighter;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use super::entry::Identity;
use crate::http::Body;
use crate::page_cache::{DiskWait, read_at};
use crate::site::media_type::{DECLARATION_BYTES, content_type};
use crate::site::resource::{Modified, Resource, Version, version_of};

/// How long what was read from a file is believed, if it could have changed unseen.
pub const MAX_AGE: Duration = Duration::from_secs(1);
/// By default Linux writes a dirty page back within 35 seconds.
const WRITEBACK_TIME: Duration = Duration::from_secs(60);
/// Up to this size, a file's tag is a hash of its content.
const HASHED_FILE: u64 = 1024 * 1024;
const REMEMBERED_FILES: u64 = 64 * 1024;

/// A [`Resource`], and until when it holds for a file whose [`Identity`] stays the same.
#[derive(Clone)]
pub struct Description {
    /// What to answer with.
    pub resource: Arc<Resource>,
    expires: Option<Instant>,
}

impl Description {
    /// Whether the file must be read again for a request that came at `moment`.
    fn has_expired(&self, moment: Instant) -> bool {
        self.expires.is_some_and(|expires| moment >= expires)
    }
}

/// Makes descriptions.
pub struct Describer {
    /// For a name and a date, the last version that was seen under them. Each takes about 400
    /// bytes, so many more files are remembered here than the cache has room for.
    resources: quick_cache::sync::Cache<u64, Arc<Resource>>,
    /// Held while one is replaced, or two threads could each miss the other's version.
    replacing: Mutex<()>,
}

impl Describer {
    /// One that has seen no file yet.
    pub fn new() -> Self {
        Self {
            replacing: Mutex::default(),
            resources: quick_cache::sync::Cache::with_weighter(
                1024,
                REMEMBERED_FILES,
                UnitWeighter,
            ),
        }
    }

    /// `earlier` is the last description of a file with this identity, if there was one.
    pub fn describe(
        &self,
        name: &Path,
        metadata: &Metadata,
        content: &Body,
        opened_at: Instant,
        earlier: Option<&Description>,
        wait: DiskWait,
    ) -> io::Result<Description> {
        let mut buffer = [0; DECLARATION_BYTES];
        let (version, start, may_change_unseen) = match (content, earlier) {
            // These bytes are served from our own copy, so nothing is assumed about the kernel.
            (Body::Bytes(bytes), _) => (Version::Exact(xxh3_64(bytes)), &bytes[..], true),
            (_, Some(earlier)) if !earlier.has_expired(opened_at) => return Ok(earlier.clone()),
            (Body::File(whole), _) => {
                let may_change_unseen = may_have_dirty_pages(&whole.file, metadata)?;
                let version = match (metadata.len() <= HASHED_FILE, may_change_unseen) {
                    (true, _) => Version::Exact(hash(&whole.file, metadata.len(), wait)?),
                    (false, false) => Version::Exact(version_of(Identity::of(metadata))),
                    (false, true) => Version::Provisional(version_of(Identity::of(metadata))),
                };
                let length = read_at(&whole.file, &mut buffer, 0, wait)?;
                (version, &buffer[..length], may_change_unseen)
            }
        };
        let resource = self.resource(name, metadata.modified()?, version, start);
        Ok(Description { resource, expires: may_change_unseen.then(|| opened_at + MAX_AGE) })
    }

    /// The one that was made for this version before, or else a new one.
    fn resource(
        &self,
        name: &Path,
        time: SystemTime,
        version: Version,
        start: &[u8],
    ) -> Arc<Resource> {
        let mut modified = Modified::at(time);
        let key = xxh3_64_with_seed(name.as_os_str().as_bytes(), version_of(modified.date));
        if let Some(last) = self.resources.get(&key).filter(|it| it.stands_for(version, modified)) {
            return last;
        }
        let content_type = content_type(name, start);
        let _replacing = self.replacing.lock().unwrap();
        // A date has whole seconds, and a file can change without it.
        modified.is_ambiguous =
            self.resources.peek(&key).is_some_and(|last| !last.has_seen_only(version));
        let resource = Arc::new(Resource::new(&content_type, version, Some(modified)));
        self.resources.insert(key, Arc::clone(&resource));
        resource
    }
}

/// tmpfs has no disk to write to, so its pages stay dirty.
fn may_have_dirty_pages(file: &File, metadata: &Metadata) -> io::Result<bool> {
    Ok(Identity::of(metadata).changed_at() + WRITEBACK_TIME > SystemTime::now()
        || fstatfs(file)?.filesystem_type() == TMPFS_MAGIC)
}

fn hash(file: &File, length: u64, wait: DiskWait) -> io::Result<u64> {
    let (mut hasher, mut piece, mut offset) = (Xxh3Default::new(), [0; 16 * 1024], 0);
    while offset < length
        && let count @ 1.. = read_at(file, &mut piece, offset, wait)?
    {
        hasher.update(&piece[..count]);
        offset += count as u64;
    }
    Ok(hasher.digest())
}
