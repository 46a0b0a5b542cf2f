//! Step 7: the kernel does the I/O, and tells each loop what it has finished.

use std::process::ExitCode;

use stepwise::db::DbPool;
use stepwise::engine::uring;
use stepwise::pool::ChainedWakePool;
use stepwise::site::About;
use stepwise::{cli, startup};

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
    startup::run(|flags: Flags| {
        let server = startup::server(&flags.server)?; // socket, bind, listen
        let site = startup::site(&flags.site, ABOUT)?.never_waiting_for_disk();
        let database = DbPool::new(&flags.database.url, flags.database.pool_size)?;
        let site = site.with_database(database)?;
        let pool = ChainedWakePool::new(flags.pool.workers, flags.pool.queue)?;
        uring::run(server, site, pool, flags.loops.loops)
    })
}
