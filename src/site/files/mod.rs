//! Serving a folder.

mod cache;
mod describe;
mod entry;
mod kept_open;
mod kept_root;
mod locate;
mod private;
mod root;
mod watcher;

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use nix::errno::Errno;
use percent_encoding::percent_decode_str;

use super::not_found;
use crate::http::limits::MAX_CACHED_BODY;
use crate::http::{Body, FileRange, OwnedRequest, Reply, Request, Response, Status};
use crate::page_cache::{self, DiskWait};
use cache::Cache;
use describe::Describer;
use entry::{Entry, Identity};
use private::PrivateFiles;
use root::{Found, Root};

/// Up to this size, sending a copy from memory is cheaper than sendfile.
const SMALL_FILE: u64 = 16 * 1024;
/// Up to this size, it is cheaper than sendfile with the calls that sometimes have to come first.
const MEDIUM_FILE: u64 = MAX_CACHED_BODY as u64;

/// Answers requests with the files of one folder.
pub struct Files {
    root: Root,
    cache: Cache,
    describer: Describer,
    /// Whether the handler itself may wait for the disk.
    pub disk_wait: DiskWait,
}

impl Files {
    /// Fails unless `root` is a folder that can be read.
    pub fn under(root: &Path) -> anyhow::Result<Self> {
        Ok(Self {
            root: Root::new(root)?,
            cache: Cache::new(),
            describer: Describer::new(),
            disk_wait: DiskWait::Allowed,
        })
    }

    /// Lets the kernel report changes, and keeps files open. It starts a thread.
    pub fn watch(&mut self) -> io::Result<()> {
        self.root.keep_proc_open()?;
        self.cache.watch()
    }

    /// Never serves this SQLite file, nor those that SQLite keeps beside it.
    pub fn keep_private(&mut self, database: &Path) -> io::Result<()> {
        self.root.private = Some(PrivateFiles::around(database)?);
        Ok(())
    }

    // ANCHOR: respond
    /// The file that `request` names, or the reason why not.
    pub fn respond(self: &Arc<Self>, request: &Request) -> Reply {
        let cached = self.cache.get(request.path, request.received, &self.root, self.disk_wait);
        if let Some(entry) = &cached
            && let Some(content) = entry.content_at(request.received)
        {
            return entry.description.resource.respond(request, content).into();
        }
        match self.respond_from_disk(request, cached.as_deref(), self.disk_wait) {
            Err(error)
                if error.kind() == ErrorKind::WouldBlock && self.disk_wait == DiskWait::Never =>
            {
                let (files, request) = (Arc::clone(self), OwnedRequest::from(request));
                Reply::later(move || {
                    let response =
                        request.with(|it| files.respond_from_disk(it, None, DiskWait::Allowed));
                    response.unwrap_or_else(trouble)
                })
            }
            other => other.unwrap_or_else(trouble).into(),
        }
    }
    // ANCHOR_END: respond

    fn respond_from_disk(
        &self,
        request: &Request,
        expired: Option<&Entry>,
        wait: DiskWait,
    ) -> io::Result<Response> {
        let decoded = Cow::from(percent_decode_str(request.path));
        let slashes = decoded.iter().take_while(|&&byte| byte == b'/').count();
        let mut name = PathBuf::from(OsStr::from_bytes(&decoded[slashes..]));
        let wants_index = request.path.ends_with('/');
        if wants_index {
            name.push("index.html");
        }
        let opened_at = Instant::now();
        let (file, metadata) = match expired.and_then(|entry| entry.open_file(&self.root, wait)) {
            Some(open) => open,
            None => match self.open(&name, request.received, wait)? {
                Found::File(file, metadata) => (Arc::new(file), metadata),
                Found::Folder if wants_index => return Ok(not_found()),
                Found::Folder => return Ok(add_slash(request)),
            },
        };
        let earlier = self.cache.earlier(request.path, &metadata);
        let content = if self.is_worth_copying(&metadata, opened_at, earlier.as_deref()) {
            let bytes = read_whole(&file, metadata.len() as usize, wait)?;
            // Replies may still be sending the earlier copy, and two would take twice the memory.
            let same = earlier.as_ref().and_then(|it| it.copy.clone()).filter(|it| *it == bytes);
            Body::Bytes(same.unwrap_or_else(|| bytes.into()))
        } else {
            Body::File(FileRange { file: Arc::clone(&file), range: 0..metadata.len() })
        };
        let known = earlier.as_ref().map(|entry| &entry.description);
        let description =
            self.describer.describe(&name, &metadata, &content, opened_at, known, wait)?;
        let entry = Entry::new(name, (&file, &metadata), opened_at, description, &content);
        let response = entry.description.resource.respond(request, content);
        self.cache.offer(request.path, entry, earlier.as_deref());
        Ok(response)
    }

