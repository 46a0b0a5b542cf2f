//! Sending a file without copying it, when that cannot stall the loop.

use crate::engine::cork::corked;
use crate::http::{FileRange, Output};
use crate::net::{BYTES_WRITTEN_PER_TURN, Connection};
use crate::page_cache;

// ANCHOR: sendfile
/// The ring has no `sendfile`, so this is the ordinary call, made only for bytes that are in the
/// page cache. Says whether the next ones are not, which the ring must then read.
pub fn send_until_cold(connection: &mut Connection) -> bool {
    let Some(Output::File(FileRange { file, range })) = connection.conversation.output() else {
        return false;
    };
    let wanted = range.start..range.end.min(range.start + BYTES_WRITTEN_PER_TURN as u64);
    let cached = page_cache::cached_length(file, wanted);
    if cached > 0 {
        // After a failure that matters, the need is `Close`.
        _ = corked(connection, |connection| connection.write_once(cached as usize));
    }
    cached == 0
}
// ANCHOR_END: sendfile
