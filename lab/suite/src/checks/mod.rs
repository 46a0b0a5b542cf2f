//! The checks, in groups by the chapter that explains them. A check is named for its function.

/// Lists checks as `function: [what it needs]`.
macro_rules! checks {
    ($chapter:literal, $kind:ident: $($function:ident: [$($need:expr),*]),+ $(,)?) => {
        [$($crate::Check {
            name: stringify!($function),
            chapter: $chapter,
            needs: &[$($need),*],
            run: $crate::Run::$kind($function),
        }),+]
    };
}

pub mod accounts;
mod crowds;
mod files;
mod framing;
mod lifecycle;
mod limits;
mod output;
mod protocol;
mod slow_readers;
pub mod stages;

use std::thread;
use std::time::Duration;

use crate::{Check, Client, Failure, Target, Verdict, request};

const HELLO: &str = "Hello, World!";

pub fn all() -> Vec<Check> {
    [
        protocol::all(),
        framing::all(),
        files::all(),
        limits::all(),
        slow_readers::all(),
        crowds::all(),
        lifecycle::all(),
        output::all(),
        accounts::all(),
    ]
    .concat()
}

fn say_hello(client: &mut Client) -> Verdict {
    client.get("/demo/hello")?.expect_ok(HELLO)
}

/// Asks for a reply that takes `millis`, and does not wait for it.
fn begin_sleep(mut client: Client, millis: u32) -> Result<Client, Failure> {
    client.send(request(&format!("GET /demo/sleep?ms={millis}"), &[]))?;
    Ok(client)
}

/// Long enough that what is sent next most likely comes in a read of its own. A right server
/// passes either way.
fn pause() {
    thread::sleep(Duration::from_millis(100));
}

/// Expects `status`, announced as the last reply, and then an orderly close.
fn expect_rejection(target: &Target, request: impl AsRef<[u8]>, status: u16) -> Verdict {
    let mut client = target.connect()?;
    client.ask(request)?.with_status(status)?.with_field("Connection", "close")?;
    client.expect_end()
}

/// Runs `task` on `count` threads at once, giving each its number.
fn at_once<T: Send>(
    count: usize,
    task: impl Fn(usize) -> Result<T, Failure> + Sync,
) -> Result<Vec<T>, Failure> {
    let (start, task) = (&std::sync::Barrier::new(count), &task);
    thread::scope(|scope| {
        let spawn = |number| {
            scope.spawn(move || {
                start.wait();
                task(number)
            })
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().expect("checks do not panic")).collect()
    })
}
