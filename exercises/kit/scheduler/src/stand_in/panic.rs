//! Unwinding. The real `std` counts panics for the one real thread, so each of ours keeps its own.

use std::any::Any;
use std::panic::{self, UnwindSafe};
use std::thread::Result;

use crate::runtime;

pub fn catch_unwind<F: FnOnce() -> R + UnwindSafe, R>(call: F) -> Result<R> {
    let was_unwinding = super::thread::panicking();
    let result = panic::catch_unwind(call);
    runtime::with(|run| run.me().is_unwinding = was_unwinding);
    result
}

pub fn resume_unwind(payload: Box<dyn Any + Send>) -> ! {
    runtime::with(|run| run.me().is_unwinding = true);
    panic::resume_unwind(payload)
}
