//! The contents of small files. A hit costs one `statx` in place of six calls, and is never stale.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use bytes::Bytes;

/// Only small files are offered, so this bounds the memory too.
const MAX_FILES: usize = 2048;
/// A newer file is not kept: file times are coarse, and a second change might leave no trace.
const MIN_AGE_SECS: i64 = 2;

thread_local! {
    /// One for each loop, so no loop waits for another.
    static FILES: RefCell<HashMap<OsString, (Version, Bytes)>> = RefCell::default();
}

/// Changes when a file is written or replaced. A program can set mtime back, but not ctime.
type Version = (u64, u64, i64, i64);

fn version(file: &Metadata) -> Version {
    (file.dev(), file.ino(), file.ctime(), file.ctime_nsec())
}

pub fn get(root: &Path, name: &Path) -> Option<Bytes> {
    FILES.with_borrow(|files| {
        let (cached, content) = files.get(name.as_os_str())?;
        let stat = |name| fs::symlink_metadata(root.join(name)).ok();
        // A folder on the way may have become a link, which only opening would refuse.
        let mut folders = name.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        let is_current = version(&stat(name)?) == *cached
            && folders.all(|folder| stat(folder).is_some_and(|folder| folder.is_dir()));
        is_current.then(|| content.clone())
    })
}

/// `metadata` must have been read before `content`, so that a change between the two shows later.
pub fn insert(name: &Path, metadata: &Metadata, content: &[u8]) {
    if UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64 - metadata.ctime() < MIN_AGE_SECS {
        return;
    }
    FILES.with_borrow_mut(|files| {
        if files.len() == MAX_FILES {
            files.clear();
        }
        files.insert(name.into(), (version(metadata), Bytes::copy_from_slice(content)));
    });
}
