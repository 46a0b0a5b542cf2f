//! The atomic types. Each operation is one step, and behaves as `SeqCst` whatever it is given.

use std::fmt;
use std::panic::Location;
use std::sync::atomic as real;
pub use std::sync::atomic::{Ordering, compiler_fence, fence};

use crate::runtime::{self, Value, What};

/// Takes the step, and records what the operation saw or left.
#[track_caller]
fn operate<T>(value: impl Fn() -> Option<Value>, operation: impl FnOnce() -> T) -> T {
    runtime::step();
    let (before, result, after) = (value(), operation(), value());
    let what = after.map(if before == after { What::Reads } else { What::Writes });
    runtime::record(Some(Location::caller()), what.unwrap_or(What::Reaches));
    result
}

/// Methods that hand their arguments to the real type's.
macro_rules! operations {
    ($($name:ident($($argument:ident: $Type:ty),*) -> $Result:ty;)+) => {$(
        #[track_caller]
        pub fn $name(&self, $($argument: $Type),*) -> $Result {
            operate(|| self.value(), || self.0.$name($($argument),*))
        }
    )+};
}

macro_rules! atomic {
    ($Atomic:ident $(<$T:ident>)?, $Value:ty, $show:expr $(, $operation:ident)*) => {
        pub struct $Atomic$(<$T>)?(real::$Atomic$(<$T>)?);

        impl$(<$T>)? $Atomic$(<$T>)? {
            pub const fn new(value: $Value) -> Self {
                Self(real::$Atomic::new(value))
            }

            pub const fn into_inner(self) -> $Value {
                self.0.into_inner()
            }

            pub fn get_mut(&mut self) -> &mut $Value {
                self.0.get_mut()
            }

            pub const fn as_ptr(&self) -> *mut $Value {
                self.0.as_ptr()
            }

            fn value(&self) -> Option<Value> {
                $show(self.0.load(Ordering::SeqCst))
            }

            operations! {
                load(order: Ordering) -> $Value;
                store(value: $Value, order: Ordering) -> ();
                swap(value: $Value, order: Ordering) -> $Value;
                compare_exchange(old: $Value, new: $Value, success: Ordering, failure: Ordering)
                    -> Result<$Value, $Value>;
                $($operation(value: $Value, order: Ordering) -> $Value;)*
            }

            #[track_caller]
            pub fn compare_exchange_weak(
                &self,
                old: $Value,
                new: $Value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$Value, $Value> {
                self.compare_exchange(old, new, success, failure)
            }

            #[track_caller]
            pub fn fetch_update<F: FnMut($Value) -> Option<$Value>>(
                &self,
                set: Ordering,
                fetch: Ordering,
                mut change: F,
            ) -> Result<$Value, $Value> {
                let mut old = self.load(fetch);
                while let Some(new) = change(old) {
                    match self.compare_exchange(old, new, set, fetch) {
                        Ok(old) => return Ok(old),
                        Err(found) => old = found,
                    }
                }
                Err(old)
            }

            #[track_caller]
            pub fn try_update(
                &self,
                set: Ordering,
                fetch: Ordering,
                change: impl FnMut($Value) -> Option<$Value>,
            ) -> Result<$Value, $Value> {
                self.fetch_update(set, fetch, change)
            }

            #[track_caller]
            pub fn update(
                &self,
                set: Ordering,
                fetch: Ordering,
                mut change: impl FnMut($Value) -> $Value,
            ) -> $Value {
                let (Ok(old) | Err(old)) = self.fetch_update(set, fetch, |old| Some(change(old)));
                old
            }
        }

        impl$(<$T>)? Default for $Atomic$(<$T>)? {
            fn default() -> Self {
                Self(Default::default())
            }
        }

        impl$(<$T>)? From<$Value> for $Atomic$(<$T>)? {
            fn from(value: $Value) -> Self {
                Self::new(value)
            }
        }

        impl$(<$T>)? fmt::Debug for $Atomic$(<$T>)? {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    };
}

macro_rules! integers {
    ($($Atomic:ident $Value:ty),+) => {$(
        atomic!(
            $Atomic, $Value, |number| Some(Value::Number(number as i128)),
            fetch_add, fetch_sub, fetch_max, fetch_min, fetch_and, fetch_nand, fetch_or, fetch_xor
        );
    )+};
}

integers!(AtomicU8 u8, AtomicU16 u16, AtomicU32 u32, AtomicU64 u64, AtomicUsize usize);
integers!(AtomicI8 i8, AtomicI16 i16, AtomicI32 i32, AtomicI64 i64, AtomicIsize isize);
atomic!(AtomicBool, bool, |it| Some(Value::Bool(it)), fetch_and, fetch_nand, fetch_or, fetch_xor);
atomic!(AtomicPtr<T>, *mut T, |_| None);

impl AtomicBool {
    operations! {
        fetch_not(order: Ordering) -> bool;
    }
}
