//! The command line. Clap turns the comments on the fields into `--help`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Parser)]
pub struct Flags {
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value = "7878")]
    pub port: u16,
    /// Close a connection that makes no progress for this long
    #[arg(long, value_name = "SECS", default_value = "15", value_parser = seconds)]
    pub idle_timeout: Duration,
    /// Threads in the pool
    #[arg(long, value_name = "N", default_value = "8")]
    pub workers: NonZeroUsize,
    /// The database, which is made if it is missing
    #[arg(long, value_name = "sqlite:PATH", value_parser = sqlite_path)]
    #[arg(default_value = "sqlite:.data/server.db")]
    pub db: PathBuf,
    /// Database connections to keep open
    #[arg(long, value_name = "N", default_value = "2")]
    pub db_pool: NonZeroUsize,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.1..=86_400.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number from 0.1 to 86400"),
    }
}

/// Absolute, so that SQLite takes it for a file even if it reads `:memory:`.
fn sqlite_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = text.strip_prefix("sqlite:").and_then(|path| std::path::absolute(path).ok());
    path.ok_or("give sqlite:PATH")
}
