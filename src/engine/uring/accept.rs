//! Keeping one multishot accept alive, and ending it.

use std::io;
use std::net::{Ipv4Addr, TcpStream};

use super::ring::Ring;
use crate::net::{Acceptor, Connection};
use crate::observe::access_log;

pub struct MultishotAccept {
    pub acceptor: Acceptor,
    state: State,
}

enum State {
    /// It has not begun, or has ended.
    Idle,
    Running {
        key: u64,
    },
    Cancelling,
}

impl MultishotAccept {
    pub fn new(acceptor: Acceptor) -> Self {
        Self { acceptor, state: State::Idle }
    }

    pub fn completed(
        &mut self,
        client: io::Result<TcpStream>,
        is_last: bool,
    ) -> Option<Connection> {
        if is_last {
            self.state = State::Idle;
        }
        let stream = client.inspect_err(|_| self.acceptor.pause()).ok()?;
        // A multishot accept does not say who connected. Asking is a system call, which only
        // the log has a use for.
        let address = access_log::is_on().then(|| stream.peer_addr().ok()).flatten();
        let address = address.map_or(Ipv4Addr::UNSPECIFIED.into(), |address| address.ip());
        Some(Connection::new(stream, address, self.acceptor.listener()?.rules()))
    }

    // ANCHOR: update
    /// Starts accepting or stops, as is due. Returns the last clients when the port closes.
    pub fn update(&mut self, ring: &mut Ring) -> io::Result<Vec<Connection>> {
        let is_stopping =
            self.acceptor.listener().is_none_or(|it| it.rules().stopping_since().is_some());
        match (&self.state, is_stopping) {
            (State::Idle, false) => {
                if let Some(listener) = self.acceptor.listener_unless_paused() {
                    self.state = State::Running { key: ring.accept(listener)? };
                }
            }
            // Closing the listener would not end the accept: the kernel holds the socket open.
            (State::Running { key }, true) => {
                ring.cancel(*key)?;
                self.state = State::Cancelling;
            }
            (State::Idle, true) => return Ok(self.acceptor.close()),
            _ => {}
        }
        Ok(Vec::new())
    }
    // ANCHOR_END: update
}
