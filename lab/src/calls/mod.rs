//! `cargo lab calls`: the system calls of one connection, from accept to close.

mod explain;
mod ring;
mod select;
mod strace;
mod table;

use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use stepwise_suite::{PATIENCE, Program, request};

use crate::bench::Catalogue;
use crate::interrupt;
use crate::machine::installed;
pub use table::Calls;

pub const USUAL_PATH: &str = "/demo/hello";
/// In the server's own folder.
const LOG: &str = "strace.log";
/// A server that makes no call for this long is taken to be waiting for the client.
const QUIET: Duration = Duration::from_millis(60);

#[derive(clap::Args)]
pub struct Flags {
    /// step4, "step0 --model fork" in quotes, or the path of an executable that takes --port 0 and prints its URL
    server: String,
    /// What to ask for
    #[arg(long, default_value = USUAL_PATH)]
    path: String,
}

pub fn run(flags: &Flags) -> anyhow::Result<()> {
    println!("{}", capture(&flags.server, &flags.path)?);
    Ok(())
}

/// Starts `server` under strace, and is its only client.
pub fn capture(server: &str, path: &str) -> anyhow::Result<Calls> {
    ensure!(path.starts_with('/'), "--path must begin with a slash, as {USUAL_PATH} does");
    let strace = installed("strace")
        .context("strace is not installed. On Debian or Ubuntu: sudo apt install strace")?;
    let (executable, flags) = Catalogue::new(false).resolve(server)?;
    let program = Program::new(strace)
        .with(["-f", "-ttt", "-s", "48", "-o", LOG, "-e", ring::HOLD_EACH_ENTER])
        .with([executable])
        .with(flags);

    let (done, until_done) = mpsc::channel();
    let watcher = thread::spawn(|| ring::watch(until_done));
    let running = program.start()?;
    let (address, log) = (running.address, running.folder().join(LOG));
    let is_local = address.ip().is_loopback() || address.ip().is_unspecified();
    ensure!(is_local, "the lab only calls loopback addresses, and this server is on {address}");

    // Each act waits for the last one's effects, so that every wait of the server's is seen.
    settle(&log, || Ok(()))?;
    let start = fs::read(&log)?.iter().filter(|&&byte| byte == b'\n').count();
    let mut client = settle(&log, || TcpStream::connect_timeout(&address, PATIENCE))?;
    settle(&log, || exchange(&mut client, path)).context("the server did not answer")?;
    settle(&log, move || {
        drop(client);
        Ok(())
    })?;
    let read = || anyhow::Ok(strace::parse(&String::from_utf8_lossy(&fs::read(&log)?)));
    // On a busy machine, silence may only mean that the server has not had its turn.
    let deadline = Instant::now() + Duration::from_secs(3);
    while select::is_open(&read()?, start) && Instant::now() < deadline {
        settle(&log, || Ok(()))?;
    }
    done.send(())?;
    let rings = watcher.join().expect("watching does not panic");
    let calls = select::connection(&read()?, start, &rings);
    ensure!(!calls.rows.is_empty(), "{server} made no calls: another process must have answered");
    Ok(calls)
}

/// Acts, and waits until the log has stopped growing. A server that polls never lets it.
fn settle<T>(log: &Path, act: impl FnOnce() -> io::Result<T>) -> anyhow::Result<T> {
    let result = act()?;
    let (start, mut size, mut grew) = (Instant::now(), 0, Instant::now());
    while grew.elapsed() < QUIET && start.elapsed() < 10 * QUIET {
        interrupt::sleep_until(Instant::now() + Duration::from_millis(5))?;
        let now = fs::metadata(log)?.len();
        if now != size {
            (size, grew) = (now, Instant::now());
        }
    }
    Ok(result)
}

/// Sends one request and takes what comes back, which need not be HTTP.
fn exchange(client: &mut TcpStream, path: &str) -> io::Result<()> {
    const MOST: u64 = 64 << 20;
    client.write_all(request(&format!("GET {path}"), &[]).as_bytes())?;
    client.set_read_timeout(Some(PATIENCE))?;
    let mut first = vec![0; 64 << 10];
    let length = client.read(&mut first)?;
    let mut fields = [httparse::EMPTY_HEADER; 64];
    let mut reply = httparse::Response::new(&mut fields);
    let rest = reply.parse(&first[..length]).ok().and_then(|head| {
        let httparse::Status::Complete(head) = head else { return None };
        let field = reply.headers.iter().find(|it| it.name.eq_ignore_ascii_case("content-length"));
        let body: u64 = str::from_utf8(field?.value).ok()?.parse().ok()?;
        Some(body.saturating_sub((length - head) as u64).min(MOST))
    });
    // Where no length is given, silence ends the reply.
    if rest.is_none() {
        client.set_read_timeout(Some(QUIET))?;
    }
    match io::copy(&mut client.take(rest.unwrap_or(MOST)), &mut io::sink()) {
        Err(error) if rest.is_some() => Err(error),
        _ => Ok(()),
    }
}
