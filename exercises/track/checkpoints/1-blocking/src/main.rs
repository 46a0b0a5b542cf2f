//! Milestone 1: one thread, and one client at a time.

mod blocking;
mod connection;
mod flags;
mod routes;

use std::net::{Ipv4Addr, TcpListener};

use anyhow::anyhow;
use clap::Parser;
use stepwise::http;

use crate::flags::Flags;
use crate::http::Rules;

fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let rules = Rules::new(flags.idle_timeout);

    // `socket`, `setsockopt` for SO_REUSEADDR, `bind` and `listen`.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, flags.port))
        .map_err(|error| anyhow!("cannot listen on --port {}: {error}", flags.port))?;
    println!("Listening on http://{}", listener.local_addr()?);
    blocking::run(&listener, &rules, &routes::handle)
}
