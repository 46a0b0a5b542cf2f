//! The command line. Flags come in groups, and a step takes only the groups that it uses.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};

use crate::net::Trigger;

/// Accepts a whole number within `range`.
pub fn within(range: std::ops::RangeInclusive<u64>) -> RangedU64ValueParser<usize> {
    range.into()
}

/// What is served.
#[derive(Args)]
pub struct SiteFlags {
    /// Serve this folder in place of the built-in site
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Serve /demo/... beside --root as well
    #[arg(long)]
    pub demo: bool,
}

/// Where clients connect, and how long they may stay silent.
#[derive(Args)]
pub struct ListenFlags {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_parser = parse_host)]
    pub host: IpAddr,
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 7878)]
    pub port: u16,
    /// Close a connection that makes no progress for this long; 4 times as long during a reply
    #[arg(long, value_name = "SECS", default_value = "15", value_parser = parse_seconds)]
    pub idle_timeout: Duration,
}

fn parse_host(text: &str) -> Result<IpAddr, std::net::AddrParseError> {
    if text == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { text.parse() }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0.1 to 86400")
}

/// What every step from 1 on takes.
#[derive(Args)]
pub struct ServerFlags {
    /// The flags that step 0 has too.
    #[command(flatten)]
    pub listen: ListenFlags,
    /// Append a line for each reply to this file; - is standard output
    #[arg(long, value_name = "FILE")]
    pub access_log: Option<PathBuf>,
    /// On stopping, write what each thread did to this file, as Chrome trace JSON
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

/// For a server on epoll.
#[derive(Args)]
pub struct TriggerFlags {
    /// When epoll reports a socket
    #[arg(long, value_enum, default_value = "level")]
    pub trigger: Trigger,
}

/// The size of a thread pool.
#[derive(Args)]
pub struct PoolFlags {
    /// Threads in the pool
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = within(1..=4096))]
    pub workers: usize,
    /// Jobs that may wait for a worker; more are refused with 503
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = within(1..=10_000_000))]
    pub queue: usize,
}

/// The values of `--wake`.
#[derive(Clone, Copy, ValueEnum)]
pub enum Wake {
    /// A semaphore that counts the jobs
    Semaphore,
    /// A condition variable
    Condvar,
}

/// The values of `--model` in steps 4 and 5.
#[derive(Clone, Copy, ValueEnum)]
pub enum Model {
    /// The main thread
    Proactor,
    /// The workers
    Reactor,
}

/// For a server with several event loops.
#[derive(Args)]
pub struct LoopFlags {
    /// Event loops [default: the cores that this process may use]
    #[arg(long, value_name = "N", value_parser = within(1..=1024))]
    #[arg(default_value_t = cores(), hide_default_value = true)]
    pub loops: usize,
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(1024)
}

/// Which database to use, and how many connections to keep.
#[derive(Args)]
pub struct DatabaseFlags {
    /// sqlite:PATH, or mysql://USER:PASSWORD@HOST:PORT/DATABASE
    // Plain text, checked later: clap would quote a bad value, password and all.
    #[arg(long = "db", value_name = "URL", env = "STEPWISE_DB", hide_env_values = true)]
    #[arg(default_value = "sqlite:.stepwise/accounts.db")]
    pub url: String,
    /// Database connections to keep open; 0 connects for each request
    #[arg(long = "db-pool", value_name = "N", default_value_t = 8, value_parser = within(0..=1024))]
    pub pool_size: usize,
}
