//! Run the real server on your own connection pool
//!
//! Design the pool's fields, how a borrower waits, and how a connection comes back. Then
//!
//! - `cargo exercise serve own_connection_pool` runs step 5 with it in place of the book's;
//! - `cargo exercise measure own_connection_pool` compares the two under load.
//!
//! Use anything from `std`. The workers share the pool, so it has to be `Sync`.

use std::marker::PhantomData;
use std::time::Duration;

pub struct ConnectionPool<C> {
    /// Replace this with fields of your own.
    connections: PhantomData<fn(C)>,
}

impl<C> ConnectionPool<C> {
    pub fn new(connections: Vec<C>) -> Self {
        todo!()
    }

    /// Calls `task` with a connection that nobody else has, and returns what it returns.
    ///
    /// - While all are out it sleeps. After `patience` in all, it gives up and returns `None`.
    ///   `patience` is under a year.
    /// - Tasks on different connections run side by side.
    /// - The connection comes back however `task` ends. A panic then goes on to the caller.
    pub fn with<T>(&self, patience: Duration, task: impl FnOnce(&mut C) -> T) -> Option<T> {
        todo!()
    }
}
