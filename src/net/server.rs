//! What an engine is given to work with.

use super::{Listener, StopSignal};

/// A port that is open, and the order to close it.
pub struct Server {
    /// Readable while clients are waiting to be accepted.
    pub listener: Listener,
    /// Readable once the server should stop.
    pub stop: StopSignal,
}
