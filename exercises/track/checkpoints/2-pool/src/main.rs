//! Milestone 2: a pool of threads, each with one client at a time.

mod blocking;
mod connection;
mod flags;
mod pool;
mod routes;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::anyhow;
use clap::Parser;
use stepwise::http;

use crate::flags::Flags;
use crate::http::Rules;
use crate::pool::Pool;

fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let rules = Rules::new(flags.idle_timeout);
    let pool = Pool::new(flags.workers.get());
    let handler = Arc::new(routes::handle);

    // `socket`, `setsockopt` for SO_REUSEADDR, `bind` and `listen`.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, flags.port))
        .map_err(|error| anyhow!("cannot listen on --port {}: {error}", flags.port))?;
    println!("Listening on http://{}", listener.local_addr()?);
    blocking::run(&listener, &rules, handler, &pool)
}
