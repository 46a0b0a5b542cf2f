//! The command line. Flags come in groups, and a step takes only the groups that it uses.

use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, ValueEnum};

use crate::net::{Server, Trigger};
use crate::observe::{self, access_log, trace};
use crate::pool::{CondvarPool, Job, Pool, SemaphorePool};
use crate::site::{About, Site};

/// Parses the flags and calls `serve`. A failure becomes one line and exit status 1.
pub fn run<F: Parser>(serve: impl FnOnce(F) -> anyhow::Result<()>) -> ExitCode {
    let result = serve(F::parse());
    observe::flush();
    result.map_or_else(
        |error| {
            observe::report(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Accepts a whole number within `range`.
pub fn within(range: std::ops::RangeInclusive<u64>) -> RangedU64ValueParser<usize> {
    range.into()
}

#[derive(Args)]
pub struct SiteFlags {
    /// Serve this folder in place of the built-in site
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Serve /demo/... beside --root as well
    #[arg(long)]
    demo: bool,
}

impl SiteFlags {
    pub fn build(&self, about: About) -> anyhow::Result<Site> {
        Site::new(about, self.root.as_deref(), self.demo || self.root.is_none())
    }
}

#[derive(Args)]
pub struct ListenFlags {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_parser = parse_host)]
    host: IpAddr,
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 7878)]
    port: u16,
    /// Close a connection that makes no progress for this long
    #[arg(long, value_name = "SECS", default_value = "15", value_parser = parse_seconds)]
    pub idle_timeout: Duration,
}

impl ListenFlags {
    pub fn address(&self) -> SocketAddr {
        SocketAddr::new(self.host, self.port)
    }
}

fn parse_host(text: &str) -> Result<IpAddr, std::net::AddrParseError> {
    if text == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { text.parse() }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0.1 to 86400")
}

#[derive(Args)]
pub struct ServerFlags {
    #[command(flatten)]
    listen: ListenFlags,
    /// Append a line for each reply to this file; - is standard output
    #[arg(long, value_name = "FILE")]
    access_log: Option<PathBuf>,
    /// On stopping, write what each thread did to this file, as Chrome trace JSON
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

impl ServerFlags {
    /// Call this before starting any thread.
    pub fn start(&self) -> anyhow::Result<Server> {
        let server = Server::bind(self.listen.address(), self.listen.idle_timeout)?;
        let failure = |path: &PathBuf, flag| {
            format!("cannot write {} (choose another file with {flag})", path.display())
        };
        match &self.access_log {
            None => {}
            Some(path) if path.as_os_str() == "-" => access_log::start(io::stdout())?,
            Some(path) => {
                let file = File::options().create(true).append(true).open(path);
                access_log::start(file.with_context(|| failure(path, "--access-log"))?)?;
            }
        }
        if let Some(path) = &self.trace {
            trace::start(File::create(path).with_context(|| failure(path, "--trace"))?);
        }
        Ok(server)
    }
}

/// [`ServerFlags`] for a server on epoll.
#[derive(Args)]
pub struct EpollFlags {
    #[command(flatten)]
    server: ServerFlags,
    /// When epoll reports a socket
    #[arg(long, value_enum, default_value = "level")]
    trigger: Trigger,
}

impl EpollFlags {
    /// Call this before starting any thread.
    pub fn start(&self) -> anyhow::Result<Server> {
        Ok(Server { trigger: self.trigger, ..self.server.start()? })
    }
}

#[derive(Args)]
pub struct PoolFlags {
    /// Threads in the pool
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = within(1..=4096))]
    pub workers: usize,
    /// Jobs that may wait for a worker; more are refused with 503
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = within(1..=10_000_000))]
    pub queue: usize,
}

impl PoolFlags {
    /// Starts a pool, given its constructor.
    pub fn start<P>(&self, new: impl FnOnce(usize, usize) -> io::Result<P>) -> anyhow::Result<P> {
        let failure =
            || format!("cannot start {} threads (ask for fewer with --workers)", self.workers);
        new(self.workers, self.queue).with_context(failure)
    }
}

/// [`PoolFlags`] for a pool that sleeps.
#[derive(Args)]
pub struct SleepingPoolFlags {
    #[command(flatten)]
    size: PoolFlags,
    /// What idle workers sleep on
    #[arg(long, value_enum, default_value = "semaphore")]
    wake: Wake,
}

#[derive(Clone, Copy, ValueEnum)]
enum Wake {
    Semaphore,
    Condvar,
}

impl SleepingPoolFlags {
    pub fn start<J: Job>(&self) -> anyhow::Result<Box<dyn Pool<J>>> {
        Ok(match self.wake {
            Wake::Semaphore => Box::new(self.size.start(SemaphorePool::new)?),
            Wake::Condvar => Box::new(self.size.start(CondvarPool::new)?),
        })
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Model {
    /// The main thread
    Proactor,
    /// The workers
    Reactor,
}

impl Model {
    /// `about` describes the Proactor. The front page should draw what is really running.
    pub fn describe(self, about: About) -> About {
        match self {
            Self::Proactor => about,
            Self::Reactor => About {
                idea: "A Reactor in place of the simulated Proactor",
                diagram: include_str!("../chapters/diagrams/step3.svg"),
                ..about
            },
        }
    }
}

#[derive(Args)]
pub struct LoopFlags {
    /// Event loops [default: the cores that this process may use]
    #[arg(long, value_name = "N", value_parser = within(1..=1024))]
    loops: Option<usize>,
}

impl LoopFlags {
    pub fn count(&self) -> usize {
        self.loops.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }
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
