//! Turning epoll's events into wake-ups.
//!
//! A descriptor is registered once, for both directions, with an edge trigger. An edge is
//! reported only once, so it is remembered here until the task has used it up.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::PollTimeout;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use slab::Slab;

use crate::observe::trace::{self, Phase};

/// The most events that one `epoll_wait` returns, and so the most tasks that it wakes.
const MAX_EVENTS: usize = 128;
const BOTH_DIRECTIONS: EpollFlags = EpollFlags::EPOLLIN.union(EpollFlags::EPOLLOUT);

// ANCHOR: state
/// An epoll instance, and what it has said of each descriptor.
pub struct Reactor {
    epoll: Epoll,
    sources: RefCell<Slab<Readiness>>,
}

struct Readiness {
    /// Only a hint: the next call may still say WouldBlock.
    reported: EpollFlags,
    /// Whom to wake at the next event.
    waker: Option<Waker>,
}

/// One task's handle on a registered descriptor.
pub struct Source {
    reactor: Rc<Reactor>,
    key: usize,
}
// ANCHOR_END: state

/// What a task wants to do with a descriptor.
#[derive(Clone, Copy)]
pub enum Direction {
    /// Read it, or accept from it.
    Read,
    /// Write it.
    Write,
}

impl Direction {
    fn flag(self) -> EpollFlags {
        match self {
            Self::Read => EpollFlags::EPOLLIN,
            Self::Write => EpollFlags::EPOLLOUT,
        }
    }

    /// A call does not block after a hang-up or an error either.
    fn ready_on(self) -> EpollFlags {
        let ends = EpollFlags::EPOLLHUP | EpollFlags::EPOLLERR;
        match self {
            Self::Read => self.flag() | ends | EpollFlags::EPOLLRDHUP,
            Self::Write => self.flag() | ends,
        }
    }
}

impl Reactor {
    pub(super) fn new() -> io::Result<Self> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        Ok(Self { epoll, sources: RefCell::default() })
    }

    // ANCHOR: register
    /// The only `epoll_ctl` in a descriptor's life. Closing it takes it out of epoll again.
    pub fn register(self: &Rc<Self>, descriptor: impl AsFd) -> io::Result<Source> {
        let mut sources = self.sources.borrow_mut();
        let flags = BOTH_DIRECTIONS | EpollFlags::EPOLLRDHUP | EpollFlags::EPOLLET;
        self.epoll.add(descriptor, EpollEvent::new(flags, sources.vacant_key() as u64))?;
        let key = sources.insert(Readiness { reported: EpollFlags::empty(), waker: None });
        Ok(Source { reactor: Rc::clone(self), key })
    }
    // ANCHOR_END: register

    // ANCHOR: wait
    pub(super) fn wait(
        &self,
        events: &mut Vec<EpollEvent>,
        timeout: Option<Duration>,
    ) -> io::Result<()> {
        let _span = trace::span(Phase::Wait, 0);
        // Rounded up. Rounded down, the last part of a millisecond would be spent spinning.
        let millis = timeout.map(|time| time.as_nanos().div_ceil(1_000_000));
        let timeout = PollTimeout::from(millis.map(|it| u16::try_from(it).unwrap_or(u16::MAX)));
        events.resize(MAX_EVENTS, EpollEvent::empty());
        match self.epoll.wait(events, timeout) {
            Err(Errno::EINTR) => events.clear(),
            count => events.truncate(count?),
        }
        Ok(())
    }

    pub(super) fn wake_ready(&self, events: &[EpollEvent]) {
        let mut sources = self.sources.borrow_mut();
        for event in events {
            if let Some(source) = sources.get_mut(event.data() as usize) {
                source.report(event.events());
            }
        }
    }
    // ANCHOR_END: wait

    /// Ends every wait for a descriptor, so that each task looks around again.
    pub fn interrupt_all(&self) {
        self.sources.borrow_mut().iter_mut().for_each(|(_, it)| it.report(BOTH_DIRECTIONS));
    }
}

impl Readiness {
    fn report(&mut self, flags: EpollFlags) {
        self.reported |= flags;
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

impl Source {
    // ANCHOR: ready
    /// Waits until a call in that direction is worth making. It is safe to drop: it takes nothing.
    pub fn ready(&self, direction: Direction) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            let source = &mut self.reactor.sources.borrow_mut()[self.key];
            if source.reported.intersects(direction.ready_on()) {
                return Poll::Ready(());
            }
            source.waker = Some(context.waker().clone());
            Poll::Pending
        })
    }

    /// Call this when there is nothing more to read, or no more room. A hang-up is never
    /// forgotten: it may have shared its edge with the last bytes, and no other will follow.
    pub fn clear(&self, direction: Direction) {
        self.reactor.sources.borrow_mut()[self.key].reported -= direction.flag();
    }
    // ANCHOR_END: ready
}

impl Drop for Source {
    fn drop(&mut self) {
        self.reactor.sources.borrow_mut().remove(self.key);
    }
}
