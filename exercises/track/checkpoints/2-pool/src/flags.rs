//! The command line. Clap turns the comments on the fields into `--help`.

use std::num::NonZeroUsize;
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
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.1..=86_400.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number from 0.1 to 86400"),
    }
}
