//! The things that can be measured, and how each is written.

use serde::{Deserialize, Serialize};

/// Times are in seconds and memory is in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// Successes per second.
    Rate,
    P50,
    P99,
    P999,
    CpuPerRequest,
    /// CPU time over wall time: 1 is one whole core.
    ServerLoad,
    ClientLoad,
    ClientBacklog,
    SwitchesPerRequest,
    /// Calls to accept, read, write and wait, counted from the server's own trace.
    CallsPerRequest,
    Threads,
    /// PSS, over all the server's processes.
    Memory,
    QueueWait,
    DatabaseWait,
    /// Per second, beside the requests that are measured.
    Downloads,
    /// The headline figure over that of the group's first row, in the same round.
    OverFirst,
}

impl Metric {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Rate => "per second",
            Self::P50 => "p50",
            Self::P99 => "p99",
            Self::P999 => "p99.9",
            Self::CpuPerRequest => "CPU each",
            Self::ServerLoad => "CPU",
            Self::ClientLoad => "client busy",
            Self::ClientBacklog => "client behind",
            Self::SwitchesPerRequest => "switches each",
            Self::CallsPerRequest => "calls each",
            Self::Threads => "threads",
            Self::Memory => "memory",
            Self::QueueWait => "queue wait",
            Self::DatabaseWait => "pool wait",
            Self::Downloads => "downloads a second",
            Self::OverFirst => "over first row",
        }
    }

    /// What a plot of it shows.
    pub fn title(self) -> &'static str {
        match self {
            Self::Rate => "Successes per second (more is better)",
            Self::P50 => "Median latency (less is better)",
            Self::P99 => "Latency, 99th percentile (less is better)",
            Self::CpuPerRequest => "Server CPU time per request (less is better)",
            Self::ServerLoad => "Server CPU use, where 100% is one core",
            Self::CallsPerRequest => "I/O system calls per request (less is better)",
            Self::Memory => "Memory (less is better)",
            other => other.heading(),
        }
    }

    pub fn more_is_better(self) -> bool {
        self == Self::Rate
    }

    pub fn format(self, value: f64) -> String {
        match self {
            Self::Rate
            | Self::Downloads
            | Self::Threads
            | Self::SwitchesPerRequest
            | Self::CallsPerRequest => number(value),
            Self::ServerLoad | Self::ClientLoad | Self::ClientBacklog => {
                format!("{:.0}%", value * 100.0)
            }
            Self::OverFirst => format!("{value:.2}"),
            Self::Memory => format!("{} MiB", number(value / f64::from(1 << 20))),
            _ if value < 1e-3 => format!("{} µs", number(value * 1e6)),
            _ if value < 1.0 => format!("{} ms", number(value * 1e3)),
            _ => format!("{} s", number(value)),
        }
    }
}

/// At most three significant figures and two decimals: no measurement here is steadier.
pub fn number(value: f64) -> String {
    let rounded: f64 = if value < 1.0 { format!("{value:.2}") } else { format!("{value:.2e}") }
        .parse()
        .unwrap_or(value);
    if rounded < 1000.0 { rounded.to_string() } else { grouped(rounded as u64) }
}

pub fn grouped(count: u64) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", grouped(count / 1000), count % 1000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_rounded_and_carry_their_unit() {
        assert_eq!(Metric::Rate.format(1_234_567.0), "1,230,000");
        assert_eq!(Metric::P99.format(0.000_045_67), "45.7 µs");
        assert_eq!(Metric::P99.format(0.25), "250 ms");
        assert_eq!(Metric::SwitchesPerRequest.format(0.004), "0");
    }
}
