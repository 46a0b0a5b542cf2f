//! The listening socket.

use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};

use crate::http::Rules;

/// How much of a reply the kernel holds unsent for one client. Left alone it takes megabytes.
const UNSENT_IN_KERNEL: u32 = 256 * 1024;
/// How long to wait for a port that is taken. The io_uring of a server that has been killed
/// outlives the process by a moment, and holds its listener.
const BIND_TIMEOUT: Duration = Duration::from_secs(1);
const ANNOUNCE_TIMEOUT_MILLIS: u16 = 500;

/// A listening socket, and the rules for the connections that come from it.
pub struct Listener {
    socket: Socket,
    address: SocketAddr,
    rules: Arc<Rules>,
}

impl Listener {
    /// Connections that may wait to be accepted. `TcpListener::bind` would allow only 128.
    pub const BACKLOG: i32 = 4096;

    /// A non-blocking listener. An error says what to do about it.
    pub fn bind(address: SocketAddr, rules: Arc<Rules>) -> anyhow::Result<Self> {
        // Most systems start a process at 1,024 descriptors, and let it ask for far more.
        let (_, ceiling) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, ceiling, ceiling)?;
        let deadline = Instant::now() + BIND_TIMEOUT;
        loop {
            let error = match Self::listen(address, Arc::clone(&rules), false) {
                Ok(listener) => return Ok(listener),
                Err(error) => error,
            };
            let remedy = match error.kind() {
                ErrorKind::AddrInUse if Instant::now() < deadline => {
                    thread::sleep(BIND_TIMEOUT / 100);
                    continue;
                }
                ErrorKind::AddrInUse => {
                    "Stop the program that has it, or choose another with --port"
                }
                ErrorKind::PermissionDenied => "Choose a --port above 1023",
                _ => "Give --host an address of this machine",
            };
            return Err(anyhow!("cannot listen on {address}: {error}. {remedy}."));
        }
    }

    fn listen(address: SocketAddr, rules: Arc<Rules>, share_port: bool) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
        // A restart need not wait for the last run's connections to leave TIME_WAIT.
        socket.set_reuse_address(true)?;
        socket.set_reuse_port(share_port)?;
        // Accepted sockets inherit these two. The first turns off Nagle's algorithm, under which
        // a reply in two writes can stall for 40 ms while each end waits for the other.
        socket.set_tcp_nodelay(true)?;
        socket.set_tcp_notsent_lowat(UNSENT_IN_KERNEL)?;
        socket.bind(&address.into())?;
        socket.listen(Self::BACKLOG)?;
        let address = socket.local_addr()?.as_socket().expect("a TCP socket has an IP address");
        Ok(Self { socket, address, rules })
    }

    // ANCHOR: sibling
    /// Another listener on the same port; the kernel deals new connections out among them.
    /// The first was bound without SO_REUSEPORT, so a second server still fails to start.
    pub fn sibling(&self) -> io::Result<Self> {
        self.socket.set_reuse_port(true)?;
        Self::listen(self.address, Arc::clone(&self.rules), true)
    }
    // ANCHOR_END: sibling

    /// Makes accepting wait for a client.
    pub fn set_blocking(&self) -> io::Result<()> {
        self.socket.set_nonblocking(false)
    }

    /// With the port that the kernel chose, if it was asked for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What the conversations of its clients share.
    pub fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }
}

/// Tells the user where to go. Scripts rely on this being the first line of the output.
/// If that is a pipe which stays full, the server starts without saying so.
pub fn announce(address: SocketAddr) {
    let mut output = io::stdout();
    let room = PollFd::new(output.as_fd(), PollFlags::POLLOUT);
    if poll(&mut [room], ANNOUNCE_TIMEOUT_MILLIS) != Ok(0) {
        let _ = writeln!(output, "Listening on http://{address}");
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
