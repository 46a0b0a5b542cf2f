//! Two buffers, described as `sendmsg` wants them.

use std::mem;

use bytes::Bytes;
use nix::libc::{iovec, msghdr};

/// `header` points at `parts`, and those at `_bytes`. Moving this out of its box would leave
/// `header` pointing at the old place.
pub struct Message {
    header: msghdr,
    parts: [iovec; 2],
    _bytes: [Bytes; 2],
}

impl Message {
    pub fn of(bytes: [Bytes; 2]) -> Box<Self> {
        let parts =
            bytes.each_ref().map(|it| iovec { iov_base: it.as_ptr() as _, iov_len: it.len() });
        // SAFETY: a `msghdr` is only pointers and integers, and zero means "none" for each.
        let mut message = Box::new(Self { header: unsafe { mem::zeroed() }, parts, _bytes: bytes });
        message.header.msg_iov = message.parts.as_mut_ptr();
        message.header.msg_iovlen = 2;
        message
    }

    /// Valid until this is dropped.
    pub fn header(&self) -> *const msghdr {
        &self.header
    }
}
