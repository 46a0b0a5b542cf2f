//! A simulated Proactor: the main thread reads and writes, and a worker only answers.

use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::connection::Connection;
use crate::http::{Handler, Need, Rules};
use crate::parking::{Event, Parking};
use crate::pool::Pool;

/// How often deadlines are looked at.
const TICK: Duration = Duration::from_millis(250);

pub fn run(
    listener: &TcpListener,
    rules: &Arc<Rules>,
    handler: Arc<dyn Handler>,
    pool: &Pool,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let parking = Arc::new(Parking::new(listener)?);
    let mut last_tick = Instant::now();
    loop {
        for event in parking.wait(TICK)? {
            // An error ends that client's connection, and is no concern of the others.
            match event {
                Event::Arrival => _ = accept(listener, rules, &parking),
                Event::Ready(connection) => {
                    let Ok(Some(connection)) = transfer(*connection, &parking) else { continue };
                    let (handler, parking) = (Arc::clone(&handler), Arc::clone(&parking));
                    pool.submit(move || _ = serve(connection, &*handler, &parking));
                }
            }
        }
        if last_tick.elapsed() >= TICK {
            parking.close_expired();
            last_tick = Instant::now();
        }
    }
}

/// Takes one client. The listener is level-triggered, so epoll reports any others again.
fn accept(listener: &TcpListener, rules: &Arc<Rules>, parking: &Parking) -> io::Result<()> {
    let (stream, _) = listener.accept().inspect_err(|error| {
        if error.kind() != ErrorKind::WouldBlock {
            // Most likely out of descriptors. Trying again at once would spin.
            thread::sleep(Duration::from_millis(10));
        }
    })?;
    // On Linux a socket does not inherit this from its listener.
    stream.set_nonblocking(true)?;
    parking.admit(Connection::new(stream, rules)?)
}

/// On the main thread: reads or writes once, so that no client can keep the others waiting.
/// Returns the connection if it now has input for a worker, and otherwise parks it.
fn transfer(mut connection: Connection, parking: &Parking) -> io::Result<Option<Connection>> {
    let outcome = match connection.need() {
        Need::Write => connection.write(),
        _ => connection.read(),
    };
    match outcome {
        Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
        // A write can lead here too, when the next request came along with the last.
        _ if connection.need() == Need::Answer => Ok(Some(connection)),
        _ => parking.park(connection).map(|()| None),
    }
}

/// On a worker: turns input into output, in buffers alone.
fn serve(mut connection: Connection, handler: &dyn Handler, parking: &Parking) -> io::Result<()> {
    connection.answer(handler);
    // For writing if there is a reply, and for reading if the request is incomplete.
    parking.park(connection)
}
