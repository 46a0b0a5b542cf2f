//! The semaphore, the resource pool, and the parts of `std` that they and the thread pools use.
//!
//! They import those parts from here so that `tests/schedules/` can compile the same files
//! against shuttle, which then chooses the order in which the threads run.

mod resource_pool;
mod semaphore;

pub use resource_pool::{Exhausted, ResourceGuard, ResourcePool};
pub use semaphore::Semaphore;
pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::{Arc, Condvar, Mutex, MutexGuard};
pub(crate) use std::thread;
