//! The Date field. It changes once a second, so each thread formats it once a second.

use std::cell::RefCell;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// Every HTTP date has the same length.
type Line = [u8; "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n".len()];

thread_local! {
    /// The line, and when it stops being true.
    static CURRENT: RefCell<Option<(Line, Instant)>> = const { RefCell::new(None) };
}

/// Adds the field to a head.
pub fn append_to(head: &mut Vec<u8>, now: Instant) {
    CURRENT.with_borrow_mut(|current| match current {
        Some((line, end)) if now < *end => head.extend_from_slice(line),
        _ => head.extend_from_slice(&current.insert(format_afresh(now)).0),
    })
}

#[cold]
fn format_afresh(now: Instant) -> (Line, Instant) {
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let text = format!("Date: {}\r\n", httpdate::fmt_http_date(UNIX_EPOCH + time));
    let line = text.as_bytes().try_into().expect("the length is fixed");
    (line, now + (Duration::from_secs(time.as_secs() + 1) - time))
}
