//! A stand-in for `std` whose threads run only when a check lets them.
//!
//! The runner compiles a scheduled exercise with this crate under the name `std`. An answer is
//! therefore ordinary Rust, yet a race that real threads would hit once in a million runs happens
//! on demand, and can be replayed. Checks also know the crate by its own name, for [`scenes`].
//!
//! | Module | Holds |
//! |---|---|
//! | `runtime` | Threads as coroutines, wait queues and the clock |
//! | `stand_in` | Locks, channels, threads and time, built on the runtime |
//! | `search` | The search for a scene and an order that fail, and then for the shortest |
//! | `replay` | A failed run, drawn with a column for each thread |
//! | `scenes` | What checks are written with, and the models that several of them share |

mod replay;
mod runtime;
pub mod scenes;
mod search;
mod stand_in;

pub use std::*;

pub use crate::stand_in_thread_local as thread_local;

pub mod prelude {
    pub use std::prelude::*;

    pub mod rust_2024 {
        pub use std::prelude::rust_2024::*;

        pub use crate::stand_in::lock::drop;
        pub use crate::thread_local;
    }
}

pub mod mem {
    pub use std::mem::*;

    pub use crate::stand_in::lock::drop;
}

pub mod panic {
    pub use std::panic::*;

    pub use crate::stand_in::panic::{catch_unwind, resume_unwind};
}

pub mod sync {
    pub use std::sync::{Arc, LockResult, PoisonError, TryLockError, TryLockResult, Weak};

    pub use crate::stand_in::barrier::{Barrier, BarrierWaitResult};
    pub use crate::stand_in::condvar::{Condvar, WaitTimeoutResult};
    pub use crate::stand_in::lock::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
    pub use crate::stand_in::once::{LazyLock, Once, OnceLock};
    pub use crate::stand_in::{atomic, mpsc};
}

pub use stand_in::{thread, time};
