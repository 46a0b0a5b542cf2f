//! `Mutex` and `RwLock`.

use std::any::type_name;
use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

use crate::runtime::{self, Access, Place, Value, WaitQueue, What};

/// All of a lock but its data.
#[derive(Default)]
pub(super) struct Raw {
    queue: WaitQueue,
    is_poisoned: AtomicBool,
}

impl Raw {
    pub(super) const fn new() -> Self {
        Self { queue: WaitQueue::new(), is_poisoned: AtomicBool::new(false) }
    }

    pub(super) fn lock(&self, access: Access, place: Place) -> Held<'_> {
        self.queue.lock(access, place, What::Locks);
        self.held(access)
    }

    fn try_lock(&self, access: Access, place: Place) -> Option<Held<'_>> {
        self.queue.try_lock(access, place).then(|| self.held(access))
    }

    fn held(&self, access: Access) -> Held<'_> {
        let poisons = access == Access::Exclusive && !super::thread::panicking();
        Held { raw: self, poisons, unread_write: None, not_send: PhantomData }
    }

    pub(super) fn unless_poisoned<T>(&self, value: T) -> LockResult<T> {
        if self.is_poisoned.load(Relaxed) { Err(PoisonError::new(value)) } else { Ok(value) }
    }
}

/// All of a guard but its data.
pub(super) struct Held<'a> {
    pub(super) raw: &'a Raw,
    poisons: bool,
    /// The index of an event that may have changed the data, and what the data was before it.
    unread_write: Option<(usize, Option<Value>)>,
    not_send: PhantomData<std::sync::MutexGuard<'a, ()>>,
}

impl Held<'_> {
    /// Runs `sleep` with the lock given up.
    pub(super) fn released<T>(&mut self, place: Place, sleep: impl FnOnce() -> T) -> T {
        self.raw.queue.unlock(What::Relocks);
        let result = sleep();
        self.raw.queue.lock(Access::Exclusive, place, What::Relocks);
        result
    }

    fn read(&self, place: Place, value: Option<Value>) {
        runtime::record(Some(place), value.map_or(What::Reaches, What::Reads));
    }

    fn write(&mut self, place: Place, before: Option<Value>) {
        self.finish_write(before);
        self.unread_write = Some((runtime::with(|run| run.events.len()), before));
        runtime::record(Some(place), What::Reaches);
    }

    /// What a line wrote is known only once the line has ended.
    fn finish_write(&mut self, value: Option<Value>) {
        if let (Some((index, before)), Some(value)) = (self.unread_write.take(), value) {
            let what = if before == Some(value) { What::Reads(value) } else { What::Writes(value) };
            runtime::with(|run| run.events.get_mut(index).map(|at| at.what = what));
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        // Only with this step can another thread find the lock taken, however brief the hold.
        runtime::step();
        if self.poisons && super::thread::panicking() {
            self.raw.is_poisoned.store(true, Relaxed);
        }
        self.raw.queue.unlock(What::Unlocks);
    }
}

/// The data, if it is a count or a flag that a replay can show.
fn value_of<T: ?Sized>(data: &T) -> Option<Value> {
    let data = std::ptr::from_ref(data);
    // SAFETY: every other type has a path in its name, so each cast is to the type that `T` is.
    unsafe {
        match type_name::<T>().as_bytes() {
            b"usize" => Some(Value::Number(*data.cast::<usize>() as i128)),
            b"u64" => Some(Value::Number((*data.cast::<u64>()).into())),
            b"bool" => Some(Value::Bool(*data.cast::<bool>())),
            _ => None,
        }
    }
}

/// `std::mem::drop`. A destructor cannot tell where it was called from, but this can.
#[track_caller]
pub fn drop<T>(value: T) {
    if type_name::<T>().starts_with(module_path!()) && type_name::<T>().contains("Guard<") {
        let place = Location::caller();
        runtime::with(|run| run.me().dropping_at = Some(place));
    }
    std::mem::drop(value);
}

macro_rules! lock {
    ($Lock:ident, shared if $($Bound:ident)+) => {
        #[derive(Default)]
        pub struct $Lock<T: ?Sized> {
            raw: Raw,
            data: UnsafeCell<T>,
        }

        // SAFETY: as for the real lock. The data is reached only through a guard.
        unsafe impl<T: ?Sized $(+ $Bound)+> Sync for $Lock<T> {}
        impl<T: ?Sized> UnwindSafe for $Lock<T> {}
        impl<T: ?Sized> RefUnwindSafe for $Lock<T> {}

        impl<T> $Lock<T> {
            pub const fn new(data: T) -> Self {
                Self { raw: Raw::new(), data: UnsafeCell::new(data) }
            }

            pub fn into_inner(self) -> LockResult<T> {
                self.raw.unless_poisoned(self.data.into_inner())
            }
        }

        impl<T: ?Sized> $Lock<T> {
            pub fn get_mut(&mut self) -> LockResult<&mut T> {
                self.raw.unless_poisoned(self.data.get_mut())
            }

            pub fn is_poisoned(&self) -> bool {
                self.raw.is_poisoned.load(Relaxed)
            }

            pub fn clear_poison(&self) {
                self.raw.is_poisoned.store(false, Relaxed);
            }
        }

        impl<T> From<T> for $Lock<T> {
            fn from(data: T) -> Self {
                Self::new(data)
            }
        }

        impl<T: ?Sized + fmt::Debug> fmt::Debug for $Lock<T> {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.debug_struct(stringify!($Lock)).finish_non_exhaustive()
            }
        }
    };
}

