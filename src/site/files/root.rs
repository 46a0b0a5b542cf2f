//! Opening a file under the root, once it is known to be one that may be served.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{self, Path, PathBuf};

use anyhow::Context;
use nix::errno::Errno;
use nix::fcntl::{self, AT_FDCWD, OFlag, ResolveFlag};
use nix::sys::stat::Mode;

use super::locate::{locate, locate_beneath};
use super::private::PrivateFiles;
use crate::page_cache::DiskWait;

const DESCRIPTORS: &str = "/proc/self/fd";

/// The folder that is served.
pub struct Root {
    /// A path and not an open folder, so that a root that is replaced whole is seen at once.
    path: PathBuf,
    /// `/proc/self/fd`. `None` in a server that forks: a child would see its parent's descriptors.
    descriptors: Option<File>,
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
        Ok(Self { path: path::absolute(path)?, descriptors: None, private: None })
    }

    /// Keeps `/proc/self/fd` open, which saves a walk for each file. There must be no `fork` later.
    pub fn keep_proc_open(&mut self) -> io::Result<()> {
        self.descriptors = Some(File::open(DESCRIPTORS)?);
        Ok(())
    }

    /// The absolute path of the root, with any links that it was given with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A descriptor that points at the folder which is the root now.
    pub fn folder(&self, wait: DiskWait) -> io::Result<File> {
        locate(AT_FDCWD, &self.path, ResolveFlag::empty(), wait)
    }

    /// The absolute path of `name`, which nothing has checked.
    pub fn join(&self, name: &Path) -> PathBuf {
        self.path.join(name)
    }

    /// Describes `name` without opening it, and follows no link under the root.
    pub fn stat(&self, name: &Path, wait: DiskWait) -> io::Result<Metadata> {
        if wait == DiskWait::Never {
            // `stat` has no form that never waits.
            return locate_beneath(&self.folder(wait)?, name, wait)?.metadata();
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
    /// `folder` is what [`Self::folder`] gave, if the caller knows that to be the root still.
    pub fn open(&self, folder: Option<&File>, name: &Path, wait: DiskWait) -> io::Result<Found> {
        let found = match folder {
            Some(folder) => self.open_without_links(folder, name, wait),
            None => self.open_without_links(&self.folder(wait)?, name, wait),
        };
        match found {
            Err(error) if error.raw_os_error() == Some(Errno::ELOOP as i32) => {
                if wait == DiskWait::Never {
                    return Err(ErrorKind::WouldBlock.into());
                }
                // The root's own links are followed once, since one may be swapped meanwhile.
                let root = self.path.canonicalize()?;
                let destination = root.join(name).canonicalize()?;
                let inside = destination.strip_prefix(&root).map_err(|_| ErrorKind::NotFound)?;
                let root = locate(AT_FDCWD, &root, ResolveFlag::empty(), wait)?;
                self.open_without_links(&root, inside, wait)
            }
            other => other,
        }
    }

    /// Judges first and opens afterwards, because opening is not harmless. It wakes whoever waits
    /// to write to a named pipe, and closing the database's file would drop SQLite's locks.
    fn open_without_links(&self, root: &File, name: &Path, wait: DiskWait) -> io::Result<Found> {
        let located = locate_beneath(root, name, wait)?;
        let metadata = located.metadata()?;
        let is_in = |private: &PrivateFiles| private.contains(root, name, &metadata, wait);
        if metadata.is_dir() {
            return Ok(Found::Folder);
        } else if !metadata.is_file() || self.private.as_ref().map_or(Ok(false), is_in)? {
            return Err(ErrorKind::NotFound.into());
        }
        let (folder, path) = match &self.descriptors {
            Some(descriptors) => (descriptors.as_fd(), located.as_raw_fd().to_string().into()),
            None => (AT_FDCWD, path_through_proc(&located)),
        };
        // Without O_NONBLOCK, a lease on the file would make this wait for its holder.
        let flags = OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        Ok(Found::File(fcntl::openat(folder, &path, flags, Mode::empty())?.into(), metadata))
    }
}

/// Leads to the very file that `descriptor` points at, whatever has become of its name.
fn path_through_proc(descriptor: &impl AsFd) -> PathBuf {
    format!("{DESCRIPTORS}/{}", descriptor.as_fd().as_raw_fd()).into()
}
