//! Starting, joining and parking threads.

use std::marker::PhantomData;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, Location};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
pub use std::thread::{AccessError, Result};
use std::time::Duration;
use std::{fmt, io, mem};

pub use super::local::LocalKey;
use super::panic::{catch_unwind, resume_unwind};
use crate::runtime::{self, WaitQueue, What, record, step};

crate::stand_in_thread_local! {
    static CURRENT: OnceLock<Thread> = OnceLock::new();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(runtime::ThreadId);

#[derive(Clone, Debug)]
pub struct Thread(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    id: runtime::ThreadId,
    name: Option<String>,
    is_unparked: AtomicBool,
    parked: WaitQueue,
    is_finished: AtomicBool,
    joiners: WaitQueue,
}

impl Thread {
    fn new(id: runtime::ThreadId, name: Option<String>) -> Self {
        let (is_unparked, is_finished, joiners) = Default::default();
        let parked = WaitQueue::unreliable();
        Self(Arc::new(Shared { id, name, is_unparked, parked, is_finished, joiners }))
    }

    pub fn id(&self) -> ThreadId {
        ThreadId(self.0.id)
    }

    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    #[track_caller]
    pub fn unpark(&self) {
        step();
        self.0.is_unparked.store(true, Relaxed);
        let name = runtime::with(|run| run.threads.get(self.0.id).map(|thread| thread.name));
        let what = match (self.0.parked.wake_one(), name) {
            (None, Some(name)) => What::Remark(format!("{name} is not parked").into()),
            (woken, _) => What::Notifies(woken, 1),
        };
        record(Some(Location::caller()), what);
    }

    #[track_caller]
    fn join(&self) {
        step();
        if self.0.is_finished.load(Relaxed) {
            record(Some(Location::caller()), What::Reaches);
        } else {
            record(Some(Location::caller()), What::Joins(self.0.id));
            self.0.joiners.block(None);
        }
    }

    #[track_caller]
    fn park(&self, timeout: Option<Duration>) {
        step();
        if self.0.is_unparked.load(Relaxed) {
            record(Some(Location::caller()), What::Remark("already unparked".into()));
        } else {
            self.0.parked.sleep_at(Location::caller(), timeout);
        }
        self.0.is_unparked.store(false, Relaxed);
    }
}

pub fn current() -> Thread {
    let id = runtime::with(|run| run.current);
    CURRENT.with(|current| current.get_or_init(|| Thread::new(id, None)).clone())
}

#[track_caller]
pub fn park() {
    current().park(None);
}

#[track_caller]
pub fn park_timeout(timeout: Duration) {
    current().park(Some(timeout));
}

#[track_caller]
pub fn sleep(time: Duration) {
    step();
    WaitQueue::new().sleep_at(Location::caller(), Some(time));
}

#[track_caller]
pub fn yield_now() {
    record(Some(Location::caller()), What::Reaches);
    runtime::with(|run| {
        let me = run.me();
        me.habits.looks_without_yielding = 0;
        me.habits.yields_with_lock += usize::from(me.locks_held > 0);
    });
    step();
}

pub fn panicking() -> bool {
    runtime::with(|run| run.me().is_unwinding)
}

/// The same on every machine, as a verdict has to be.
pub fn available_parallelism() -> io::Result<NonZero<usize>> {
    Ok(NonZero::new(4).expect("not zero"))
}

#[derive(Debug)]
pub struct Builder(Option<String>);

impl Builder {
    #[expect(clippy::new_without_default, reason = "the real one has none")]
    pub fn new() -> Self {
        Self(None)
    }

    pub fn name(self, name: String) -> Self {
        Self(Some(name))
    }

    pub fn stack_size(self, _bytes: usize) -> Self {
        self
    }

    #[track_caller]
    pub fn spawn<F, T>(self, body: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (result, body) = keeping_result(body);
        Ok(JoinHandle { thread: self.start(body), result })
    }

    #[track_caller]
    pub fn spawn_scoped<'scope, F, T>(
        self,
        scope: &'scope Scope<'scope, '_>,
        body: F,
    ) -> io::Result<ScopedJoinHandle<'scope, T>>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let (result, body) = keeping_result(body);
        // SAFETY: `scope` joins this thread before anything that it borrows can go.
        let body = unsafe { mem::transmute::<Box<dyn FnOnce() + 'scope>, Box<dyn FnOnce()>>(body) };
        let thread = self.start(body);
        scope.threads.lock().expect("never held across a step").push(thread.clone());
        Ok(ScopedJoinHandle(JoinHandle { thread, result }, PhantomData))
    }

    #[track_caller]
    fn start(self, body: Box<dyn FnOnce()>) -> Thread {
        step();
        let thread = Thread::new(runtime::with(|run| run.threads.len()), self.0);
        let me = thread.clone();
        let body = move || {
            CURRENT.with(|current| current.get_or_init(|| me.clone()).id());
            body();
            // Until this step, a thread that has done its work has not ended.
            step();
            record(None, What::Does("ends".into()));
            me.0.is_finished.store(true, Relaxed);
            me.0.joiners.wake_all();
        };
        let id = runtime::with(|run| {
            let last = run.threads.iter().rfind(|other| other.is_the_answers);
            let number = 1 + last.map_or(0, |last| last.name.number);
            let id = run.spawn("worker", Box::new(body));
            (run.threads[id].is_the_answers, run.threads[id].name.number) = (true, number);
            id
        });
        record(Some(Location::caller()), What::Spawns(id));
        thread
    }
}

