//! Sending a large file in full packets, for steps 6 to 8.

use socket2::SockRef;

use crate::http::{FileRange, Need, Output};
use crate::net::{BYTES_WRITTEN_PER_TURN, Connection};

/// Up to this size, the two extra calls cost more than they save.
const UNCORKED_FILE: u64 = 128 * 1024;

/// Like [`Connection::write`], but a large file is [`corked`].
pub fn write(connection: &mut Connection) -> bool {
    // Only once a head has gone can we see whether a file comes next.
    if connection.need() == Need::Write
        && connection.conversation.more_follows()
        && let Some(Output::Bytes(_)) = connection.conversation.output()
    {
        _ = connection.write_once(BYTES_WRITTEN_PER_TURN);
    }
    corked(connection, Connection::write)
}

// ANCHOR: corked
/// `sendfile` hands TCP 64 KiB at a time, which is no whole number of packets. If an ACK arrives
/// between two pieces, the bytes that are over leave in a packet of their own. TCP_CORK holds them.
pub fn corked<T>(connection: &mut Connection, write: impl FnOnce(&mut Connection) -> T) -> T {
    let is_large = |FileRange { range, .. }: &FileRange| range.end - range.start > UNCORKED_FILE;
    if !matches!(connection.conversation.output(), Some(Output::File(part)) if is_large(part)) {
        return write(connection);
    }
    // These fail only if the socket has, and then so does the write.
    _ = SockRef::from(&connection.socket).set_tcp_cork(true);
    let result = write(connection);
    // Or the last bytes would wait 200 ms for more.
    _ = SockRef::from(&connection.socket).set_tcp_cork(false);
    result
}
// ANCHOR_END: corked
