//! One request of a load, and what its reply must be.

use std::fs::File;
use std::sync::Arc;

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};

use super::Fault;

#[derive(Clone, Debug)]
pub struct Request {
    pub text: String,
    /// If it is known, a body of any other length is a failure.
    pub body_length: Option<u64>,
    /// A file to drop from the page cache each time, just before the request is sent.
    pub evicts: Option<Arc<File>>,
}

impl From<String> for Request {
    fn from(text: String) -> Self {
        Self { text, body_length: None, evicts: None }
    }
}

impl Request {
    pub(super) fn prepare(&self) {
        self.evicts.as_deref().into_iter().for_each(evict);
    }

    pub(super) fn check_length(&self, length: u64) -> Result<(), Fault> {
        match self.body_length {
            Some(wanted) if wanted != length => Err(Fault::WrongLength),
            _ => Ok(()),
        }
    }
}

/// This is only advice, and success does not mean that it was taken. To know, read the file.
pub fn evict(file: &File) {
    let _ = posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
}
