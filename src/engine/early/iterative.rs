//! One client at a time. The second waits until the first has left.

use super::blocking::{next_client, serve};
use crate::http::Handler;
use crate::net::{Listener, announce};

// ANCHOR: run
/// Serves until the process is ended.
pub fn run(listener: Listener, handler: impl Handler) -> anyhow::Result<()> {
    listener.set_blocking()?;
    announce(listener.address());
    loop {
        serve(next_client(&listener), &handler);
    }
}
// ANCHOR_END: run
