//! Step 5 with one more route: `/notes`, where each member keeps notes of their own.

mod notes;

use std::process::ExitCode;
use std::sync::Arc;

use stepwise::db::DbPool;
use stepwise::engine::proactor;
use stepwise::pool::SemaphorePool;
use stepwise::site::About;
use stepwise::{cli, startup};

const ABOUT: About = About {
    name: "notes",
    idea: "Step 5 with a route of your own",
    diagram: include_str!("../../chapters/diagrams/step5.svg"),
};

#[derive(clap::Parser)]
#[command(name = ABOUT.name, about = ABOUT.idea, long_about = None)]
struct Flags {
    #[command(flatten)]
    server: cli::ServerFlags,
    #[command(flatten)]
    epoll: cli::TriggerFlags,
    #[command(flatten)]
    site: cli::SiteFlags,
    #[command(flatten)]
    pool: cli::PoolFlags,
    #[command(flatten)]
    database: cli::DatabaseFlags,
}

// ANCHOR: main
pub fn main() -> ExitCode {
    startup::run(|flags: Flags| {
        let server = startup::server(&flags.server)?;
        let database = Arc::new(DbPool::new(&flags.database.url, flags.database.pool_size)?);
        database.create_table(&notes::TABLE)?;
        let site = startup::site(&flags.site, ABOUT)?.with_database(Arc::clone(&database))?;
        let site = site.with_route(move |request| notes::route(request, &database));
        let pool = SemaphorePool::new(flags.pool.workers, flags.pool.queue)?;
        proactor::run(server, flags.epoll.trigger, site, pool)
    })
}
// ANCHOR_END: main
