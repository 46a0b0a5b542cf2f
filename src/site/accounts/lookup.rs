//! Looking up the members of many requests in one read of the database.
//!
//! SQLite locks a file at the start of every read and unlocks it at the end, which costs more than
//! finding a row. So a worker that has looked up its own member goes on to those of the requests
//! that are still queued, in one transaction. All of them arrived before that began, so none
//! misses a logout that was finished before it was sent.

use std::mem;
use std::sync::{Arc, Mutex, Weak};

use super::token::SessionToken;
use super::{Member, store};
use crate::db::{DbError, DbGuard, DbPool, TIMEOUT};

/// Bounds the list, and how long a worker is kept from its own reply.
const MAX_WAITING: usize = 128;
/// For fewer than this, beginning and ending a transaction costs more than it saves.
const MIN_BATCH: usize = 4;

/// Being here is only an offer. A lookup that nobody has done is done by its own job.
static WAITING: Mutex<Vec<Weak<Lookup>>> = Mutex::new(Vec::new());

/// The question of who sent one request.
pub struct Lookup {
    /// The database that knows.
    pub pool: Arc<DbPool>,
    /// The oldest first.
    tokens: Vec<SessionToken>,
    state: Mutex<State>,
}

enum State {
    Queued,
    /// Another job has asked. It may have found nobody.
    Answered(Option<Member>),
    /// Its own job has begun, and will not look here again.
    Begun,
}

impl Lookup {
    /// Call this once the request has arrived. It does not wait.
    pub fn queue(pool: &Arc<DbPool>, tokens: Vec<SessionToken>) -> Arc<Self> {
        let lookup = Arc::new(Self { pool: Arc::clone(pool), tokens, state: State::Queued.into() });
        // MySQL's cost is the round trips, which are better spread over the pool's connections.
        if pool.file().is_some() {
            let mut waiting = WAITING.lock().unwrap();
            if waiting.len() < MAX_WAITING {
                waiting.push(Arc::downgrade(&lookup));
            }
        }
        lookup
    }

    // ANCHOR: member
    /// Whoever is logged in with the newest token that is still good.
    pub fn member(&self) -> Result<Option<Member>, DbError> {
        let state = mem::replace(&mut *self.state.lock().unwrap(), State::Begun);
        if let State::Answered(member) = state {
            return Ok(member);
        }
        let mut connection = self.pool.borrow(TIMEOUT)?;
        let member = self.ask(&mut connection)?;
        // After a failure, the rest ask for themselves, and each gets an error of its own.
        _ = self.answer_queued(&mut connection);
        Ok(member)
    }

    fn answer_queued(&self, connection: &mut DbGuard) -> Result<(), DbError> {
        let waiting = mem::take(&mut *WAITING.lock().unwrap());
        let mut queued = waiting.iter().filter_map(Weak::upgrade).filter(|other| {
            Arc::ptr_eq(&other.pool, &self.pool)
                && matches!(*other.state.lock().unwrap(), State::Queued)
        });
        if queued.clone().take(MIN_BATCH).count() < MIN_BATCH {
            return Ok(());
        }
        connection.transaction(|connection| {
            queued.try_for_each(|other| {
                let member = other.ask(connection)?;
                *other.state.lock().unwrap() = State::Answered(member);
                Ok(())
            })
        })
    }
    // ANCHOR_END: member

    fn ask(&self, connection: &mut DbGuard) -> Result<Option<Member>, DbError> {
        let find = |token| store::find_member(connection, token).transpose();
        self.tokens.iter().rev().find_map(find).transpose()
    }
}
