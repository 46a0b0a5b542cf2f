//! A thread stays with each client to the end. With a thread for each, strangers decide how many
//! there are. With a fixed pool, as many silent clients as there are workers stall everyone else.

use std::sync::Arc;

use super::blocking::{next_client, refuse, serve};
use crate::http::Handler;
use crate::net::{Connection, Listener, announce};
use crate::observe::jobs::JobTimer;
use crate::pool::{Job, Pool, Refused};

// ANCHOR: run
/// Serves until the process is ended.
pub fn run(
    listener: Listener,
    handler: impl Handler,
    pool: impl Pool<BlockingJob>,
) -> anyhow::Result<()> {
    listener.set_blocking()?;
    announce(listener.address());
    let handler: Arc<dyn Handler> = Arc::new(handler);
    loop {
        let connection = next_client(&listener);
        let timer = JobTimer::queued(connection.socket.number);
        let job = BlockingJob { connection, handler: Arc::clone(&handler), timer };
        if let Err(Refused(job)) = pool.submit(job) {
            refuse(job.connection);
        }
    }
}

/// A connection's whole life, silences included.
pub struct BlockingJob {
    connection: Connection,
    handler: Arc<dyn Handler>,
    timer: JobTimer,
}

impl Job for BlockingJob {
    fn run(self) {
        let _running = self.timer.start();
        serve(self.connection, &*self.handler);
    }
}
// ANCHOR_END: run
