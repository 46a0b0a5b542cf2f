//! Give the kernel its buffers back
//!
//! A buffer for each idle connection wastes memory. Instead the server lends the ring a few, and
//! the kernel picks one only when data arrives. The completion says which. That buffer is then
//! yours, and the kernel has one fewer until you give it back.

pub type BufferId = u16;

/// A receive found every buffer in use. The connection is healthy and its data is still waiting.
pub const ENOBUFS: i32 = 105;

pub trait Ring {
    /// The whole buffer, whatever part of it was filled.
    fn buffer(&self, id: BufferId) -> &[u8];
    /// From this moment the kernel may write into it again.
    fn give_back(&mut self, id: BufferId);
}

pub struct Completion {
    /// Bytes received, 0 at the end of the stream, or an error number with a minus sign.
    pub result: i32,
    /// The buffer that the kernel picked. Always there with data, and sometimes without.
    pub buffer: Option<BufferId>,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    ReceiveAgain,
    Close,
}

/// Appends what was received to `input`, and leaves the ring with all its buffers.
/// `input` is `None` if the connection was closed while this receive was in flight.
///
/// Receive again after data or `ENOBUFS`, and if you like after `EINTR` or `EAGAIN`. Close at the
/// end of the stream, after any other error, and if the connection is closed already.
pub fn on_receive(done: Completion, input: Option<&mut Vec<u8>>, ring: &mut impl Ring) -> Next {
    todo!()
}
