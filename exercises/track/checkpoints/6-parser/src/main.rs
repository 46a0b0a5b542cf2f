//! Milestone 6: an HTTP parser of its own.

mod connection;
mod database;
mod event_loop;
mod flags;
mod http;
mod parking;
mod pool;
mod routes;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::anyhow;
use clap::Parser;

use crate::database::Database;
use crate::flags::Flags;
use crate::http::{Request, Rules};
use crate::pool::Pool;

fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let rules = Rules::new(flags.idle_timeout);
    let pool = Pool::new(flags.workers.get());
    let database = Arc::new(Database::open(&flags.db, flags.db_pool.get())?);
    let handler = Arc::new(move |request: &Request| routes::handle(request, &database));

    // `socket`, `setsockopt` for SO_REUSEADDR, `bind` and `listen`.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, flags.port))
        .map_err(|error| anyhow!("cannot listen on --port {}: {error}", flags.port))?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(event_loop::run(&listener, &rules, handler, &pool)?)
}