macro_rules! guard {
    ($Guard:ident from $Lock:ident::{$lock:ident, $try_lock:ident}, $access:ident) => {
        #[must_use = "if unused the lock is released at once"]
        pub struct $Guard<'a, T: ?Sized + 'a> {
            pub(super) held: Held<'a>,
            data: &'a UnsafeCell<T>,
        }

        // SAFETY: a shared guard gives out only `&T`.
        unsafe impl<T: ?Sized + Sync> Sync for $Guard<'_, T> {}
        impl<T: ?Sized> UnwindSafe for $Guard<'_, T> {}
        impl<T: ?Sized> RefUnwindSafe for $Guard<'_, T> {}

        impl<T: ?Sized> $Lock<T> {
            #[track_caller]
            pub fn $lock(&self) -> LockResult<$Guard<'_, T>> {
                let held = self.raw.lock(Access::$access, Location::caller());
                self.raw.unless_poisoned($Guard { held, data: &self.data })
            }

            #[track_caller]
            pub fn $try_lock(&self) -> TryLockResult<$Guard<'_, T>> {
                let held = self.raw.try_lock(Access::$access, Location::caller());
                let held = held.ok_or(TryLockError::WouldBlock)?;
                Ok(self.raw.unless_poisoned($Guard { held, data: &self.data })?)
            }
        }

        impl<T: ?Sized> $Guard<'_, T> {
            /// Not a method, which would hide one of the data's that has the same name.
            fn data(guard: &Self) -> &T {
                // SAFETY: the guard holds the lock, so no other can be writing.
                unsafe { &*guard.data.get() }
            }
        }

        impl<T: ?Sized> Deref for $Guard<'_, T> {
            type Target = T;

            #[track_caller]
            fn deref(&self) -> &T {
                self.held.read(Location::caller(), value_of(Self::data(self)));
                Self::data(self)
            }
        }

        impl<T: ?Sized> Drop for $Guard<'_, T> {
            fn drop(&mut self) {
                self.held.finish_write(value_of(Self::data(self)));
            }
        }

        impl<T: ?Sized + fmt::Debug> fmt::Debug for $Guard<'_, T> {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                Self::data(self).fmt(out)
            }
        }

        impl<T: ?Sized + fmt::Display> fmt::Display for $Guard<'_, T> {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                Self::data(self).fmt(out)
            }
        }
    };
}

macro_rules! writes {
    ($($Guard:ident),+) => {$(
        impl<T: ?Sized> DerefMut for $Guard<'_, T> {
            #[track_caller]
            fn deref_mut(&mut self) -> &mut T {
                self.held.write(Location::caller(), value_of(Self::data(self)));
                // SAFETY: this kind of guard has the lock to itself.
                unsafe { &mut *self.data.get() }
            }
        }
    )+};
}

lock!(Mutex, shared if Send);
lock!(RwLock, shared if Send Sync);
guard!(MutexGuard from Mutex::{lock, try_lock}, Exclusive);
guard!(RwLockReadGuard from RwLock::{read, try_read}, Shared);
guard!(RwLockWriteGuard from RwLock::{write, try_write}, Exclusive);
writes!(MutexGuard, RwLockWriteGuard);

impl<T: ?Sized> MutexGuard<'_, T> {
    /// The data, for a condition variable to test. This leaves no write on record.
    pub(super) fn data_mut(guard: &mut Self) -> &mut T {
        guard.held.finish_write(value_of(Self::data(guard)));
        // SAFETY: the guard has the lock to itself.
        unsafe { &mut *guard.data.get() }
    }
}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        let (raw, data) = (guard.held.raw, guard.data);
        std::mem::forget(guard);
        raw.queue.downgrade();
        RwLockReadGuard { held: raw.held(Access::Shared), data }
    }
}

/// A copy of what `mutex` guards, taken without locking it or leaving a row in the replay.
pub fn peek<T, U>(mutex: &Mutex<T>, copy: impl FnOnce(&T) -> U) -> U {
    // SAFETY: any thread that holds the lock is suspended until `copy` has returned.
    copy(unsafe { &*mutex.data.get() })
}
