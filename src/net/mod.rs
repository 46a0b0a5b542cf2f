//! Sockets, deadlines and signals.
//!
//! A request passes through [`Connection`] and, in steps 1 to 5, [`Parked`]. The rest are chores
//! that every engine needs and none is about.

mod acceptor;
mod connection;
mod deadlines;
mod listener;
mod parked;
mod server;
mod signals;
mod table;
#[allow(unsafe_code)]
mod tcp_state;

pub use acceptor::Acceptor;
pub use connection::{BYTES_WRITTEN_PER_TURN, Connection, READ_SIZE, Socket, Trigger};
pub use deadlines::TICK;
pub use listener::{Listener, announce};
pub use parked::{Parked, SocketHandle};
pub use server::Server;
pub use signals::StopSignal;
pub use table::{LISTENER, STOP, Table, Token, WORK_DONE};
