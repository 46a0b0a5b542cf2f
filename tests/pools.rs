//! What shuttle cannot show: it takes any panic for a failure, and its timeouts never fire.

use std::sync::mpsc;
use std::time::Duration;

use stepwise::pool::{
    BatchPool, ChainedWakePool, CondvarPool, Pool, SemaphorePool, SpinPool, ThreadPerJob,
};
use stepwise::sync::{Exhausted, ResourcePool};

type Task = Box<dyn FnOnce() + Send>;

/// A job that panics and one that reports, with the end where its report arrives.
fn panic_then_report() -> (Vec<Task>, mpsc::Receiver<()>) {
    let (sender, report) = mpsc::channel();
    (vec![Box::new(|| panic!("on purpose")), Box::new(move || sender.send(()).unwrap())], report)
}

#[test]
fn a_worker_survives_a_panic() {
    let pools: [Box<dyn Pool<Task>>; _] = [
        Box::new(ThreadPerJob::new(2)),
        Box::new(SpinPool::new(1, 2).unwrap()),
        Box::new(SemaphorePool::new(1, 2).unwrap()),
        Box::new(CondvarPool::new(1, 2).unwrap()),
    ];
    for pool in pools {
        let (jobs, report) = panic_then_report();
        jobs.into_iter().for_each(|job| pool.submit(job).unwrap());
        drop(pool);
        assert_eq!(report.try_recv(), Ok(()));
    }
    let (mut jobs, report) = panic_then_report();
    ChainedWakePool::new(1, 2).unwrap().submit_all(&mut jobs);
    assert_eq!(report.try_recv(), Ok(()));
}

#[test]
fn a_wait_that_times_out_takes_nothing() {
    let (pool, briefly) = (ResourcePool::new(vec!["only"]), Duration::from_millis(5));
    let held = pool.borrow(briefly).unwrap();
    assert_eq!(pool.borrow(briefly).err(), Some(Exhausted));
    drop(held);
    let held = pool.borrow(briefly).unwrap();
    assert_eq!(*held, "only");
    assert_eq!(pool.borrow(briefly).err(), Some(Exhausted));
}

#[test]
fn a_guard_returns_its_connection_during_a_panic() {
    let pool = ResourcePool::new(vec!["only"]);
    let borrower = || {
        let _held = pool.borrow(Duration::ZERO).unwrap();
        panic!("on purpose");
    };
    assert!(std::panic::catch_unwind(borrower).is_err());
    assert_eq!(*pool.borrow(Duration::ZERO).unwrap(), "only");
}
