//! `cargo lab load`.

use std::time::Duration;

use anyhow::ensure;
use clap::{Args, value_parser};

use super::Output;
use crate::bench::parse_seconds;
use crate::interrupt;
use crate::load::{Load, Request, Window};
use crate::machine::Machine;
use crate::report::{Group, Metric, Report, Row, number};
use crate::url::LoopbackUrl;

#[derive(Args)]
pub struct Flags {
    url: LoopbackUrl,
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u16).range(1..=20_000))]
    connections: u16,
    #[arg(long, value_name = "SECS", default_value = "3", value_parser = parse_seconds)]
    seconds: Duration,
    /// Send this many a second whatever happens, in place of a closed loop
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000_000))]
    rate: Option<u32>,
    /// Requests in each write
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024))]
    pipeline: u16,
    /// Open a new connection for every request
    #[arg(long, conflicts_with = "pipeline")]
    close: bool,
    /// Count a body of any other length as a failure
    #[arg(long, value_name = "BYTES")]
    length: Option<u64>,
    /// Count a request that takes longer as a failure
    #[arg(long, value_name = "SECS", default_value = "10", value_parser = parse_seconds)]
    timeout: Duration,
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=64))]
    threads: u16,
    #[command(flatten)]
    output: Output,
}

pub fn run(flags: &Flags) -> anyhow::Result<()> {
    flags.output.show(&load(flags)?)
}

fn load(flags: &Flags) -> anyhow::Result<Report> {
    let (machine, LoopbackUrl { address, path }) = (Machine::inspect()?, &flags.url);
    let limit = machine.connection_limit();
    ensure!(
        usize::from(flags.connections) <= limit,
        "only {limit} connections can be open here; see `cargo lab doctor`"
    );
    ensure!(
        std::net::TcpStream::connect(address).is_ok(),
        "nothing is listening on {address}; start the server first"
    );
    let request = stepwise_suite::request(
        &format!("GET {path}"),
        if flags.close { &["Connection: close"] } else { &[] },
    );
    let load = Load {
        connections: flags.connections.into(),
        pipeline: flags.pipeline.into(),
        reconnect: flags.close,
        rate: flags.rate.map(f64::from),
        timeout: flags.timeout,
        threads: flags.threads.into(),
        ..Load::of(*address, Request { body_length: flags.length, ..request.into() })
    };
    let mut row = Row { server: address.to_string(), ..Row::default() };
    row.note_tally(&load.run(Window::after(Duration::from_millis(200), flags.seconds))?);
    interrupt::check()?;
    let mode = flags.rate.map_or("a closed loop".to_owned(), |rate| format!("{rate} a second"));
    Ok(Report {
        command: format!("cargo lab load http://{address}{path}"),
        machine,
        method: format!(
            "{mode} for {} s, after 0.2 s of warm-up",
            number(flags.seconds.as_secs_f64())
        ),
        notes: Vec::new(),
        columns: vec![Metric::P50, Metric::P99, Metric::P999, Metric::ClientLoad],
        groups: vec![Group {
            work: format!("{path} over {} connections", flags.connections),
            headline: Metric::Rate,
            rows: vec![row],
        }],
        conclusion: String::new(),
    })
}
