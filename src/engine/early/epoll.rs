//! One thread and epoll. The kernel remembers the sockets and returns only the ready ones, so
//! a turn costs the same however many are idle.

use std::time::Instant;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};

use super::ready::serve;
use crate::engine::MAX_EVENTS;
use crate::http::{Handler, Need};
use crate::net::{Acceptor, Connection, LISTENER, Listener, Table, Token, announce};

// ANCHOR: run
/// Serves until the process is ended.
pub fn run(listener: Listener, handler: impl Handler) -> anyhow::Result<()> {
    let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
    let on_connect = EpollEvent::new(EpollFlags::EPOLLIN, LISTENER);
    epoll.add(&listener, on_connect)?;
    announce(listener.address());

    let (mut acceptor, mut table) = (Acceptor::new(listener), Table::default());
    let mut events = [EpollEvent::empty(); MAX_EVENTS];
    loop {
        let ready = match epoll.wait(&mut events, acceptor.timeout(table.is_empty())) {
            Err(Errno::EINTR) => 0, // Ctrl-Z or a debugger, and no failure
            other => other?,
        };
        for event in &events[..ready] {
            match event.data() {
                LISTENER => {
                    acceptor.accept_all().into_iter().for_each(|new| add(new, &epoll, &mut table))
                }
                token => advance(token.into(), &epoll, &mut table, &handler),
            }
        }
        table.remove_expired(Instant::now());
        acceptor.update(&epoll, on_connect)?;
    }
}
// ANCHOR_END: run

fn add(connection: Connection, epoll: &Epoll, table: &mut Table) {
    let token = table.reserve();
    match epoll.add(&connection.socket, EpollEvent::new(EpollFlags::EPOLLIN, token.into())) {
        Ok(()) => table.put(token, connection),
        Err(_) => table.release(token),
    }
}

fn advance(token: Token, epoll: &Epoll, table: &mut Table, handler: &dyn Handler) {
    let Some(connection) = table.get(token) else { return };
    let interest_before = connection.interest();
    serve(connection, handler);
    if connection.need() == Need::Close {
        return table.release(token);
    }
    // The kernel needs telling only when a connection changes between reading and writing.
    if connection.interest() != interest_before {
        let mut event = EpollEvent::new(connection.interest(), token.into());
        if epoll.modify(&connection.socket, &mut event).is_err() {
            return table.release(token);
        }
    }
    table.schedule_alarm(token);
}
