//! Reading a file only if that needs no disk. Epoll cannot help here: it refuses regular files,
//! and O_NONBLOCK means nothing to them.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use nix::errno::Errno;
use nix::libc::{RWF_NOWAIT, iovec, preadv2};
use nix::sys::statfs::{TMPFS_MAGIC, fstatfs};

/// Whether a call may sleep until the disk has answered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DiskWait {
    /// It takes as long as it takes.
    Allowed,
    /// It fails with `WouldBlock` instead.
    Never,
}

/// Reads once at `offset`, and perhaps less than there is room for.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64, wait: DiskWait) -> io::Result<usize> {
    if wait == DiskWait::Allowed {
        return file.read_at(buffer, offset);
    }
    let part = iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    // SAFETY: the one `iovec` describes `buffer`, which is ours to write until this returns.
    let count = unsafe { preadv2(file.as_raw_fd(), &part, 1, offset as _, RWF_NOWAIT) };
    match Errno::result(count) {
        Ok(count) => Ok(count as usize),
        // This file system cannot tell. Only tmpfs is known to have no disk.
        Err(Errno::EOPNOTSUPP) if fstatfs(file)?.filesystem_type() == TMPFS_MAGIC => {
            file.read_at(buffer, offset)
        }
        Err(Errno::EOPNOTSUPP) => Err(ErrorKind::WouldBlock.into()),
        Err(errno) => Err(errno.into()),
    }
}

// ANCHOR: cached_length
/// How much of the start of `range` the page cache holds, to judge by a byte in every 256 KiB.
/// The kernel reads and evicts pages in runs, so a hole between two of those is rare.
pub fn cached_length(file: &File, range: Range<u64>) -> u64 {
    let is_cached = |offset: &u64| read_at(file, &mut [0], *offset, DiskWait::Never).is_ok();
    let samples = range.clone().step_by(256 * 1024).chain([range.end - 1]);
    // The first sample alone vouches for only one byte.
    samples.take_while(is_cached).skip(1).last().map_or(0, |offset| offset + 1 - range.start)
}
// ANCHOR_END: cached_length
