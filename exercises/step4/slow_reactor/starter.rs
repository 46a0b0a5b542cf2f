//! The Reactor that lost every benchmark
//!
//! Here the workers do the I/O, so it is a worker that finds out that a client has left. The
//! connection must then leave the table. This server gets that right, and with eight workers it
//! is no faster than with one, while its main thread keeps a core at 100%.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

pub type Token = u64;
pub type Job = Box<dyn FnOnce() + Send>;

/// Called by the event loop for each ready connection. `submit` queues a job for the workers.
/// The loop has other connections to see to, so this must not wait for a worker.
///
/// `serve` does the connection's I/O and handling, on a worker, and returns whether the client is
/// still there. If it is not, its token must be removed from `open`.
pub fn dispatch(
    token: Token,
    serve: impl FnOnce() -> bool + Send + 'static,
    open: &Arc<Mutex<HashSet<Token>>>,
    submit: impl FnOnce(Job),
) {
    let (done, left) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let (set_done, set_left) = (Arc::clone(&done), Arc::clone(&left));
    submit(Box::new(move || {
        set_left.store(!serve(), SeqCst);
        set_done.store(true, SeqCst);
    }));
    while !done.load(SeqCst) {}
    if left.load(SeqCst) {
        open.lock().unwrap().remove(&token);
    }
}
