//! Recognising the database's own files, by whatever name they are asked for.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::fcntl::{AT_FDCWD, ResolveFlag};

use super::locate::{locate, locate_beneath};
use crate::db::PinnedFile;
use crate::page_cache::DiskWait;

/// A SQLite file, and the companions that come and go beside it.
pub struct PrivateFiles {
    database: PinnedFile,
    folder: PinnedFile,
    names: [OsString; 4],
}

impl PrivateFiles {
    /// `database` must be a canonical path.
    pub fn around(database: &Path) -> io::Result<Self> {
        let (folder, name) =
            database.parent().zip(database.file_name()).ok_or(ErrorKind::InvalidInput)?;
        let with_suffix = |suffix: &str| [name, suffix.as_ref()].into_iter().collect();
        Ok(Self {
            database: PinnedFile::at(database)?,
            folder: PinnedFile::at(folder)?,
            names: ["", "-wal", "-shm", "-journal"].map(with_suffix),
        })
    }

    /// Whether `file`, which was found at `name` under `root`, is one of them.
    pub fn contains(
        &self,
        root: &File,
        name: &Path,
        file: &Metadata,
        wait: DiskWait,
    ) -> io::Result<bool> {
        let Some((parent, name)) = name.parent().zip(name.file_name()) else { return Ok(true) };
        if self.database.is(file) {
            return Ok(true);
        }
        // A companion is known by its name and its folder. Comparing files would not do: by now
        // SQLite may have deleted the one that was found, and made another.
        if self.names.iter().any(|private| private.eq_ignore_ascii_case(name)) {
            let parent = locate_beneath(root, parent, wait)?.metadata()?;
            if self.folder.is(&parent) || is_at(AT_FDCWD, self.folder.path(), &parent, wait)? {
                return Ok(true);
            }
        }
        // Only a hard link, or a file system that folds letters, can give it another name.
        if file.nlink() != 1 || !name.as_bytes().is_ascii() {
            for private in &self.names {
                if is_at(&self.folder, private.as_ref(), file, wait)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

fn is_at(from: impl AsFd, path: &Path, file: &Metadata, wait: DiskWait) -> io::Result<bool> {
    match locate(from, path, ResolveFlag::empty(), wait).and_then(|found| found.metadata()) {
        Ok(found) => Ok((found.dev(), found.ino()) == (file.dev(), file.ino())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}
