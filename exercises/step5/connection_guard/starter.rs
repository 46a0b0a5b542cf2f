//! Write the guard that gives a connection back
//!
//! A borrower that has to remember to return its connection will forget on some error path, and
//! the pool will drain away. A guard cannot forget. It stands in for the connection while it
//! lives, and returns the connection when it is dropped.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

/// Threads share it.
pub struct Pool<C> {
    idle: Mutex<Vec<C>>,
}

/// A borrowed connection. Its lifetime stops it from outliving the pool.
pub struct Guard<'pool, C> {
    pool: &'pool Pool<C>,
    /// `drop` gets only `&mut self`, so to move the connection out it must leave something behind.
    connection: Option<C>,
}

impl<C> Pool<C> {
    pub fn new(connections: Vec<C>) -> Self {
        Self { idle: Mutex::new(connections) }
    }

    /// Lends an idle connection, or returns `None` if all are out.
    pub fn try_borrow(&self) -> Option<Guard<'_, C>> {
        todo!()
    }
}

impl<C> Deref for Guard<'_, C> {
    type Target = C;

    fn deref(&self) -> &C {
        todo!()
    }
}

impl<C> DerefMut for Guard<'_, C> {
    fn deref_mut(&mut self) -> &mut C {
        todo!()
    }
}

impl<C> Drop for Guard<'_, C> {
    /// Puts the connection back, however the borrower ended.
    fn drop(&mut self) {
        todo!()
    }
}
