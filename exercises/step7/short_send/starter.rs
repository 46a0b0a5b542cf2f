//! Finish a send that the kernel left short
//!
//! With io_uring you ask for a send and hear later how it went. It may have taken only some of the
//! bytes. And two sends in flight on one socket may be carried out in either order.

pub trait Ring {
    /// Starts a send. Its result comes to `on_completion` later. This ring copies the bytes.
    fn send(&mut self, bytes: &[u8]);
}

/// The error number of a send that failed.
#[derive(Debug, PartialEq)]
pub struct Errno(pub i32);

/// Gets each queued byte to the client once and in order, with at most one send in flight.
#[derive(Default)]
pub struct Sender {
    /// All that the kernel has not yet confirmed.
    unsent: Vec<u8>,
    in_flight: bool,
}

impl Sender {
    /// Adds a reply. It may be called at any time.
    pub fn queue(&mut self, reply: &[u8], ring: &mut impl Ring) {
        todo!()
    }

    /// `result` is the number of bytes sent, or an error number with a minus sign.
    /// After an error, send nothing more, whatever is queued.
    pub fn on_completion(&mut self, result: i32, ring: &mut impl Ring) -> Result<(), Errno> {
        todo!()
    }
}
