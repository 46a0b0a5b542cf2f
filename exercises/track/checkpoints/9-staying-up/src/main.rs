//! Milestone 9: a queue that refuses, a log and a graceful stop.

mod access_log;
mod accounts;
mod connection;
mod database;
mod event_loop;
mod files;
mod flags;
mod http;
mod parking;
mod pool;
mod routes;
mod site;
mod stop;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, OnceLock};

use anyhow::anyhow;
use clap::Parser;

use crate::access_log::AccessLog;
use crate::flags::Flags;
use crate::http::Rules;
use crate::pool::Pool;
use crate::site::Site;

fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    // Before any thread starts, since each copies the signal mask of its parent.
    let signals = stop::block_signals()?;
    let log = flags.access_log.as_deref().map(AccessLog::start).transpose()?;
    let (idle_timeout, stopping_since) = (flags.idle_timeout, OnceLock::new());
    let rules = Arc::new(Rules { idle_timeout, log, stopping_since });
    stop::watch(signals, &rules);
    let pool = Pool::new(flags.workers.get(), flags.queue.get());
    let handler = Arc::new(Site::new(&flags)?);

    // `socket`, `setsockopt` for SO_REUSEADDR, `bind` and `listen`.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, flags.port))
        .map_err(|error| anyhow!("cannot listen on --port {}: {error}", flags.port))?;
    println!("Listening on http://{}", listener.local_addr()?);
    event_loop::run(listener, &rules, handler, &pool)?;
    stop::exit(&rules, 0)
}
