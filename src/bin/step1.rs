//! Step 1: epoll reports a ready socket, and a new thread takes it.

use std::process::ExitCode;

use stepwise::engine::reactor;
use stepwise::pool::ThreadPerJob;
use stepwise::site::About;
use stepwise::{cli, memory, startup};

const ABOUT: About = About {
    name: "step1",
    idea: "A thread for every request",
    diagram: include_str!("../../chapters/diagrams/step1.svg"),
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
}

// ANCHOR: main
fn main() -> ExitCode {
    startup::run(|flags: Flags| {
        let server = startup::server(&flags.server)?; // socket, bind, listen
        let site = startup::site(&flags.site, ABOUT)?;
        let trigger = flags.epoll.trigger;
        reactor::run(server, trigger, site, ThreadPerJob::new(memory::max_threads()))
    })
}
// ANCHOR_END: main
