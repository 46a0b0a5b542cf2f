use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use library::panic::{catch_unwind, resume_unwind};
use library::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use library::sync::mpsc::{self, RecvTimeoutError, TryRecvError, TrySendError};
use library::sync::{Barrier, Condvar, LazyLock, Mutex, Once, OnceLock, RwLock, RwLockWriteGuard};
use library::thread;
use library::time::{Instant, SystemTime, UNIX_EPOCH};

const MOMENT: Duration = Duration::from_millis(5);

fn takes_a_moment(wait: impl FnOnce()) {
    let start = Instant::now();
    wait();
    assert!(start.elapsed() > MOMENT);
}

pub fn timeouts() {
    let (lock, condvar) = const { (Mutex::new(()), Condvar::new()) };
    let wait = || condvar.wait_timeout_while(lock.lock().unwrap(), MOMENT, |()| true).unwrap().1;
    takes_a_moment(|| assert!(wait().timed_out()));
    let (_sender, receiver) = mpsc::channel::<()>();
    takes_a_moment(|| assert_eq!(receiver.recv_timeout(MOMENT), Err(RecvTimeoutError::Timeout)));
    takes_a_moment(|| thread::sleep(MOMENT));
    takes_a_moment(|| thread::park_timeout(MOMENT));
}

pub fn clocks() {
    let start = Instant::now();
    while Instant::now() == start {}
    let mut later = start + MOMENT;
    later -= MOMENT / 5;
    assert_eq!((later - start, start - later), (MOMENT * 4 / 5, Duration::ZERO));
    assert_eq!(
        (start.checked_duration_since(later), start.checked_add(Duration::MAX)),
        (None, None)
    );
    assert!(UNIX_EPOCH.duration_since(SystemTime::now()).is_err());
}

pub fn poisoning() {
    struct LocksWhenDropped<'a>(&'a Mutex<u8>);
    impl Drop for LocksWhenDropped<'_> {
        fn drop(&mut self) {
            *self.0.lock().unwrap() = u8::from(thread::panicking());
        }
    }
    let (held, taken_later, bystanders) = (Mutex::new(0), Mutex::new(0), Mutex::new(0));
    thread::scope(|scope| {
        scope.spawn(|| drop(LocksWhenDropped(&bystanders)));
        let _ = catch_unwind(AssertUnwindSafe(|| {
            let _guards = (held.lock(), LocksWhenDropped(&taken_later));
            resume_unwind(Box::new(()))
        }));
    });
    assert!(held.lock().is_err() && !thread::panicking());
    assert_eq!([taken_later, bystanders].map(|lock| lock.into_inner().unwrap()), [1, 0]);
}

pub fn reader_writer() {
    let (lock, both_read) = (RwLock::new(0), Barrier::new(2));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let reading = lock.read().unwrap();
                assert!(lock.try_write().is_err());
                both_read.wait();
                drop(reading);
                let mut writing = lock.write().unwrap();
                assert!(lock.try_read().is_err());
                *writing += 1;
                assert!(*RwLockWriteGuard::downgrade(writing) > 0);
            });
        }
    });
    assert_eq!(*lock.read().unwrap(), 2);
}

pub fn channels() {
    for bound in 0..3 {
        let (sender, receiver) = mpsc::sync_channel(bound);
        (0..bound).for_each(|number| sender.try_send(number).unwrap());
        assert_eq!(sender.try_send(9), Err(TrySendError::Full(9)));
        for number in bound..5 {
            let sender = sender.clone();
            thread::spawn(move || sender.send(number).unwrap());
        }
        drop(sender);
        assert_eq!(receiver.iter().sum::<usize>(), 10);
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
    }
    let (sender, _) = mpsc::channel();
    assert!(sender.send(()).is_err());
}

pub fn once() {
    let calls = AtomicUsize::new(0);
    let count = || calls.fetch_add(1, SeqCst);
    let (once, cell, lazy) = (Once::new(), OnceLock::new(), LazyLock::new(count));
    thread::scope(|scope| {
        scope.spawn(|| *cell.wait());
        for _ in 0..2 {
            scope.spawn(|| (once.call_once(|| _ = count()), *cell.get_or_init(count), *lazy));
        }
    });
    assert_eq!((calls.load(SeqCst), cell.set(9)), (3, Err(9)));
}

pub fn threads() {
    library::thread_local!(static MINE: Cell<u8> = const { Cell::new(0) });
    MINE.set(1);
    let parent = thread::current();
    let child = thread::Builder::new().name("child".into()).spawn(move || {
        assert_ne!(thread::current().id(), parent.id());
        parent.unpark();
        (MINE.get(), thread::current().name().map(str::to_owned))
    });
    let child = child.unwrap();
    thread::park();
    while !child.is_finished() {
        thread::yield_now();
    }
    assert_eq!(child.join().unwrap(), (0, Some("child".to_owned())));
    assert!(thread::spawn(|| resume_unwind(Box::new(()))).join().is_err());
}

pub fn atomics() {
    let (count, flag) = (AtomicUsize::new(2), AtomicBool::default());
    let take = || count.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok();
    let taken = thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(take)).map(|thread| thread.join().unwrap())
    });
    assert_eq!(taken.iter().filter(|&&taken| taken).count(), 2);
    assert_eq!((flag.swap(true, SeqCst), flag.load(SeqCst)), (false, true));
}
