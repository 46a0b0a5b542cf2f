//! `Condvar`.

use std::panic::Location;
use std::sync::{LockResult, PoisonError};
use std::time::Duration;

use super::lock::MutexGuard;
use super::time::Instant;
use crate::runtime::{self, WaitQueue, Wake, What, record, step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

type Timed<'a, T> = LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>;

#[derive(Debug)]
pub struct Condvar(WaitQueue);

impl Default for Condvar {
    fn default() -> Self {
        Self::new()
    }
}

impl Condvar {
    pub const fn new() -> Self {
        Self(WaitQueue::unreliable())
    }

    #[track_caller]
    pub fn notify_one(&self) {
        step();
        let woken = self.0.wake_one();
        record(Some(Location::caller()), What::Notifies(woken, woken.iter().len()));
    }

    #[track_caller]
    pub fn notify_all(&self) {
        step();
        let woken = self.0.wake_all();
        record(Some(Location::caller()), What::Notifies(woken.first().copied(), woken.len()));
    }

    #[track_caller]
    pub fn wait<'a, T>(&self, mut guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        self.sleep(&mut guard, None);
        guard.held.raw.unless_poisoned(guard)
    }

    #[track_caller]
    pub fn wait_while<'a, T, F: FnMut(&mut T) -> bool>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: F,
    ) -> LockResult<MutexGuard<'a, T>> {
        while test(&mut guard, &mut condition) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    #[track_caller]
    pub fn wait_timeout<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        time: Duration,
    ) -> Timed<'a, T> {
        let result = WaitTimeoutResult(self.sleep(&mut guard, Some(time)) == Wake::TimedOut);
        guard.held.raw.unless_poisoned((guard, result))
    }

    #[deprecated = "replaced by `std::sync::Condvar::wait_timeout`"]
    #[track_caller]
    pub fn wait_timeout_ms<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        milliseconds: u32,
    ) -> LockResult<(MutexGuard<'a, T>, bool)> {
        let woken = |(guard, result): (_, WaitTimeoutResult)| (guard, !result.0);
        let waited = self.wait_timeout(guard, Duration::from_millis(milliseconds.into()));
        waited.map(woken).map_err(|poison| PoisonError::new(woken(poison.into_inner())))
    }

    #[track_caller]
    pub fn wait_timeout_while<'a, T, F: FnMut(&mut T) -> bool>(
        &self,
        mut guard: MutexGuard<'a, T>,
        time: Duration,
        mut condition: F,
    ) -> Timed<'a, T> {
        let start = Instant::now();
        while test(&mut guard, &mut condition) {
            match time.checked_sub(start.elapsed()) {
                Some(left) => guard = self.wait_timeout(guard, left)?.0,
                None => return Ok((guard, WaitTimeoutResult(true))),
            }
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    #[track_caller]
    fn sleep<T>(&self, guard: &mut MutexGuard<T>, timeout: Option<Duration>) -> Wake {
        let place = Location::caller();
        MutexGuard::data_mut(guard);
        // A notification from a thread that does not take the lock can come just here.
        runtime::with(|run| run.me().is_at_gap = true);
        step();
        guard.held.released(place, || self.0.sleep_at(place, timeout))
    }
}

#[track_caller]
fn test<T>(guard: &mut MutexGuard<T>, condition: &mut impl FnMut(&mut T) -> bool) -> bool {
    record(Some(Location::caller()), What::Reaches);
    condition(MutexGuard::data_mut(guard))
}