type Slot<T> = Arc<Mutex<Option<Result<T>>>>;

fn keeping_result<'a, T: 'a>(body: impl FnOnce() -> T + 'a) -> (Slot<T>, Box<dyn FnOnce() + 'a>) {
    let slot = Slot::default();
    let shared = Arc::clone(&slot);
    let body = move || {
        let result = catch_unwind(AssertUnwindSafe(body));
        *shared.lock().expect("never held across a step") = Some(result);
    };
    (slot, Box::new(body))
}

#[track_caller]
pub fn spawn<F, T>(body: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    Builder::new().spawn(body).expect("starting never fails")
}

pub struct JoinHandle<T> {
    thread: Thread,
    result: Slot<T>,
}

impl<T> JoinHandle<T> {
    #[track_caller]
    pub fn join(self) -> Result<T> {
        self.thread.join();
        self.result.lock().expect("never held across a step").take().expect("it has ended")
    }

    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    #[track_caller]
    pub fn is_finished(&self) -> bool {
        step();
        let is_finished = self.thread.0.is_finished.load(Relaxed);
        record(Some(Location::caller()), What::Reads(runtime::Value::Bool(is_finished)));
        is_finished
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub struct ScopedJoinHandle<'scope, T>(JoinHandle<T>, PhantomData<&'scope ()>);

impl<T> ScopedJoinHandle<'_, T> {
    #[track_caller]
    pub fn join(self) -> Result<T> {
        self.0.join()
    }

    pub fn thread(&self) -> &Thread {
        self.0.thread()
    }

    #[track_caller]
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

#[derive(Debug)]
pub struct Scope<'scope, 'env: 'scope> {
    threads: Mutex<Vec<Thread>>,
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    #[track_caller]
    pub fn spawn<F, T>(&'scope self, body: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        Builder::new().spawn_scoped(self, body).expect("starting never fails")
    }
}

#[track_caller]
pub fn scope<'env, F, T>(body: F) -> T
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    let scope = Scope { threads: Mutex::default(), lifetimes: PhantomData };
    let result = catch_unwind(AssertUnwindSafe(|| body(&scope)));
    let next = || scope.threads.lock().expect("never held across a step").pop();
    while let Some(thread) = next() {
        thread.join();
    }
    result.unwrap_or_else(|panic| resume_unwind(panic))
}
