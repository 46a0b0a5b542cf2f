//! The value of `--db`. It may hold a password, so no error quotes it.

use anyhow::{Context, bail};

use super::Connector;
#[cfg(feature = "sqlite")]
use super::sqlite::Sqlite;

/// The connector for `sqlite:PATH` or `mysql://…`.
pub fn connector(url: &str) -> anyhow::Result<Box<dyn Connector>> {
    match url.trim().split_once(':') {
        Some(("sqlite", "" | ":memory:")) => {
            bail!("--db needs a file: in memory, each connection would be a database of its own")
        }
        #[cfg(not(feature = "sqlite"))]
        Some(("sqlite", _)) => bail!("this build has no SQLite. Build with the default features"),
        #[cfg(feature = "sqlite")]
        Some(("sqlite", path)) => {
            let failure = || format!("cannot use {path} (choose another file with --db)");
            Ok(Box::new(Sqlite::at(path.as_ref()).with_context(failure)?))
        }
        #[cfg(feature = "mysql")]
        Some(("mysql", _)) => Ok(Box::new(super::mysql::MySql::at(url.trim())?)),
        #[cfg(not(feature = "mysql"))]
        Some(("mysql", _)) => bail!(
            "this build has no MySQL driver. Run: cargo run --features mysql --bin {}, \
             followed by -- and the same flags",
            std::env::current_exe()?.file_name().unwrap_or_default().display()
        ),
        _ => bail!(
            "--db (or STEPWISE_DB) should be sqlite:PATH \
             or mysql://USER:PASSWORD@HOST:PORT/DATABASE"
        ),
    }
}
