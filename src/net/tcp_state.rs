//! Two questions about a connection that only the kernel can answer, and `nix` cannot ask.

use std::os::fd::AsRawFd;

use nix::libc;

use super::{Socket, TICK};

/// Values of `tcpi_state`.
const TCP_ESTABLISHED: u8 = 1;
const TCP_CLOSE_WAIT: u8 = 8;

impl Socket {
    /// Bytes that we have written and the client's kernel has not acknowledged: SIOCOUTQ.
    pub fn unacknowledged_bytes(&self) -> u32 {
        let mut bytes: libc::c_int = 0;
        // SAFETY: this request writes one `int`, and `bytes` is one. On failure it stays 0.
        unsafe { libc::ioctl(self.stream.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) };
        bytes as u32
    }

    /// Whether the client has reset the connection, or has closed it and been kept waiting.
    ///
    /// Closing looks just like a half close, after which a client still wants its reply. So one
    /// whose request is fresh gets the benefit of the doubt.
    pub fn has_hung_up(&self) -> bool {
        // SAFETY: it holds only integers, for which zero is a value.
        let mut info: libc::tcp_info = unsafe { std::mem::zeroed() };
        let mut size = size_of_val(&info) as libc::socklen_t;
        let (socket, place) = (self.stream.as_raw_fd(), (&raw mut info).cast());
        // SAFETY: the kernel writes at most `size` bytes, which is the size of `info`.
        if unsafe { libc::getsockopt(socket, libc::SOL_TCP, libc::TCP_INFO, place, &mut size) } < 0
        {
            return false;
        }
        match info.tcpi_state {
            TCP_ESTABLISHED => false,
            TCP_CLOSE_WAIT => u128::from(info.tcpi_last_data_recv) >= TICK.as_millis(),
            _ => true,
        }
    }
}
