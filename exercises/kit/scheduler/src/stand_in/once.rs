//! `OnceLock`, and `Once` and `LazyLock` on top of it.
//!
//! The real ones would put the one real thread to sleep if an initialiser gave way to a rival.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync as real;

use super::lock::Raw;
use crate::runtime::{Access, WaitQueue, step};

pub struct OnceLock<T> {
    value: real::OnceLock<T>,
    initialising: Raw,
    waiters: WaitQueue,
}

impl<T> OnceLock<T> {
    pub const fn new() -> Self {
        Self { value: real::OnceLock::new(), initialising: Raw::new(), waiters: WaitQueue::new() }
    }

    pub fn get(&self) -> Option<&T> {
        step();
        self.value.get()
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.get_mut()
    }

    #[track_caller]
    pub fn get_or_init<F: FnOnce() -> T>(&self, initialise: F) -> &T {
        if let Some(value) = self.get() {
            return value;
        }
        let _held = self.initialising.lock(Access::Exclusive, Location::caller());
        let value = self.value.get_or_init(initialise);
        self.waiters.wake_all();
        value
    }

    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut unused = Some(value);
        self.get_or_init(|| unused.take().expect("initialised once"));
        unused.map_or(Ok(()), Err)
    }

    #[track_caller]
    pub fn wait(&self) -> &T {
        loop {
            match self.get() {
                Some(value) => return value,
                None => self.waiters.sleep(),
            }
        }
    }

    pub fn take(&mut self) -> Option<T> {
        self.value.take()
    }

    pub fn into_inner(self) -> Option<T> {
        self.value.into_inner()
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for OnceLock<T> {
    fn from(value: T) -> Self {
        Self { value: value.into(), ..Self::new() }
    }
}

impl<T: Clone> Clone for OnceLock<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), ..Self::new() }
    }
}

impl<T: PartialEq> PartialEq for OnceLock<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for OnceLock<T> {}

impl<T: fmt::Debug> fmt::Debug for OnceLock<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.value.fmt(out)
    }
}

#[derive(Debug)]
pub struct Once(OnceLock<()>);

impl Once {
    #[expect(clippy::new_without_default, reason = "the real one has none")]
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, call: F) {
        self.0.get_or_init(call);
    }

    pub fn is_completed(&self) -> bool {
        self.0.get().is_some()
    }

    #[track_caller]
    pub fn wait(&self) {
        self.0.wait();
    }
}

pub struct LazyLock<T, F = fn() -> T> {
    value: real::LazyLock<T, F>,
    forced: Once,
}

impl<T, F: FnOnce() -> T> LazyLock<T, F> {
    pub const fn new(initialise: F) -> Self {
        Self { value: real::LazyLock::new(initialise), forced: Once::new() }
    }

    #[track_caller]
    pub fn force(this: &Self) -> &T {
        this.forced.call_once(|| _ = real::LazyLock::force(&this.value));
        &this.value
    }

    pub fn force_mut(this: &mut Self) -> &mut T {
        &mut this.value
    }

    pub fn get(this: &Self) -> Option<&T> {
        step();
        real::LazyLock::get(&this.value)
    }

    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        real::LazyLock::get_mut(&mut this.value)
    }
}

impl<T, F: FnOnce() -> T> Deref for LazyLock<T, F> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        Self::force(self)
    }
}

impl<T, F: FnOnce() -> T> DerefMut for LazyLock<T, F> {
    fn deref_mut(&mut self) -> &mut T {
        Self::force_mut(self)
    }
}

impl<T: Default> Default for LazyLock<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T: fmt::Debug, F> fmt::Debug for LazyLock<T, F> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.value.fmt(out)
    }
}
