//! Walk a request through the simulated Proactor
//!
//! The main thread does all the reading and writing. Workers see only buffers. You write the three
//! stages that make a decision: each returns what should happen to the connection next.
//! A request is one line, and a client may send several without waiting.

/// A non-blocking socket. Only the main thread has one.
pub trait Socket {
    /// Appends all that has arrived. Returns false if the client has gone for good.
    fn drain_into(&mut self, input: &mut Vec<u8>) -> bool;
    /// Sends as much of `output` as fits, and removes that much from it.
    fn send_from(&mut self, output: &mut Vec<u8>);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// Stages 1 and 2: arm for reading and wait. `on_readable` is called when *new* bytes come.
    AwaitReadable,
    /// Queue the buffers for a worker, which calls `work`.
    ToWorker,
    /// Stage 5: arm for writing and wait. `on_writable` is called when there may be room.
    AwaitWritable,
    Close,
}

#[derive(Default)]
pub struct Buffers {
    pub input: Vec<u8>,
    pub output: Vec<u8>,
}

impl Buffers {
    /// Removes the oldest request from the input, if it is whole.
    fn take_request(&mut self) -> Option<Vec<u8>> {
        let end = self.input.iter().position(|&byte| byte == b'\n')?;
        Some(self.input.drain(..=end).collect())
    }
}

/// Stage 3, on the main thread: read. Parsing is the worker's job.
pub fn on_readable(socket: &mut impl Socket, buffers: &mut Buffers) -> Next {
    todo!()
}

/// Stage 4, on a worker: turn requests into replies with `handle`. No reply is empty.
pub fn work(buffers: &mut Buffers, handle: fn(&[u8]) -> Vec<u8>) -> Next {
    todo!()
}

/// Stage 6, on the main thread: write. The connection stays open for more requests.
pub fn on_writable(socket: &mut impl Socket, buffers: &mut Buffers) -> Next {
    todo!()
}
