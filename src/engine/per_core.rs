//! One epoll loop for each core. A connection lives and dies in one loop, so nothing about it
//! is locked, handed over or re-armed. Only slow work goes to the pool.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};

use super::offload::Offload;
use super::{OffloadJob, cork, loops};
use crate::http::{Handler, Need};
use crate::net::{
    Acceptor, Connection, LISTENER, READ_SIZE, STOP, Server, Table, Token, Trigger, WORK_DONE,
};
use crate::observe::trace::{self, Phase};
use crate::pool::BatchPool;

/// A turn holds all its replies at once. This many fit in the memory that the allocator keeps.
const EVENTS_PER_TURN: usize = 128;

/// Serves on `count` loops until a signal has arrived and the last client has gone.
pub fn run(
    Server { listener, stop }: Server,
    trigger: Trigger,
    handler: impl Handler,
    pool: impl BatchPool<OffloadJob>,
    count: usize,
) -> anyhow::Result<()> {
    let (handler, pool) = (Arc::new(handler), Arc::new(pool));
    let open = move |listener| {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let offload = Offload::new(pool.clone())?;
        epoll.add(&listener, readable(LISTENER, trigger))?;
        epoll.add(&offload, readable(WORK_DONE, trigger))?;
        epoll.add(&stop, EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLONESHOT, STOP))?;
        Ok(EventLoop {
            epoll,
            trigger,
            acceptor: Acceptor::new(listener),
            table: Table::default(),
            offload,
            handler: handler.clone(),
            due: Vec::new(),
            buffer: vec![0; READ_SIZE],
        })
    };
    loops::run(listener, count, open, EventLoop::serve)
}

fn readable(data: u64, trigger: Trigger) -> EpollEvent {
    EpollEvent::new(EpollFlags::EPOLLIN | trigger.flag(), data)
}

// ANCHOR: state
struct EventLoop {
    epoll: Epoll,
    trigger: Trigger,
    acceptor: Acceptor,
    /// With each connection, what epoll is watching it for, if anything.
    table: Table<Option<EpollFlags>>,
    offload: Offload,
    handler: Arc<dyn Handler>,
    /// The connections to answer and write in this turn.
    due: Vec<Due>,
    /// Every read goes through this, so a connection needs no buffer while it is idle.
    buffer: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Due {
    token: Token,
    /// It was reported ready and has not been drained, so an edge trigger will not tell again.
    may_be_readable: bool,
}
// ANCHOR_END: state

impl EventLoop {
    // ANCHOR: serve
    fn serve(mut self) -> io::Result<()> {
        let mut events = [EpollEvent::empty(); EVENTS_PER_TURN];
        while self.acceptor.is_open() || !self.table.is_empty() {
            let span = trace::span(Phase::Wait, 0);
            let timeout = self.acceptor.timeout(self.table.is_empty());
            let ready = match self.epoll.wait(&mut events, timeout) {
                Err(Errno::EINTR) => 0,
                other => other?,
            };
            drop(span);
            // First read everything, and only then answer anything. One check for changed files
            // then serves every request of this turn, as all were read before that check.
            for event in &events[..ready] {
                match event.data() {
                    LISTENER => {
                        self.acceptor.accept_all().into_iter().for_each(|new| self.add(new))
                    }
                    WORK_DONE => self.collect_results(),
                    STOP => {
                        self.acceptor.close().into_iter().for_each(|last| self.add(last));
                        self.table.schedule_all_alarms();
                    }
                    token => self.read(token.into()),
                }
            }
            let now = Instant::now();
            let mut due = std::mem::take(&mut self.due);
            // Likewise all are answered before any is written. Our code runs faster in one stretch
            // than in pieces between system calls.
            due.iter().for_each(|due| self.answer(due.token, now));
            due.drain(..).for_each(|due| self.write(due));
            self.due = due;
            self.offload.submit();

            self.offload.flag_hang_ups(&mut self.table, now);
            self.table.remove_expired(now);
            self.acceptor.update(&self.epoll, readable(LISTENER, self.trigger))?;
        }
        Ok(())
    }
    // ANCHOR_END: serve

    /// The request has usually arrived by now, so try for it before troubling epoll.
    fn add(&mut self, connection: Connection) {
        let token = self.table.insert(connection);
        self.read(token);
    }

    fn read(&mut self, token: Token) {
        let Some(connection) = self.table.get(token) else { return };
        let is_drained =
            connection.wants_to_read() && connection.read(&mut self.buffer, self.trigger);
        self.due.push(Due { token, may_be_readable: !is_drained });
    }

    fn collect_results(&mut self) {
        let resumed = |token| self.due.push(Due { token, may_be_readable: false });
        self.offload.deliver(&mut self.table, resumed);
    }

    // ANCHOR: answer_and_write
    /// One round of answering and no more, so that a greedy connection cannot starve the rest.
    fn answer(&mut self, token: Token, now: Instant) {
        let Some(connection) = self.table.get(token) else { return };
        self.offload.answer(token, connection, &*self.handler, now);
    }

    fn write(&mut self, due: Due) {
        let Some(connection) = self.table.get(due.token) else { return };
        cork::write(connection);
        if connection.need() != Need::Close && self.watch(due).is_ok() {
            self.table.schedule_alarm(due.token);
        } else {
            self.table.release(due.token);
        }
    }
    // ANCHOR_END: answer_and_write

    // ANCHOR: watch
    /// Tells epoll what the connection is waiting for. For most requests there is nothing to
    /// tell: it was waiting to read, and it is again.
    fn watch(&mut self, Due { token, may_be_readable }: Due) -> nix::Result<()> {
        let Some((connection, watched)) = self.table.get_with_state(token) else { return Ok(()) };
        if connection.need() == Need::Resume {
            // Its work is out. If the socket is ready meanwhile, it would wake us for nothing.
            if may_be_readable && watched.take().is_some() {
                self.epoll.delete(&connection.socket)?;
            }
            return Ok(());
        }
        let interest = connection.interest();
        let mut event = EpollEvent::new(interest | self.trigger.flag(), token.into());
        // Registering again makes epoll look again, which stands in for a missing edge.
        let needs_edge =
            self.trigger == Trigger::Edge && (may_be_readable || interest == EpollFlags::EPOLLOUT);
        match watched.replace(interest) {
            None => self.epoll.add(&connection.socket, event),
            Some(before) if before == interest && !needs_edge => Ok(()),
            Some(_) => self.epoll.modify(&connection.socket, &mut event),
        }
    }
    // ANCHOR_END: watch
}
