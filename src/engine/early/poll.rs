//! One thread and `poll`. A list replaces select's set, so the limit is gone, but every call
//! still hands the kernel every socket.

use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};

use super::ready::{close_finished, serve};
use crate::http::Handler;
use crate::net::{Acceptor, Connection, Listener, announce};

// ANCHOR: run
/// Serves until the process is ended.
pub fn run(listener: Listener, handler: impl Handler) -> anyhow::Result<()> {
    announce(listener.address());
    let (mut acceptor, mut connections) = (Acceptor::new(listener), Vec::new());
    loop {
        let timeout = acceptor.timeout(connections.is_empty());
        let mut list: Vec<PollFd> = connections.iter().map(entry).collect();
        if let Some(listener) = acceptor.listener_unless_paused() {
            list.push(PollFd::new(listener.as_fd(), PollFlags::POLLIN));
        }
        match poll(&mut list, timeout) {
            Err(Errno::EINTR) => continue,
            other => other?,
        };
        // The kernel walked the whole list, and now so must we.
        let ready: Vec<bool> = list.iter().map(|entry| entry.any() != Some(false)).collect();
        let has_new_clients = ready.get(connections.len()) == Some(&true);

        for (connection, _) in connections.iter_mut().zip(ready).filter(|(_, ready)| *ready) {
            serve(connection, &handler);
        }
        close_finished(&mut connections);
        if has_new_clients {
            connections.extend(acceptor.accept_all());
        }
    }
}

fn entry(connection: &Connection) -> PollFd<'_> {
    let flags = if connection.wants_to_read() { PollFlags::POLLIN } else { PollFlags::POLLOUT };
    PollFd::new(connection.socket.as_fd(), flags)
}
// ANCHOR_END: run
