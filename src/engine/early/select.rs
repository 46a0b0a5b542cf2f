//! One thread and `select`. Every call describes every socket afresh, as bits in a set that has
//! room for descriptors 0 to 1,023 and no others.

use std::os::fd::{AsFd, AsRawFd};
use std::time::Instant;

use nix::errno::Errno;
use nix::sys::select::{FD_SETSIZE, FdSet, select};
use nix::sys::time::{TimeVal, TimeValLike};

use super::ready::{close_finished, serve};
use crate::http::{Handler, Response, Status};
use crate::net::{Acceptor, Connection, Listener, TICK, announce};
use crate::observe::COUNTERS;

// ANCHOR: run
/// Serves until the process is ended.
pub fn run(listener: Listener, handler: impl Handler) -> anyhow::Result<()> {
    announce(listener.address());
    let (mut acceptor, mut connections) = (Acceptor::new(listener), Vec::<Connection>::new());
    loop {
        let (mut readable, mut writable) = (FdSet::new(), FdSet::new());
        let listener = acceptor.listener_unless_paused().map(AsFd::as_fd);
        listener.into_iter().for_each(|listener| readable.insert(listener));
        for connection in &connections {
            let set = if connection.wants_to_read() { &mut readable } else { &mut writable };
            set.insert(connection.socket.as_fd());
        }
        // The kernel overwrites the sets with its answer, so they cannot be used twice.
        let mut timeout = TimeVal::milliseconds(TICK.as_millis() as i64);
        match select(None, &mut readable, &mut writable, None, &mut timeout) {
            Err(Errno::EINTR) => continue,
            other => other?,
        };
        let is_ready = |socket| readable.contains(socket) || writable.contains(socket);
        let ready: Vec<bool> = connections.iter().map(|it| is_ready(it.socket.as_fd())).collect();
        let has_new_clients = listener.is_some_and(is_ready);

        for (connection, _) in connections.iter_mut().zip(ready).filter(|(_, ready)| *ready) {
            serve(connection, &handler);
        }
        close_finished(&mut connections);
        if has_new_clients {
            connections.extend(acceptor.accept_all().into_iter().filter_map(refuse_past_the_limit));
        }
    }
}
// ANCHOR_END: run

// ANCHOR: limit
/// In C, a descriptor past the end of the set overwrites whatever lies next in memory.
fn refuse_past_the_limit(mut connection: Connection) -> Option<Connection> {
    if (connection.socket.as_fd().as_raw_fd() as usize) < FD_SETSIZE {
        return Some(connection);
    }
    COUNTERS.refusals.add(1);
    let reason = "select cannot watch more than 1,024 descriptors. Try --model poll or epoll.";
    let response = Response::error(Status::ServiceUnavailable, reason);
    connection.conversation.refuse(response, Instant::now());
    connection.write();
    None
}
// ANCHOR_END: limit
