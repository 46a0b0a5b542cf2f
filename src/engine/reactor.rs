//! The Reactor: the main thread learns that a socket is ready, and a worker does all the rest.
//! Steps 1 to 3 are this engine with three different pools.

use std::sync::Arc;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};

use super::{MAX_EVENTS, answer, busy};
use crate::http::{Handler, Need};
use crate::net::{
    Acceptor, Connection, LISTENER, Parked, READ_SIZE, STOP, Server, Token, Trigger, announce,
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
    pool: impl Pool<ReactorJob>,
) -> anyhow::Result<()> {
    let epoll = Arc::new(Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?); // epoll_create1
    let on_connect = EpollEvent::new(EpollFlags::EPOLLIN | trigger.flag(), LISTENER);
    epoll.add(&listener, on_connect)?; // epoll_ctl, EPOLL_CTL_ADD
    epoll.add(&stop, EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLONESHOT, STOP))?;
    announce(listener.address());

    let handler: Arc<dyn Handler> = Arc::new(handler);
    let (mut acceptor, parked) = (Acceptor::new(listener), Parked::new(&epoll, trigger));
    let mut events = [EpollEvent::empty(); MAX_EVENTS];
    while acceptor.is_open() || !parked.is_empty() {
        let span = trace::span(Phase::Wait, 0);
        // epoll_wait
        let ready = match epoll.wait(&mut events, acceptor.timeout(parked.is_empty())) {
            Err(Errno::EINTR) => 0, // Ctrl-Z or a debugger, and no failure
            other => other?,
        };
        drop(span);
        for event in &events[..ready] {
            match event.data() {
                // accept4, again and again until it says WouldBlock
                LISTENER => acceptor.accept_all().into_iter().for_each(|new| parked.add(new)),
                STOP => {
                    acceptor.close().into_iter().for_each(|last| parked.add(last));
                    parked.reschedule_all();
                }
                token => dispatch(token.into(), &parked, &handler, &pool),
            }
        }
        parked.close_expired();
        acceptor.update(&epoll, on_connect)?;
    }
    Ok(())
}
// ANCHOR_END: run

// ANCHOR: dispatch
/// On the main thread: hands a ready socket to the pool, untouched.
fn dispatch(
    token: Token,
    parked: &Arc<Parked>,
    handler: &Arc<dyn Handler>,
    pool: &impl Pool<ReactorJob>,
) {
    let Some(connection) = parked.take(token) else { return };
    if connection.need() == Need::Linger {
        // Only bytes to throw away, which is not worth waking a worker for.
        return serve(token, connection, &busy, parked);
    }
    let timer = JobTimer::queued(connection.socket.number);
    let (its_parked, handler) = (Arc::clone(parked), Arc::clone(handler));
    let job = ReactorJob { token, connection, parked: its_parked, handler, timer };
    if let Err(Refused(job)) = pool.submit(job) {
        // A reply that is already begun is carried on. New requests get 503.
        serve(token, job.connection, &busy, parked);
    }
}
// ANCHOR_END: dispatch

// ANCHOR: job
/// One ready connection, socket and all, on its way to a worker.
pub struct ReactorJob {
    token: Token,
    connection: Connection,
    parked: Arc<Parked>,
    handler: Arc<dyn Handler>,
    timer: JobTimer,
}

impl Job for ReactorJob {
    fn run(self) {
        let _running = self.timer.start();
        serve(self.token, self.connection, &*self.handler, &self.parked);
    }
}

/// Does what can be done without waiting for the client, then gives the connection back.
fn serve(token: Token, mut connection: Connection, handler: &dyn Handler, parked: &Parked) {
    if connection.wants_to_read() {
        connection.read(&mut [0; READ_SIZE], parked.trigger); // recvfrom
    }
    if connection.need() == Need::Answer {
        let _span = trace::span(Phase::Handle, connection.socket.number);
        answer(&mut connection.conversation, handler, || connection.socket.has_hung_up());
    }
    connection.write(); // sendto, or sendfile
    parked.park(token, connection); // epoll_ctl, or close
}
// ANCHOR_END: job
