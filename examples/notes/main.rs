//! Step 5 with one more route: `/notes`, where each member keeps notes of their own.

mod notes;

use std::process::ExitCode;
use std::sync::Arc;

use stepwise::cli;
use stepwise::db::DbPool;
use stepwise::engine::proactor;
use stepwise::site::About;

const ABOUT: About = About {
    name: "notes",
    idea: "Step 5 with a route of your own",
    diagram: include_str!("../../chapters/diagrams/step5.svg"),
};

#[derive(clap::Parser)]
#[command(name = ABOUT.name, about = ABOUT.idea, long_about = None)]
struct Flags {
    #[command(flatten)]
    server: cli::EpollFlags,
    #[command(flatten)]
    site: cli::SiteFlags,
    #[command(flatten)]
    pool: cli::SleepingPoolFlags,
    #[command(flatten)]
    database: cli::DatabaseFlags,
}

// ANCHOR: main
pub fn main() -> ExitCode {
    cli::run(|flags: Flags| {
        let server = flags.server.start()?;
        let database = Arc::new(DbPool::new(&flags.database.url, flags.database.pool_size)?);
        database.create_table(&notes::TABLE)?;
        let site = flags.site.build(ABOUT)?.with_database(Arc::clone(&database))?;
        let site = site.with_route(move |request| notes::route(request, &database));
        Ok(proactor::run(server, site, flags.pool.start()?)?)
    })
}
// ANCHOR_END: main
