//! Milestone 7: a folder of files.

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

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::anyhow;
use clap::Parser;

use crate::flags::Flags;
use crate::http::Rules;
use crate::pool::Pool;
use crate::site::Site;

fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let rules = Rules::new(flags.idle_timeout);
    let pool = Pool::new(flags.workers.get());
    let handler = Arc::new(Site::new(&flags)?);

    // `socket`, `setsockopt` for SO_REUSEADDR, `bind` and `listen`.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, flags.port))
        .map_err(|error| anyhow!("cannot listen on --port {}: {error}", flags.port))?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(event_loop::run(&listener, &rules, handler, &pool)?)
}
