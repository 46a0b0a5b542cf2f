//! Opening a file under the root, and never one outside it, however the path is spelled.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path, PathBuf};

use anyhow::Context;
use nix::errno::Errno;
use nix::fcntl::{self, AT_FDCWD, OFlag, OpenHow, ResolveFlag};

use super::private::PrivateFiles;
use crate::page_cache::DiskWait;

const DESCRIPTORS: &str = "/proc/self/fd";
/// Fail with EAGAIN if walking the path would need the disk.
const RESOLVE_CACHED: ResolveFlag = ResolveFlag::from_bits_retain(nix::libc::RESOLVE_CACHED);

/// The folder that is served.
pub struct Root {
    /// A path and not an open folder, so that a root that is replaced whole is seen at once.
    path: PathBuf,
    /// What must not be served, although it may lie here.
    pub private: Option<PrivateFiles>,
}

/// What a name stands for.
pub enum Found {
    /// A regular file, open for reading.
    File(File, Metadata),
    /// A folder, which is never listed.
    Folder,
}

impl Root {
    /// Fails unless `path` is a folder that can be served.
    pub fn new(path: &Path) -> anyhow::Result<Self> {
        let failure =
            || format!("cannot serve {} (--root takes a folder that you can read)", path.display());
        fs::read_dir(path).with_context(failure)?;
        fs::metadata(DESCRIPTORS).context("--root needs /proc to be mounted")?;
        Ok(Self { path: path::absolute(path)?, private: None })
    }

    /// The absolute path of `name`, which nothing has checked.
    pub fn join(&self, name: &Path) -> PathBuf {
        self.path.join(name)
    }

    /// Describes `name` without opening it, and follows no link under the root.
    pub fn stat(&self, name: &Path, wait: DiskWait) -> io::Result<Metadata> {
        if wait == DiskWait::Never {
            // `stat` has no form that never waits.
            return self.locate(name, wait)?.metadata();
        }
        let path = self.join(name);
        let file = fs::symlink_metadata(&path)?;
        for folder in path.ancestors().take(name.components().count()).skip(1) {
            if !fs::symlink_metadata(folder)?.is_dir() {
                return Err(Errno::ELOOP.into());
            }
        }
        Ok(file)
    }

    /// Follows a symbolic link only if where it leads could have been asked for directly.
    pub fn open(&self, name: &Path, wait: DiskWait) -> io::Result<Found> {
        match self.open_without_links(name, wait) {
            Err(error) if error.raw_os_error() == Some(Errno::ELOOP as i32) => {
                if wait == DiskWait::Never {
                    return Err(ErrorKind::WouldBlock.into());
                }
                let destination = self.join(name).canonicalize()?;
                let inside = destination.strip_prefix(self.path.canonicalize()?);
                self.open_without_links(inside.map_err(|_| ErrorKind::NotFound)?, wait)
            }
            other => other,
        }
    }

    /// Judges first and opens afterwards, because opening is not harmless. It wakes whoever waits
    /// to write to a named pipe, and closing the database's file would drop SQLite's locks.
    fn open_without_links(&self, name: &Path, wait: DiskWait) -> io::Result<Found> {
        let located = self.locate(name, wait)?;
        let metadata = located.metadata()?;
        if metadata.is_dir() {
            return Ok(Found::Folder);
        } else if !metadata.is_file() || self.is_private(name, &metadata) {
            return Err(ErrorKind::NotFound.into());
        }
        // Without O_NONBLOCK, a lease on the file would make this wait for its holder.
        let flags = OFlag::O_NONBLOCK.bits();
        let file = File::options().read(true).custom_flags(flags).open(path_through_proc(&located));
        Ok(Found::File(file?, metadata))
    }

    // ANCHOR: open
    /// With `O_PATH`, the descriptor only points at the file. Nothing is opened for reading yet.
    fn locate(&self, name: &Path, wait: DiskWait) -> io::Result<File> {
        if is_hidden(name) {
            return Err(ErrorKind::NotFound.into());
        }
        let how = OpenHow::new().flags(OFlag::O_PATH | OFlag::O_CLOEXEC);
        let cached = if wait == DiskWait::Never { RESOLVE_CACHED } else { ResolveFlag::empty() };
        let root = fcntl::openat2(AT_FDCWD, &self.path, how.resolve(cached))?;
        // The kernel checks while it walks the path, so no rename can race with the check.
        let how =
            how.resolve(cached | ResolveFlag::RESOLVE_BENEATH | ResolveFlag::RESOLVE_NO_SYMLINKS);
        let name = if name.as_os_str().is_empty() { Path::new(".") } else { name };
        Ok(fcntl::openat2(root, name, how)?.into())
    }
    // ANCHOR_END: open

    /// In doubt, it is.
    fn is_private(&self, name: &Path, file: &Metadata) -> bool {
        self.private.as_ref().is_some_and(|private| {
            private
                .contains(name, file, |folder| self.locate(folder, DiskWait::Allowed))
                .unwrap_or(true)
        })
    }
}

/// Leads to the very file that `descriptor` points at, whatever has become of its name.
pub fn path_through_proc(descriptor: &impl AsFd) -> PathBuf {
    format!("{DESCRIPTORS}/{}", descriptor.as_fd().as_raw_fd()).into()
}

/// Covers `..` as well as `.git` and `.env`. `.well-known` is public by convention.
fn is_hidden(name: &Path) -> bool {
    let mut parts = name.as_os_str().as_bytes().split(|&byte| byte == b'/');
    parts.any(|part| part.starts_with(b".") && part != b".well-known")
}
