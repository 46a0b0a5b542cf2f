//! One client: a socket, and the conversation that is carried on it.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use crate::http::{Conversation, Handler, Need, Output, Rules};

/// Dropping it closes the socket.
pub struct Connection {
    stream: TcpStream,
    conversation: Conversation,
}

impl Connection {
    pub fn new(stream: TcpStream, rules: &Arc<Rules>) -> io::Result<Self> {
        // Or Nagle's algorithm may hold back the end of a reply until its start is acknowledged.
        stream.set_nodelay(true)?;
        let conversation = Conversation::new(rules, stream.peer_addr()?.ip(), Instant::now());
        Ok(Self { stream, conversation })
    }

    pub fn stream(&self) -> &TcpStream {
        &self.stream
    }

    pub fn need(&self) -> Need {
        self.conversation.need()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.conversation.deadline()
    }

    /// Reads once. Even an empty read is passed on: it means that the client has finished.
    pub fn read(&mut self) -> io::Result<()> {
        let mut buffer = [0; 64 * 1024];
        let count = self.stream.read(&mut buffer)?;
        self.conversation.receive(&buffer[..count], Instant::now());
        Ok(())
    }

    /// Runs the handler, slow work included, on this thread. It never touches the socket.
    pub fn answer(&mut self, handler: &dyn Handler) {
        if let Some(work) = self.conversation.answer(handler, Instant::now()) {
            let response = work.run();
            self.conversation.resume(response, Instant::now());
        }
    }

    /// Writes once. The socket may take only a part; the conversation keeps the rest.
    pub fn write(&mut self) -> io::Result<()> {
        let Some(Output::Bytes(bytes)) = self.conversation.output() else {
            unreachable!("a write is needed, and no route answers with a file");
        };
        let count = self.stream.write(bytes)?;
        self.conversation.sent(count, Instant::now());
        if self.conversation.need() == Need::Linger {
            // Closing with input unread would send a reset, which can destroy the last reply.
            self.stream.shutdown(Shutdown::Write)?;
        }
        Ok(())
    }
}
