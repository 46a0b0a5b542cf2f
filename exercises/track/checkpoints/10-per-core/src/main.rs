//! Milestone 10: an event loop on every core, and a pool only for slow work.

mod access_log;
mod accounts;
mod cache;
mod connection;
mod database;
mod event_loop;
mod files;
mod flags;
mod http;
mod listener;
mod pool;
mod routes;
mod site;
mod stop;

use std::sync::{Arc, OnceLock};
use std::{process, thread};

use anyhow::anyhow;
use clap::Parser;

use crate::access_log::AccessLog;
use crate::event_loop::EventLoop;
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
    let site = Site::new(&flags)?;

    let count = flags.loops.map_or_else(thread::available_parallelism, Ok)?;
    let listeners = listener::bind_all(flags.port, count.get())
        .map_err(|error| anyhow!("cannot listen on --port {}: {error}", flags.port))?;
    let loops = listeners.iter().map(|_| EventLoop::new(&rules, &site, &pool));
    let loops = loops.collect::<Result<Vec<_>, _>>()?;
    println!("Listening on http://{}", listeners[0].local_addr()?);
    thread::scope(|scope| {
        for (event_loop, listener) in loops.into_iter().zip(listeners) {
            scope.spawn(|| {
                if let Err(error) = event_loop.run(listener) {
                    // The other loops could not take over this one's clients.
                    eprintln!("an event loop failed: {error}");
                    process::exit(1);
                }
            });
        }
    });
    stop::exit(&rules, 0)
}
