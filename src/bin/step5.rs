//! Step 5: step 4, with a pool of database connections and accounts to keep in it.

use std::process::ExitCode;

use stepwise::cli::{self, Model};
use stepwise::db::DbPool;
use stepwise::engine::{proactor, reactor};
use stepwise::site::About;

const ABOUT: About = About {
    name: "step5",
    idea: "A pool of database connections",
    diagram: include_str!("../../chapters/diagrams/step5.svg"),
};

#[derive(clap::Parser)]
#[command(name = ABOUT.name, about = ABOUT.idea, long_about = None, version)]
struct Flags {
    #[command(flatten)]
    server: cli::EpollFlags,
    #[command(flatten)]
    site: cli::SiteFlags,
    #[command(flatten)]
    pool: cli::SleepingPoolFlags,
    #[command(flatten)]
    database: cli::DatabaseFlags,
    /// Who reads and writes the sockets
    #[arg(long, value_enum, default_value = "proactor")]
    model: Model,
}

// ANCHOR: main
fn main() -> ExitCode {
    cli::run(|flags: Flags| {
        let server = flags.server.start()?;
        let site = flags.site.build(flags.model.describe(ABOUT))?;
        let database = DbPool::new(&flags.database.url, flags.database.pool_size)?;
        let site = site.with_database(database)?;
        match flags.model {
            Model::Proactor => proactor::run(server, site, flags.pool.start()?)?,
            Model::Reactor => reactor::run(server, site, flags.pool.start()?)?,
        }
        Ok(())
    })
}
// ANCHOR_END: main
