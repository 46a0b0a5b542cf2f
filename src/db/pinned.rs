//! Telling whether a path still leads to the file that it once did.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;

/// A file or folder that is held, so that its inode number cannot pass to another.
pub struct PinnedFile {
    /// Opened with `O_PATH`. Closing any other kind of descriptor would drop SQLite's locks.
    handle: File,
    path: PathBuf,
    device_and_inode: (u64, u64),
}

impl PinnedFile {
    /// Pins what is at `path` now.
    pub fn at(path: &Path) -> io::Result<Self> {
        let handle = File::options().read(true).custom_flags(OFlag::O_PATH.bits()).open(path)?;
        let file = handle.metadata()?;
        Ok(Self { handle, path: path.to_owned(), device_and_inode: (file.dev(), file.ino()) })
    }

    /// Where it was when it was pinned.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether `file` describes this very file.
    pub fn is(&self, file: &Metadata) -> bool {
        (file.dev(), file.ino()) == self.device_and_inode
    }

    /// False once it has been deleted, moved or replaced.
    pub fn is_in_place(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| self.is(&file))
    }
}

impl AsFd for PinnedFile {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle.as_fd()
    }
}
