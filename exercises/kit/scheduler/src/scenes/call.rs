//! Calls into the answer, made on threads of their own so that the check can watch them.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use kit::ensure;

use super::{does, moment};
use crate::runtime::{self, Habits, Name, ThreadId, WaitQueue, What};

/// Clones are the same call. It is shown as its label, such as `` `pop()` ``.
pub struct Call<T>(Rc<Record<T>>);

struct Record<T> {
    label: String,
    thread: Cell<ThreadId>,
    began: Cell<u64>,
    ended: Cell<u64>,
    result: OnceCell<T>,
    has_napped: Cell<bool>,
}

impl<T> Clone for Call<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T> fmt::Display for Call<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}`", self.0.label)
    }
}

impl<T: 'static> Call<T> {
    /// Makes the call on a new thread, whose column is headed `role`.
    pub fn start(
        role: &'static str,
        label: impl Into<String>,
        call: impl FnOnce() -> T + 'static,
    ) -> Self {
        let (this, body) = Self::prepare(label.into(), call);
        this.0.thread.set(runtime::with(|run| run.spawn(role, body)));
        this
    }

    /// A call with no label has no row of its own.
    fn prepare(label: String, call: impl FnOnce() -> T + 'static) -> (Self, Box<dyn FnOnce()>) {
        let (thread, result, has_napped) = Default::default();
        let (began, ended) = (Cell::new(u64::MAX), Cell::new(u64::MAX));
        let record = Rc::new(Record { label, thread, began, ended, result, has_napped });
        let this = Self(Rc::clone(&record));
        let body = move || {
            let naps = || runtime::with(|run| run.me().habits.timed_sleeps);
            if !record.label.is_empty() {
                does(format!("calls {}", record.label));
            }
            record.began.set(moment());
            let naps_before = naps();
            let result = call();
            record.has_napped.set(naps() > naps_before);
            record.result.get_or_init(|| result);
            record.ended.set(moment());
        };
        (this, Box::new(body))
    }

    /// Gives the thread a column that it shares with no later one.
    pub fn numbered(self, number: usize) -> Self {
        runtime::with(|run| run.threads[self.0.thread.get()].name.number = number);
        self
    }

    /// Lets the thread look again and again, where others would have to sleep.
    pub fn polling(self) -> Self {
        runtime::with(|run| run.threads[self.0.thread.get()].polls = true);
        self
    }

    pub fn result(&self) -> Option<&T> {
        self.0.result.get()
    }

    pub fn has_returned(&self) -> bool {
        self.result().is_some()
    }

    /// The [`moment`] at which it began, or the highest number if it has not.
    pub fn began(&self) -> u64 {
        self.0.began.get()
    }

    /// The [`moment`] at which it returned, or the highest number if it has not.
    pub fn ended(&self) -> u64 {
        self.0.ended.get()
    }

    pub fn thread(&self) -> Name {
        runtime::with(|run| run.threads[self.0.thread.get()].name)
    }

    pub fn habits(&self) -> Habits {
        runtime::with(|run| run.threads[self.0.thread.get()].habits)
    }

    pub(super) fn held_up(&self) -> Duration {
        runtime::with(|run| run.threads[self.0.thread.get()].held_up)
    }

    /// "waiter 1 is asleep in `wait()`", for a call that has not returned.
    pub fn stuck(&self) -> String {
        format!("{} is asleep in {self}", self.thread())
    }

    /// For a call that must never wait. Its threads have settled, so it should have returned.
    pub fn ensure_prompt(&self) {
        ensure!(self.has_returned(), "{}, which should return at once.", self.stuck());
        ensure!(!self.0.has_napped.get(), "{self} sleeps for a while. It should return at once.");
    }
}

/// One thread that makes calls one after another, such as an event loop. Clones are the same one.
#[derive(Clone)]
pub struct Actor {
    thread: ThreadId,
    agenda: Rc<Agenda>,
}

#[derive(Default)]
struct Agenda {
    calls: RefCell<VecDeque<Box<dyn FnOnce()>>>,
    added: WaitQueue,
}

impl Actor {
    pub fn start(role: &'static str) -> Self {
        let agenda = Rc::<Agenda>::default();
        let own = Rc::clone(&agenda);
        let body = move || {
            loop {
                let next = own.calls.borrow_mut().pop_front();
                match next {
                    Some(call) => call(),
                    None => {
                        runtime::record(None, What::Leaves);
                        own.added.block(None);
                    }
                }
            }
        };
        Self { thread: runtime::with(|run| run.spawn(role, Box::new(body))), agenda }
    }

    pub fn call<T: 'static>(
        &self,
        label: impl Into<String>,
        call: impl FnOnce() -> T + 'static,
    ) -> Call<T> {
        let (call, body) = Call::prepare(label.into(), call);
        call.0.thread.set(self.thread);
        self.agenda.calls.borrow_mut().push_back(body);
        self.agenda.added.wake_one();
        call
    }
}
