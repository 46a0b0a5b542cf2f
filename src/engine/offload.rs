//! Slow work leaves a loop for the pool, and its result comes back through a mailbox.
//! The connection stays in the loop: only the work and a token travel.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;
use std::{io, mem};

use nix::sys::eventfd::{EfdFlags, EventFd};

use super::refusal;
use crate::http::{Handler, Need, Response, Work};
use crate::net::{Connection, TICK, Table, Token};
use crate::observe::jobs::JobTimer;
use crate::observe::trace::{self, Phase};
use crate::pool::{BatchPool, Job};

// ANCHOR: mailbox
/// A loop sleeps in the kernel, where no condition variable can wake it. A descriptor can.
struct Mailbox {
    results: Mutex<Vec<(Token, Response)>>,
    wake_up: EventFd,
}

impl Mailbox {
    fn post(&self, token: Token, response: Response) {
        let mut results = self.results.lock().unwrap();
        results.push((token, response));
        let is_first = results.len() == 1;
        drop(results);
        // Otherwise the loop has been woken already, for a collection that is still to come.
        if is_first {
            self.wake_up.write(1).expect("an eventfd can be written");
        }
    }

    fn collect(&self) -> Vec<(Token, Response)> {
        // Reset the eventfd first. The other way round, a result posted in between would lose
        // its wake-up, and lie here unseen.
        let _ = self.wake_up.read();
        mem::take(&mut self.results.lock().unwrap())
    }
}
// ANCHOR_END: mailbox

// ANCHOR: job
/// Slow work, and where to send its result.
pub struct OffloadJob {
    work: Work,
    token: Token,
    reply_to: Arc<Mailbox>,
    /// Only for work that needs its client. The loop sets it, as only the loop has the socket.
    has_hung_up: Option<Arc<AtomicBool>>,
    timer: JobTimer,
}

impl Job for OffloadJob {
    fn run(self) {
        let running = self.timer.start();
        let span = trace::span(Phase::Handle, running.connection);
        let response = self.work.run_unless(|| self.has_hung_up.is_some_and(|it| it.load(Relaxed)));
        drop(span);
        self.reply_to.post(self.token, response);
    }
}
// ANCHOR_END: job

/// One loop's end of the pool. It is readable while results are waiting.
pub struct Offload {
    pool: Arc<dyn BatchPool<OffloadJob>>,
    batch: Vec<OffloadJob>,
    mailbox: Arc<Mailbox>,
    /// The flags of the jobs that need their clients. A flag lives until its job has begun.
    hang_up_flags: Vec<(Token, Weak<AtomicBool>)>,
    next_hang_up_check: Instant,
}

impl Offload {
    pub fn new(pool: Arc<dyn BatchPool<OffloadJob>>) -> io::Result<Self> {
        let wake_up = EventFd::from_flags(EfdFlags::EFD_NONBLOCK | EfdFlags::EFD_CLOEXEC)?;
        Ok(Self {
            pool,
            batch: Vec::new(),
            mailbox: Arc::new(Mailbox { results: Mutex::default(), wake_up }),
            hang_up_flags: Vec::new(),
            next_hang_up_check: Instant::now(),
        })
    }

    // ANCHOR: answer
    /// Answers the quick requests here, on the loop. Slow work joins this turn's batch.
    pub fn answer(
        &mut self,
        token: Token,
        connection: &mut Connection,
        handler: &dyn Handler,
        now: Instant,
    ) {
        if connection.need() == Need::Answer {
            let _span = trace::span(Phase::Handle, connection.socket.number);
            if let Some(work) = connection.conversation.answer(handler, now) {
                self.add(token, work, JobTimer::queued(connection.socket.number));
            }
        }
    }
    // ANCHOR_END: answer

    fn add(&mut self, token: Token, work: Work, timer: JobTimer) {
        let has_hung_up = work.needs_client().then(Arc::default);
        self.hang_up_flags.extend(has_hung_up.as_ref().map(|flag| (token, Arc::downgrade(flag))));
        let reply_to = Arc::clone(&self.mailbox);
        self.batch.push(OffloadJob { work, token, reply_to, has_hung_up, timer });
    }

    /// Hands the batch over. What the pool refuses comes back as a result like any other.
    pub fn submit(&mut self) {
        if !self.batch.is_empty() {
            self.pool.submit_all(&mut self.batch);
            self.batch.drain(..).for_each(|refused| self.mailbox.post(refused.token, refusal()));
        }
    }

    /// Once a tick, tells the queued jobs whose clients have gone.
    pub fn flag_hang_ups<State: Default>(&mut self, table: &mut Table<State>, now: Instant) {
        if now < self.next_hang_up_check {
            return;
        }
        self.next_hang_up_check = now + TICK;
        self.hang_up_flags.retain(|(token, flag)| {
            let Some(flag) = flag.upgrade() else { return false };
            let has_hung_up = table.get(*token).is_none_or(|it| it.socket.has_hung_up());
            flag.store(has_hung_up, Relaxed);
            !has_hung_up
        });
    }

    /// Gives each waiting result to its connection, and tells `resumed` which that was.
    pub fn deliver<State: Default>(
        &self,
        table: &mut Table<State>,
        mut resumed: impl FnMut(Token),
    ) {
        let now = Instant::now();
        for (token, response) in self.mailbox.collect() {
            // The client may have gone while its work was running.
            if let Some(connection) = table.get(token) {
                connection.conversation.resume(response, now);
                resumed(token);
            }
        }
    }
}

impl AsFd for Offload {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.mailbox.wake_up.as_fd()
    }
}
