//! The simulated Proactor: the main thread does all the socket I/O, so what reaches a worker
//! is not "you may read" but "this has been read". A request passes six stages:
//!
//! 1. The socket is registered for reading.
//! 2. The main thread waits.
//! 3. The main thread reads what has come into the request's buffer, and queues it.
//! 4. A worker parses it, handles it, and registers the socket for writing.
//! 5. The main thread waits.
//! 6. The main thread writes the reply.

use std::sync::Arc;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};

use super::{MAX_EVENTS, answer, busy};
use crate::http::{Conversation, Handler, Need};
use crate::net::{
    Acceptor, Connection, LISTENER, Parked, READ_SIZE, STOP, Server, SocketHandle, Token, Trigger,
    announce,
};
use crate::observe::jobs::JobTimer;
use crate::observe::trace::{self, Phase};
use crate::pool::{Job, Pool, Refused};

// ANCHOR: run
/// Serves until a signal has arrived and the last client has gone.
pub fn run(
    Server { listener, stop }: Server,
    trigger: Trigger,
    handler: impl Handler,
    pool: impl Pool<ProactorJob>,
) -> anyhow::Result<()> {
    let epoll = Arc::new(Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?); // epoll_create1
    let on_connect = EpollEvent::new(EpollFlags::EPOLLIN | trigger.flag(), LISTENER);
    epoll.add(&listener, on_connect)?; // epoll_ctl, EPOLL_CTL_ADD
    epoll.add(&stop, EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLONESHOT, STOP))?;
    announce(listener.address());

    let handler: Arc<dyn Handler> = Arc::new(handler);
    let (mut acceptor, parked) = (Acceptor::new(listener), Parked::new(&epoll, trigger));
    let mut events = [EpollEvent::empty(); MAX_EVENTS];
    let mut buffer = [0; READ_SIZE];
    while acceptor.is_open() || !parked.is_empty() {
        let span = trace::span(Phase::Wait, 0);
        // Stages 2 and 5: epoll_wait
        let ready = match epoll.wait(&mut events, acceptor.timeout(parked.is_empty())) {
            Err(Errno::EINTR) => 0, // Ctrl-Z or a debugger, and no failure
            other => other?,
        };
        drop(span);
        for event in &events[..ready] {
            match event.data() {
                // accept4, again and again until it says WouldBlock. Then stage 1 for each.
                LISTENER => acceptor.accept_all().into_iter().for_each(|new| parked.add(new)),
                STOP => {
                    acceptor.close().into_iter().for_each(|last| parked.add(last));
                    parked.reschedule_all();
                }
                token => transfer(token.into(), &mut buffer, &parked, &handler, &pool),
            }
        }
        parked.close_expired();
        acceptor.update(&epoll, on_connect)?;
    }
    Ok(())
}
// ANCHOR_END: run

// ANCHOR: transfer
/// On the main thread: moves bytes between a ready socket and its conversation.
fn transfer(
    token: Token,
    buffer: &mut [u8],
    parked: &Arc<Parked>,
    handler: &Arc<dyn Handler>,
    pool: &impl Pool<ProactorJob>,
) {
    let Some(mut connection) = parked.take(token) else { return };
    if connection.wants_to_read() {
        connection.read(buffer, parked.trigger); // Stage 3: recvfrom
    } else {
        connection.write(); // Stage 6: sendto, or sendfile
    }
    if connection.need() != Need::Answer {
        // epoll_ctl: back to stage 1, or to stage 5 if the socket took only part of the reply.
        // Or close, if the client has finished.
        return parked.park(token, connection);
    }
    // The socket stays behind. Only the conversation goes.
    let Connection { socket, conversation } = connection;
    let timer = JobTimer::queued(socket.number);
    let socket_handle = parked.hold(token, socket);
    let job = ProactorJob { conversation, socket_handle, handler: Arc::clone(handler), timer };
    if let Err(Refused(mut job)) = pool.submit(job) {
        answer(&mut job.conversation, &busy, || false);
        job.socket_handle.rearm(job.conversation);
    }
}
// ANCHOR_END: transfer

// ANCHOR: job
/// Bytes that have already been read, on their way to a worker. It cannot read or write a socket.
pub struct ProactorJob {
    conversation: Conversation,
    socket_handle: SocketHandle,
    handler: Arc<dyn Handler>,
    timer: JobTimer,
}

impl Job for ProactorJob {
    /// Stage 4.
    fn run(mut self) {
        let running = self.timer.start();
        let span = trace::span(Phase::Handle, running.connection);
        answer(&mut self.conversation, &*self.handler, || self.socket_handle.has_hung_up());
        drop(span);
        // epoll_ctl: for writing if there is a reply, and for reading if the request is incomplete.
        self.socket_handle.rearm(self.conversation);
    }
}
// ANCHOR_END: job
