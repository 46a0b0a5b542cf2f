//! The semaphore and the pools under shuttle, which picks the order in which threads run.
//!
//! The files under test are the real ones. They import their locks and threads from
//! `crate::sync`, and here that is shuttle's. A lost wake-up shows as a deadlock.

#![allow(dead_code, unused_imports, reason = "the included files hold more than is tested here")]

#[path = "../../src/pool/mod.rs"]
mod pool;
#[path = "../../src/sync/resource_pool.rs"]
mod resource_pool;
mod sync;

use std::time::Duration;

use pool::{
    BatchPool, ChainedWakePool, CondvarPool, Job, Pool, Refused, SemaphorePool, SpinPool,
    ThreadPerJob,
};
use shuttle::scheduler::RandomScheduler;
use shuttle::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use shuttle::sync::{Barrier, mpsc};
use sync::{Arc, Semaphore, thread};

const SEED: u64 = 7878;

fn explore(scenario: impl Fn() + Send + Sync + 'static) {
    shuttle::Runner::new(RandomScheduler::new_from_seed(SEED, 1000), Default::default())
        .run(scenario);
}

/// Runs `task` on `count` threads and joins them.
fn on_threads(count: usize, task: impl Fn() + Clone + Send + 'static) {
    let threads: Vec<_> = (0..count).map(|_| thread::spawn(task.clone())).collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

#[test]
fn every_post_wakes_a_waiter() {
    explore(|| {
        let semaphore = Arc::new(Semaphore::new(0));
        let posting = Arc::clone(&semaphore);
        thread::spawn(move || (0..3).for_each(|_| posting.post()));
        on_threads(3, move || semaphore.wait());
    });
}

#[test]
fn a_semaphore_admits_no_more_than_its_permits() {
    explore(|| {
        let (semaphore, inside) = (Arc::new(Semaphore::new(2)), Arc::new(AtomicUsize::new(0)));
        on_threads(4, move || {
            semaphore.wait();
            assert!(inside.fetch_add(1, SeqCst) < 2);
            inside.fetch_sub(1, SeqCst);
            semaphore.post();
        });
    });
}

#[test]
fn a_connection_has_one_borrower_and_always_comes_back() {
    explore(|| {
        let pool = Arc::new(resource_pool::ResourcePool::new(vec![0, 0]));
        let shared = Arc::clone(&pool);
        on_threads(4, move || {
            let mut uses = shared.borrow(Duration::MAX).unwrap();
            let before = *uses;
            thread::yield_now();
            *uses = before + 1;
        });
        let both = [(); 2].map(|()| pool.borrow(Duration::MAX).unwrap());
        assert_eq!(*both[0] + *both[1], 4);
    });
}

type Task = Box<dyn FnOnce() + Send>;

/// So that one set of tests serves the relay pool too.
impl Pool<Task> for ChainedWakePool<Task> {
    fn submit(&self, job: Task) -> Result<(), Refused<Task>> {
        let mut batch = vec![job];
        self.submit_all(&mut batch);
        batch.pop().map_or(Ok(()), |job| Err(Refused(job)))
    }
}

fn runs_each_job_once_before_it_stops(pool: impl Pool<Task>) {
    let runs = Arc::new([(); 3].map(|()| AtomicUsize::new(0)));
    for number in 0..3 {
        let runs = Arc::clone(&runs);
        pool.submit(Box::new(move || _ = runs[number].fetch_add(1, SeqCst))).unwrap();
    }
    drop(pool);
    assert!(runs.iter().all(|count| count.load(SeqCst) == 1));
}

/// No job can finish until all three, and this thread, are at the barrier together.
fn runs_three_jobs_at_once(pool: impl Pool<Task>) {
    let barrier = Arc::new(Barrier::new(4));
    for barrier in [(); 3].map(|()| Arc::clone(&barrier)) {
        pool.submit(Box::new(move || _ = barrier.wait())).unwrap();
    }
    barrier.wait();
}

/// The pool has one worker, and room for `waiting` more jobs.
fn hands_back_what_does_not_fit(pool: impl Pool<Task>, waiting: usize) {
    let (started, release) = (Arc::new(Barrier::new(2)), Arc::new(Barrier::new(2)));
    let barriers = [Arc::clone(&started), Arc::clone(&release)];
    pool.submit(Box::new(move || barriers.iter().for_each(|barrier| _ = barrier.wait()))).unwrap();
    started.wait();
    (0..waiting).for_each(|_| pool.submit(Box::new(|| {})).unwrap());
    let (sender, receiver) = mpsc::channel();
    let Refused(job) = pool.submit(Box::new(move || sender.send("mine").unwrap())).unwrap_err();
    job.run();
    assert_eq!(receiver.recv(), Ok("mine"));
    release.wait();
}

macro_rules! pool_tests {
    ($($name:ident: $new:expr, waiting $waiting:literal;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn drains_and_joins() {
                explore(|| runs_each_job_once_before_it_stops($new(3, 3).unwrap()));
            }

            #[test]
            fn n_workers_run_n_jobs() {
                explore(|| runs_three_jobs_at_once($new(3, 3).unwrap()));
            }

            #[test]
            fn is_bounded() {
                explore(|| hands_back_what_does_not_fit($new(1, 2).unwrap(), $waiting));
            }
        }
    )+};
}

fn thread_per_job(limit: usize, _capacity: usize) -> std::io::Result<ThreadPerJob> {
    Ok(ThreadPerJob::new(limit))
}

pool_tests! {
    spawn: thread_per_job, waiting 0;
    spin: SpinPool::new, waiting 2;
    semaphore: SemaphorePool::new, waiting 2;
    condvar: CondvarPool::new, waiting 2;
    relay: ChainedWakePool::new, waiting 2;
}

#[test]
fn one_batch_reaches_every_worker() {
    explore(|| {
        let pool = ChainedWakePool::<Task>::new(3, 3).unwrap();
        let barrier = Arc::new(Barrier::new(4));
        let meet = |barrier: Arc<Barrier>| Box::new(move || _ = barrier.wait()) as Task;
        pool.submit_all(&mut [(); 3].map(|()| meet(Arc::clone(&barrier))).into());
        barrier.wait();
    });
}
