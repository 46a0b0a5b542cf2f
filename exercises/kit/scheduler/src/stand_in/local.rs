//! `thread_local!`, with a value for each of the run's threads.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::thread::AccessError;

use crate::runtime;

#[doc(hidden)]
#[macro_export]
macro_rules! stand_in_thread_local {
    ($($(#[$meta:meta])* $vis:vis static $NAME:ident: $Type:ty = $value:expr);* $(;)?) => {$(
        $(#[$meta])*
        $vis static $NAME: $crate::thread::LocalKey<$Type> =
            $crate::thread::LocalKey { initialise: || $value };
    )*};
}

#[derive(Debug)]
pub struct LocalKey<T: 'static> {
    #[doc(hidden)]
    pub initialise: fn() -> T,
}

impl<T: 'static> LocalKey<T> {
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, look: F) -> R {
        let key = std::ptr::from_ref(self).addr();
        let found = runtime::with(|run| run.me().locals.iter().find(|it| it.0 == key).cloned());
        let (_, value) = found.unwrap_or_else(|| {
            let local = (key, Rc::new((self.initialise)()) as _);
            runtime::with(|run| run.me().locals.push(Clone::clone(&local)));
            local
        });
        look(value.downcast_ref().expect("a key has one type"))
    }

    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, look: F) -> Result<R, AccessError> {
        Ok(self.with(look))
    }
}

impl<T: 'static> LocalKey<Cell<T>> {
    pub fn get(&'static self) -> T
    where
        T: Copy,
    {
        self.with(Cell::get)
    }

    pub fn set(&'static self, value: T) {
        self.replace(value);
    }

    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(Cell::take)
    }

    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

impl<T: 'static> LocalKey<RefCell<T>> {
    pub fn with_borrow<F: FnOnce(&T) -> R, R>(&'static self, look: F) -> R {
        self.with(|cell| look(&cell.borrow()))
    }

    pub fn with_borrow_mut<F: FnOnce(&mut T) -> R, R>(&'static self, change: F) -> R {
        self.with(|cell| change(&mut cell.borrow_mut()))
    }

    pub fn set(&'static self, value: T) {
        self.replace(value);
    }

    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(RefCell::take)
    }

    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}
