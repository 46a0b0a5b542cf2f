//! Databases, and the pool that lends out connections to them.
//!
//! Start at [`DbPool`]. It keeps connections in a [`ResourcePool`](crate::sync::ResourcePool) and
//! replaces those that break. [`DbConnection`] is the little that SQLite and MySQL have in common.

#![cfg_attr(not(feature = "sqlite"), allow(dead_code, unused_imports))]

mod connection;
mod error;
mod guard;
mod healing;
mod location;
#[cfg(feature = "mysql")]
mod mysql;
mod pinned;
mod pool;
mod row;
pub mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use connection::{Connector, DbConnection, Dialect, Value};
pub use error::DbError;
pub use guard::DbGuard;
pub use healing::Slot;
pub(crate) use pinned::PinnedFile;
pub use pool::{DbPool, SlotGuard, SlotPool};
pub use row::{Cell, MAX_RESULT_BYTES, Row};
pub use schema::Table;

/// The longest that any one of waiting for the pool, connecting and querying may take.
pub const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(2);
