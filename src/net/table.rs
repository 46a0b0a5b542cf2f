//! A loop's connections, each found by its token.

use std::collections::BTreeSet;
use std::time::Instant;

use super::Connection;

// The kernel keeps 64 bits for us with each descriptor, and gives them back with its events.
// For a client they are its token. No table grows large enough for a token to be one of these.

/// The event's data when clients are waiting to be accepted.
pub const LISTENER: u64 = u64::MAX;
/// The event's data when a signal has asked the server to stop.
pub const STOP: u64 = u64::MAX - 1;
/// The event's data when workers have results for a loop.
pub const WORK_DONE: u64 = u64::MAX - 2;

// ANCHOR: token
/// Names one connection, for ever. A descriptor cannot: the kernel gives the same number to
/// the next client. A slot is reused too, but under a new generation, so an event or a result
/// that comes late finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    pub(super) index: u32,
    generation: u32,
}
// ANCHOR_END: token

impl From<Token> for u64 {
    fn from(token: Token) -> Self {
        (u64::from(token.index) << 32) | u64::from(token.generation)
    }
}

impl From<u64> for Token {
    fn from(bits: u64) -> Self {
        Self { index: (bits >> 32) as u32, generation: bits as u32 }
    }
}

/// A map from tokens to connections. With each it can keep a `State` of the engine's own.
#[derive(Default)]
pub struct Table<State = ()> {
    pub(super) slots: Vec<Slot<State>>,
    vacant: Vec<u32>,
    /// When to look at which slot's deadline, soonest first. Each slot has at most one alarm.
    pub(super) alarms: BTreeSet<(Instant, u32)>,
}

#[derive(Default)]
pub(super) struct Slot<State> {
    generation: u32,
    state: State,
    /// Absent while the slot is vacant, and while a job has the connection.
    pub connection: Option<Connection>,
    pub alarm: Option<Instant>,
}

impl<State: Default> Table<State> {
    /// Whether every token has been released.
    pub fn is_empty(&self) -> bool {
        self.vacant.len() == self.slots.len()
    }

    /// A new token with an empty slot.
    pub fn reserve(&mut self) -> Token {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() as u32 - 1
        });
        self.token_at(index)
    }

    pub(super) fn token_at(&self, index: u32) -> Token {
        Token { index, generation: self.slots[index as usize].generation }
    }

    fn slot(&mut self, token: Token) -> Option<&mut Slot<State>> {
        self.slots.get_mut(token.index as usize).filter(|slot| slot.generation == token.generation)
    }

    /// Fills a token's slot, and starts to keep the connection's deadline.
    pub fn put(&mut self, token: Token, connection: Connection) {
        self.slot(token).expect("the token is reserved").connection = Some(connection);
        self.schedule_alarm(token);
    }

    /// Puts a new connection under a new token.
    pub fn insert(&mut self, connection: Connection) -> Token {
        let token = self.reserve();
        self.put(token, connection);
        token
    }

    /// `None` if the connection has been closed, or taken.
    pub fn get(&mut self, token: Token) -> Option<&mut Connection> {
        self.slot(token)?.connection.as_mut()
    }

    /// Like [`get`](Self::get), with the engine's state for the connection.
    pub fn get_with_state(&mut self, token: Token) -> Option<(&mut Connection, &mut State)> {
        let slot = self.slot(token)?;
        Some((slot.connection.as_mut()?, &mut slot.state))
    }

    /// Moves the connection out and keeps its slot. While it is out, it cannot expire.
    pub fn take(&mut self, token: Token) -> Option<Connection> {
        self.slot(token)?.connection.take()
    }

    /// Ends the token's life, and closes the connection if it is here.
    pub fn release(&mut self, token: Token) {
        let Some(slot) = self.slot(token) else { return };
        let alarm = slot.alarm;
        *slot = Slot { generation: token.generation.wrapping_add(1), ..Slot::default() };
        if let Some(alarm) = alarm {
            self.alarms.remove(&(alarm, token.index));
        }
        self.vacant.push(token.index);
    }
}
