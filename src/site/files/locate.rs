//! Finding a file without opening it, and never one outside a folder, however the path is spelled.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::fcntl::{self, OFlag, OpenHow, ResolveFlag};

use crate::page_cache::DiskWait;

/// Fail with EAGAIN if walking the path would need the disk.
const RESOLVE_CACHED: ResolveFlag = ResolveFlag::from_bits_retain(nix::libc::RESOLVE_CACHED);

// ANCHOR: open
/// The kernel checks while it walks the path, so no rename can race with the check.
pub fn locate_beneath(root: &File, name: &Path, wait: DiskWait) -> io::Result<File> {
    if is_hidden(name) {
        return Err(ErrorKind::NotFound.into());
    }
    let name = if name.as_os_str().is_empty() { Path::new(".") } else { name };
    locate(root, name, ResolveFlag::RESOLVE_BENEATH | ResolveFlag::RESOLVE_NO_SYMLINKS, wait)
}

/// With `O_PATH`, the descriptor only points at the file. Nothing is opened for reading yet.
pub fn locate(
    from: impl AsFd,
    path: &Path,
    rules: ResolveFlag,
    wait: DiskWait,
) -> io::Result<File> {
    let rules = if wait == DiskWait::Never { rules | RESOLVE_CACHED } else { rules };
    let how = OpenHow::new().flags(OFlag::O_PATH | OFlag::O_CLOEXEC).resolve(rules);
    Ok(fcntl::openat2(from, path, how)?.into())
}
// ANCHOR_END: open

/// Covers `..` as well as `.git` and `.env`. `.well-known` is public by convention.
fn is_hidden(name: &Path) -> bool {
    let mut parts = name.as_os_str().as_bytes().split(|&byte| byte == b'/');
    parts.any(|part| part.starts_with(b".") && part != b".well-known")
}
