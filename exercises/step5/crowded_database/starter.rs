//! A limit that limits nothing
//!
//! The database copes with only a few queries at once, so each login first takes a pass, and
//! waits if none is free. The database is swamped all the same. Its log shows as many queries at
//! once as the server has workers.

pub trait Backend {
    /// A guard. The pass goes back when it is dropped.
    type Pass;

    /// Sleeps until a pass is free.
    fn take_pass(&self) -> Self::Pass;
    /// A query. Only a thread that holds a pass may make one.
    fn stored_hash(&self, name: &str) -> u64;
    /// Slow on purpose, and nothing to do with the database: do not hold a pass meanwhile.
    fn hash(&self, password: &str) -> u64;
}

/// Returns whether the password's hash is the one that is stored for `name`.
pub fn log_in(backend: &impl Backend, name: &str, password: &str) -> bool {
    let _ = backend.take_pass();
    let stored = backend.stored_hash(name);
    backend.hash(password) == stored
}
