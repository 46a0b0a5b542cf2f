//! Step 7: the kernel does the I/O, and tells each loop what it has finished.

use std::process::ExitCode;

use stepwise::cli;
use stepwise::db::DbPool;
use stepwise::engine::uring;
use stepwise::pool::RelayPool;
use stepwise::site::About;

const ABOUT: About = About {
    name: "step7",
    idea: "A true Proactor on io_uring",
    diagram: include_str!("../../chapters/diagrams/step7.svg"),
};

#[derive(clap::Parser)]
#[command(name = ABOUT.name, about = ABOUT.idea, long_about = None, version)]
struct Flags {
    #[command(flatten)]
    server: cli::ServerFlags,
    #[command(flatten)]
    site: cli::SiteFlags,
    #[command(flatten)]
    pool: cli::PoolFlags,
    #[command(flatten)]
    database: cli::DatabaseFlags,
    #[command(flatten)]
    loops: cli::LoopFlags,
}

fn main() -> ExitCode {
    cli::run(|flags: Flags| {
        let server = flags.server.start()?;
        let site = flags.site.build(ABOUT)?;
        let database = DbPool::new(&flags.database.url, flags.database.pool_size)?;
        let site = site.with_database(database)?;
        let pool = flags.pool.start(RelayPool::new)?;
        uring::run(server, site, pool, flags.loops.count())
    })
}
