//! Step 2: the threads are made once, and poll a queue for work.

use std::process::ExitCode;

use stepwise::engine::reactor;
use stepwise::pool::SpinPool;
use stepwise::site::About;
use stepwise::{cli, observe, startup};

const ABOUT: About = About {
    name: "step2",
    idea: "A pool whose workers spin",
    diagram: include_str!("../../chapters/diagrams/step2.svg"),
};

#[derive(clap::Parser)]
#[command(name = ABOUT.name, about = ABOUT.idea, long_about = None, version)]
struct Flags {
    #[command(flatten)]
    server: cli::ServerFlags,
    #[command(flatten)]
    epoll: cli::TriggerFlags,
    #[command(flatten)]
    site: cli::SiteFlags,
    #[command(flatten)]
    pool: cli::PoolFlags,
}

// ANCHOR: main
fn main() -> ExitCode {
    startup::run(|flags: Flags| {
        let server = startup::server(&flags.server)?; // socket, bind, listen
        let site = startup::site(&flags.site, ABOUT)?;
        let trigger = flags.epoll.trigger;
        let cli::PoolFlags { workers, queue } = flags.pool;
        observe::report("These workers spin: each keeps a core busy until Ctrl-C.");
        reactor::run(server, trigger, site, SpinPool::new(workers, queue)?)
    })
}
// ANCHOR_END: main
