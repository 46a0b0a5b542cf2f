//! Blocking sockets: a thread stays with its client until the client leaves.

use std::io::{self, ErrorKind};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::connection::Connection;
use crate::http::{Handler, Need, Rules};

pub fn run(listener: &TcpListener, rules: &Arc<Rules>, handler: &dyn Handler) -> ! {
    loop {
        let stream = next_client(listener);
        // An error ends that client's connection, and is no concern of the others.
        _ = serve(stream, rules, handler);
    }
}

fn next_client(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept() {
            Ok((stream, _)) => return stream,
            // Most likely out of descriptors. Trying again at once would spin.
            Err(_) => thread::sleep(Duration::from_millis(10)),
        }
    }
}

fn serve(stream: TcpStream, rules: &Arc<Rules>, handler: &dyn Handler) -> io::Result<()> {
    let mut connection = Connection::new(stream, rules)?;
    loop {
        set_timeouts(&connection)?;
        match connection.need() {
            Need::Read | Need::Linger => connection.read().or_else(unless_interrupted)?,
            Need::Answer | Need::Resume => connection.answer(handler),
            Need::Write => connection.write().or_else(unless_interrupted)?,
            Need::Close => return Ok(()),
        }
    }
}

/// A call with a timeout fails when the process is stopped and continued. It can be made again.
fn unless_interrupted(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::Interrupted { Ok(()) } else { Err(error) }
}

/// Makes the next read or write give up at the connection's deadline.
fn set_timeouts(connection: &Connection) -> io::Result<()> {
    let Some(deadline) = connection.deadline() else { return Ok(()) };
    let time_left = deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
    connection.stream().set_read_timeout(Some(time_left))?;
    connection.stream().set_write_timeout(Some(time_left))
}