    fn open(&self, name: &Path, received: Instant, wait: DiskWait) -> io::Result<Found> {
        let kept = self.cache.root_folder(&self.root, received);
        let is_root = |kept: &Arc<File>| {
            let root = self.cache.root_folder(&self.root, Instant::now());
            root.is_some_and(|root| Arc::ptr_eq(kept, &root))
        };
        match self.root.open(kept.as_deref(), name, wait) {
            // The root may have been swapped just now, and the old one be half deleted.
            Err(error)
                if error.kind() == ErrorKind::NotFound && !kept.as_ref().is_some_and(is_root) => {}
            // A rush of clients can use up the descriptors before the cache has noticed it.
            Err(error) if error.raw_os_error() == Some(Errno::EMFILE as i32) => {
                // Closing a deleted file can wait for the disk.
                if wait == DiskWait::Never {
                    return Err(ErrorKind::WouldBlock.into());
                }
                drop(kept);
                self.cache.close_files();
            }
            other => return other,
        }
        self.root.open(None, name, wait)
    }

    /// Before a `sendfile`, we may have to open the file again, or ask whether it is cold.
    fn is_worth_copying(&self, file: &Metadata, now: Instant, earlier: Option<&Entry>) -> bool {
        if file.len() <= SMALL_FILE || earlier.is_some_and(|entry| entry.copy.is_some()) {
            return true;
        }
        file.len() <= MEDIUM_FILE
            && (self.disk_wait == DiskWait::Never || self.cache.is_short_of_descriptors())
            && Identity::of(file).had_settled_by(now)
            && self.cache.has_spare_memory(now)
    }
}

fn read_whole(file: &File, size: usize, wait: DiskWait) -> io::Result<Vec<u8>> {
    let (mut content, mut length) = (vec![0; size], 0);
    while length < content.len()
        && let count @ 1.. = page_cache::read_at(file, &mut content[length..], length as u64, wait)?
    {
        length += count;
    }
    content.truncate(length);
    Ok(content)
}

/// Without its slash, a folder's relative links would resolve against its parent.
fn add_slash(request: &Request) -> Response {
    // A browser takes `//name` and `/\name` for another host.
    let path = request.path.trim_start_matches('/').replace('\\', "%5C");
    let mark = if request.query.is_empty() { "" } else { "?" };
    let location = format_args!("/{path}/{mark}{}", request.query);
    Response::new(Status::MovedPermanently).with_field("Location", location)
}

/// 404 says that a file does not exist, and clients act on that. So it is not the last resort.
fn trouble(error: io::Error) -> Response {
    use ErrorKind::*;
    match (error.kind(), error.raw_os_error().map(Errno::from_raw)) {
        (NotFound | NotADirectory | InvalidFilename | InvalidInput | CrossesDevices, _)
        | (_, Some(Errno::ELOOP | Errno::EILSEQ)) => not_found(),
        (PermissionDenied, _) => {
            Response::error(Status::Forbidden, "The server may not read this.")
        }
        (WouldBlock | Interrupted | ResourceBusy, _) => {
            Response::error(Status::ServiceUnavailable, "Another program is holding this file.")
        }
        (_, Some(Errno::EMFILE | Errno::ENFILE | Errno::ENOMEM)) => {
            Response::error(Status::ServiceUnavailable, "The server cannot open more files now.")
        }
        _ => Response::error(
            Status::InternalServerError,
            format_args!("Cannot read the file: {error}."),
        ),
    }
}
