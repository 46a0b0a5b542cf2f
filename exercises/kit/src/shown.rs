//! Values in a form that fits in an explanation.

use std::fmt::Debug;

const MOST_BYTES: usize = 28;
const MOST_CHARACTERS: usize = 100;

/// "1 permit", "2 permits".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Bytes as a string literal. Of many, only the two ends and the count.
pub fn quoted(bytes: &[u8]) -> String {
    if bytes.len() <= MOST_BYTES {
        return format!("\"{}\"", bytes.escape_ascii());
    }
    let (start, end) = (&bytes[..8], &bytes[bytes.len() - 5..]);
    format!("\"{}…{}\" ({} bytes)", start.escape_ascii(), end.escape_ascii(), bytes.len())
}

/// A value's `Debug` form, without its middle if it is long.
pub fn brief(value: &dyn Debug) -> String {
    let full: Vec<char> = format!("{value:?}").chars().collect();
    if full.len() <= MOST_CHARACTERS {
        return String::from_iter(full);
    }
    let (start, end) = (&full[..MOST_CHARACTERS / 3], &full[full.len() - MOST_CHARACTERS / 3..]);
    format!("{} … {}", String::from_iter(start), String::from_iter(end))
}

/// Fails unless the bytes are the same. `what` names them, as in "`input`".
pub fn ensure_bytes(found: &[u8], expected: &[u8], what: &str) {
    if found == expected {
        return;
    }
    let alike = found.iter().zip(expected).take_while(|(a, b)| a == b).count();
    let place = if found.len().max(expected.len()) > MOST_BYTES {
        format!(" The first {alike} bytes are right.")
    } else {
        String::new()
    };
    crate::fail!("{what} should be {}, but is {}.{place}", quoted(expected), quoted(found))
}

/// Fails unless `whole` begins with `found`.
pub fn ensure_prefix(found: &[u8], whole: &[u8], what: &str) {
    ensure_bytes(found, &whole[..found.len().min(whole.len())], what);
}

/// Fails unless the lists hold the same items, as often, in any order.
pub fn ensure_same_items<T: Debug + Ord>(mut found: Vec<T>, mut expected: Vec<T>, what: &str) {
    found.sort();
    expected.sort();
    let alike = found.iter().zip(&expected).take_while(|(a, b)| a == b).count();
    let difference = match (found.get(alike), expected.get(alike)) {
        (None, None) => return,
        (Some(extra), None) => format!("{extra:?} is one too many"),
        (Some(extra), Some(next)) if extra < next => format!("{extra:?} is one too many"),
        (_, Some(missing)) => format!("{missing:?} is missing"),
    };
    crate::fail!("{what} should be {}, not {}: {difference}.", brief(&expected), brief(&found))
}
