//! Sending a file without copying it, when that cannot stall the loop.

use crate::http::{FileRange, Output};
use crate::net::Connection;
use crate::page_cache;

const PIECE: u64 = 256 * 1024;
const PIECES_PER_TURN: usize = 4;

// ANCHOR: sendfile
/// The ring has no `sendfile`, so this is the ordinary call, made only for pieces that are in the
/// page cache. Says whether it stopped at one that is not, which the ring must then read.
pub fn send_until_cold(connection: &mut Connection) -> bool {
    for _ in 0..PIECES_PER_TURN {
        let Some(Output::File(FileRange { file, range })) = connection.conversation.output() else {
            break;
        };
        let length = (range.end - range.start).min(PIECE);
        if !page_cache::holds(file, range.start..range.start + length) {
            return true;
        }
        if !connection.write_once(length as usize).is_ok_and(|count| count as u64 == length) {
            break;
        }
    }
    false
}
// ANCHOR_END: sendfile
