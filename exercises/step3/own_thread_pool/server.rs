//! Step 3 with the learner's thread pool in place of the book's.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use stepwise::engine::reactor;
use stepwise::pool::{Job, Pool, Refused};
use stepwise::site::About;
use stepwise::{cli, startup};

use super::answer::ThreadPool;

impl<J: Job> Pool<J> for ThreadPool<J> {
    fn submit(&self, job: J) -> Result<(), Refused<J>> {
        ThreadPool::submit(self, job).map_err(Refused)
    }
}

/// The exercise promises that this never panics.
fn run(job: impl Job) {
    let _ = catch_unwind(AssertUnwindSafe(|| job.run()));
}

const ABOUT: About = About {
    name: "own_thread_pool",
    idea: "Step 3 on a thread pool of your own",
    diagram: include_str!("../../../chapters/diagrams/step3.svg"),
};

#[derive(clap::Parser)]
#[command(name = ABOUT.name, about = ABOUT.idea, long_about = None)]
struct Flags {
    #[command(flatten)]
    pool: cli::PoolFlags,
    #[command(flatten)]
    server: cli::ServerFlags,
    #[command(flatten)]
    epoll: cli::TriggerFlags,
    #[command(flatten)]
    site: cli::SiteFlags,
}

pub fn main() -> ExitCode {
    startup::run(|flags: Flags| {
        let server = startup::server(&flags.server)?;
        let site = startup::site(&flags.site, ABOUT)?;
        let pool = ThreadPool::new(flags.pool.workers, flags.pool.queue, run);
        reactor::run(server, flags.epoll.trigger, site, pool)
    })
}
