//! Channels.

use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe};
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::runtime::{self, WaitQueue, What, step};

struct Channel<T> {
    /// The real lock, which no thread holds across a step.
    state: Mutex<State<T>>,
    bound: usize,
    readable: WaitQueue,
    writable: WaitQueue,
}

struct State<T> {
    messages: VecDeque<T>,
    /// Whether the receiver is asleep in `recv`. A channel with a bound of 0 has room only then.
    is_awaited: bool,
    has_sender: bool,
    has_receiver: bool,
}

#[track_caller]
fn remark(text: &'static str) {
    runtime::record(Some(Location::caller()), What::Remark(text.into()));
}

impl<T> Channel<T> {
    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().expect("nothing panics under this lock")
    }

    #[track_caller]
    fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        step();
        let mut state = self.state();
        if !state.has_receiver {
            remark("no receiver");
            return Err(TrySendError::Disconnected(message));
        }
        let is_handed_over = self.bound == 0 && state.is_awaited;
        if state.messages.len() >= self.bound && !is_handed_over {
            remark("full");
            return Err(TrySendError::Full(message));
        }
        state.is_awaited = false;
        state.messages.push_back(message);
        let woken = self.readable.wake_one();
        let what = woken.map_or(What::Reaches, |id| What::Notifies(Some(id), 1));
        runtime::record(Some(Location::caller()), what);
        Ok(())
    }

    #[track_caller]
    fn send(&self, mut message: T) -> Result<(), SendError<T>> {
        loop {
            match self.try_send(message) {
                Ok(()) => return Ok(()),
                Err(TrySendError::Disconnected(message)) => return Err(SendError(message)),
                Err(TrySendError::Full(back)) => message = back,
            }
            self.writable.sleep();
        }
    }

    #[track_caller]
    fn recv(&self, timeout: Option<Duration>) -> Result<T, RecvTimeoutError> {
        step();
        let deadline = timeout.and_then(|timeout| runtime::now().checked_add(timeout));
        let mut has_slept = false;
        loop {
            let mut state = self.state();
            state.is_awaited = false;
            if let Some(message) = state.messages.pop_front() {
                remark("gets one");
                self.writable.wake_one();
                return Ok(message);
            } else if !state.has_sender {
                remark("no sender is left");
                return Err(RecvTimeoutError::Disconnected);
            }
            // A sender that waits on a channel with a bound of 0 has a message to hand over.
            let is_offered = self.writable.wake_one().is_some();
            let left = deadline.map(|deadline| deadline.saturating_sub(runtime::now()));
            if left == Some(Duration::ZERO) && !is_offered {
                remark(if has_slept { "still empty" } else { "empty" });
                return Err(RecvTimeoutError::Timeout);
            }
            state.is_awaited = true;
            drop(state);
            self.readable.sleep_at(Location::caller(), left.filter(|_| !is_offered));
            has_slept = true;
        }
    }
}

/// What all the senders of a channel share. It is dropped with the last of them.
struct Sending<T>(Arc<Channel<T>>);

impl<T> Drop for Sending<T> {
    fn drop(&mut self) {
        step();
        self.0.state().has_sender = false;
        runtime::record(None, What::Does("drops the last sender".into()));
        self.0.readable.wake_all();
    }
}

pub struct Sender<T>(Arc<Sending<T>>);
pub struct SyncSender<T>(Arc<Sending<T>>);
/// Like the real one, it is not `Sync`.
pub struct Receiver<T>(Arc<Channel<T>>, PhantomData<Cell<()>>);

impl<T> RefUnwindSafe for Receiver<T> {}

pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = sync_channel(usize::MAX);
    (Sender(sender.0), receiver)
}

pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let messages = VecDeque::new();
    let state = State { messages, is_awaited: false, has_sender: true, has_receiver: true };
    let (readable, writable) = Default::default();
    let channel = Arc::new(Channel { state: Mutex::new(state), bound, readable, writable });
    (SyncSender(Arc::new(Sending(Arc::clone(&channel)))), Receiver(channel, PhantomData))
}

macro_rules! senders {
    ($($Sender:ident),+) => {$(
        impl<T> $Sender<T> {
            #[track_caller]
            pub fn send(&self, message: T) -> Result<(), SendError<T>> {
                self.0.0.send(message)
            }
        }

        impl<T> Clone for $Sender<T> {
            fn clone(&self) -> Self {
                Self(Arc::clone(&self.0))
            }
        }

        impl<T> fmt::Debug for $Sender<T> {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.debug_struct(stringify!($Sender)).finish_non_exhaustive()
            }
        }
    )+};
}

senders!(Sender, SyncSender);

impl<T> SyncSender<T> {
    #[track_caller]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0.0.try_send(message)
    }
}

impl<T> Receiver<T> {
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.0.recv(None).map_err(|_| RecvError)
    }

    #[track_caller]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.0.recv(Some(timeout))
    }

    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.recv_timeout(Duration::ZERO).map_err(|error| match error {
            RecvTimeoutError::Timeout => TryRecvError::Empty,
            RecvTimeoutError::Disconnected => TryRecvError::Disconnected,
        })
    }

    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }

    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self)
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        step();
        self.0.state().has_receiver = false;
        self.0.writable.wake_all();
        let unread = std::mem::take(&mut self.0.state().messages);
        drop(unread);
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Receiver").finish_non_exhaustive()
    }
}

macro_rules! iterator {
    ($Iter:ident<$($life:lifetime,)? T>($Receiver:ty), $receive:ident) => {
        #[derive(Debug)]
        pub struct $Iter<$($life,)? T>($Receiver);

        impl<$($life,)? T> Iterator for $Iter<$($life,)? T> {
            type Item = T;

            #[track_caller]
            fn next(&mut self) -> Option<T> {
                self.0.$receive().ok()
            }
        }
    };
}

iterator!(Iter<'a, T>(&'a Receiver<T>), recv);
iterator!(TryIter<'a, T>(&'a Receiver<T>), try_recv);
iterator!(IntoIter<T>(Receiver<T>), recv);

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}
