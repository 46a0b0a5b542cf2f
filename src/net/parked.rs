//! Where connections wait for their sockets, in steps 1 to 5.
//!
//! A connection is either parked here with epoll watching it, or owned by one thread with epoll
//! ignoring it. EPOLLONESHOT makes the two changes coincide, so two threads never get one socket.
//! In the simulated Proactor a worker owns only the conversation, and the socket is held here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use nix::sys::epoll::{Epoll, EpollEvent, EpollFlags};

use super::{Connection, Socket, Table, Token, Trigger};
use crate::http::{Conversation, Need};

/// The sockets that no thread is reading or writing.
pub struct Parked {
    epoll: Arc<Epoll>,
    /// The same for every socket.
    pub trigger: Trigger,
    /// A map from tokens to connections, which also keeps their deadlines.
    table: Mutex<Table>,
    /// The sockets whose conversations are with a worker.
    held_sockets: Mutex<HashMap<Token, Socket>>,
}

impl Parked {
    /// Parked sockets are registered with `epoll`, each with its token as the event's data.
    pub fn new(epoll: &Arc<Epoll>, trigger: Trigger) -> Arc<Self> {
        let (table, held_sockets) = Default::default();
        Arc::new(Self { epoll: Arc::clone(epoll), trigger, table, held_sockets })
    }

    // ANCHOR: add
    /// Parks a new connection until its first bytes arrive.
    pub fn add(&self, connection: Connection) {
        let mut table = self.table.lock().unwrap();
        let token = table.reserve();
        // epoll_ctl, EPOLL_CTL_ADD
        match self.epoll.add(&connection.socket, self.event(token, &connection)) {
            Ok(()) => table.put(token, connection),
            Err(_) => table.release(token),
        }
    }

    /// What epoll is to report, once, and the data that it is to report it with.
    fn event(&self, token: Token, connection: &Connection) -> EpollEvent {
        let flags = connection.interest() | EpollFlags::EPOLLONESHOT | self.trigger.flag();
        EpollEvent::new(flags, token.into())
    }
    // ANCHOR_END: add

    // ANCHOR: park
    /// Takes a connection that epoll has reported, and so disarmed. The caller must park it again.
    pub fn take(&self, token: Token) -> Option<Connection> {
        self.table.lock().unwrap().take(token)
    }

    /// Has epoll report the connection once it can do what it needs next, or closes it.
    pub fn park(&self, token: Token, connection: Connection) {
        if connection.need() == Need::Close {
            self.table.lock().unwrap().release(token);
            drop(connection); // close
        } else {
            self.arm_and_store(token, connection);
        }
    }

    fn arm_and_store(&self, token: Token, connection: Connection) {
        // Locked across both steps, or the event could arrive and find nothing in the table.
        let mut table = self.table.lock().unwrap();
        // epoll_ctl, EPOLL_CTL_MOD
        match self.epoll.modify(&connection.socket, &mut self.event(token, &connection)) {
            Ok(()) => table.put(token, connection),
            Err(_) => table.release(token),
        }
    }
    // ANCHOR_END: park

    /// Keeps a socket here, still disarmed, while its conversation goes to a worker.
    pub fn hold(self: &Arc<Self>, token: Token, socket: Socket) -> SocketHandle {
        self.held_sockets.lock().unwrap().insert(token, socket);
        SocketHandle { token, parked: Arc::clone(self) }
    }

    /// Whether every connection has been closed, those that threads have taken included.
    pub fn is_empty(&self) -> bool {
        self.table.lock().unwrap().is_empty()
    }

    /// Closes the parked connections whose deadline has passed.
    pub fn close_expired(&self) {
        let expired = self.table.lock().unwrap().remove_expired(Instant::now());
        drop(expired);
    }

    /// For when all the deadlines have moved, as they do at a stop.
    pub fn reschedule_all(&self) {
        self.table.lock().unwrap().schedule_all_alarms();
    }
}

// ANCHOR: handle
/// Stands for a held socket. Its fields are private, and it has no way to read or to write.
pub struct SocketHandle {
    token: Token,
    parked: Arc<Parked>,
}

impl SocketHandle {
    /// Puts the conversation back beside its socket, and has epoll report that to the main thread.
    /// Even a connection that needs only closing goes back, for the main thread to close.
    pub fn rearm(self, conversation: Conversation) {
        let socket = self.parked.held_sockets.lock().unwrap().remove(&self.token);
        let socket = socket.expect("a socket is held for as long as its handle exists");
        self.parked.arm_and_store(self.token, Connection { socket, conversation });
    }

    /// Whether the client has given up waiting.
    pub fn has_hung_up(&self) -> bool {
        self.parked.held_sockets.lock().unwrap()[&self.token].has_hung_up()
    }
}
// ANCHOR_END: handle
