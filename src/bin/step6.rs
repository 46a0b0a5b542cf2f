//! Step 6: one epoll loop for each core, and a pool only for work that is slow.

use std::process::ExitCode;

use stepwise::cli;
use stepwise::db::DbPool;
use stepwise::engine::per_core;
use stepwise::pool::RelayPool;
use stepwise::site::About;

const ABOUT: About = About {
    name: "step6",
    idea: "A loop on every core",
    diagram: include_str!("../../chapters/diagrams/step6.svg"),
};

#[derive(clap::Parser)]
#[command(name = ABOUT.name, about = ABOUT.idea, long_about = None, version)]
struct Flags {
    #[command(flatten)]
    server: cli::EpollFlags,
    #[command(flatten)]
    site: cli::SiteFlags,
    #[command(flatten)]
    pool: cli::PoolFlags,
    #[command(flatten)]
    database: cli::DatabaseFlags,
    #[command(flatten)]
    loops: cli::LoopFlags,
}

// ANCHOR: main
fn main() -> ExitCode {
    cli::run(|flags: Flags| {
        let server = flags.server.start()?;
        let site = flags.site.build(ABOUT)?;
        let database = DbPool::new(&flags.database.url, flags.database.pool_size)?;
        let site = site.with_database(database)?;
        let pool = flags.pool.start(RelayPool::new)?;
        per_core::run(server, site, pool, flags.loops.count())
    })
}
// ANCHOR_END: main
