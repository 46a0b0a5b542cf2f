//! One silent client stops everyone
//!
//! This server gives each client a thread, so that a slow one holds up nobody else. Yet while
//! one client sits connected and silent, no other is served. Find out why, and mend it.

use std::thread;

/// Calls `serve` for each client, each on a thread of its own, as soon as the client arrives.
/// Once no more clients come, sleeps until all of them have been served. `serve` never panics.
pub fn run_server<C: Send + 'static>(clients: impl Iterator<Item = C>, serve: fn(C)) {
    let threads = clients.map(|client| thread::spawn(move || serve(client)));
    for thread in threads {
        thread.join().unwrap();
    }
}
