//! One piece of work, and the servers that are to do it.

use std::path::PathBuf;
use std::time::Duration;

use crate::report::Metric;

/// Cases that follow one another with the same `work` are shown together.
#[derive(Clone)]
pub struct Case {
    pub work: String,
    pub headline: Metric,
    pub servers: Vec<String>,
    /// The flags that set this case apart from its neighbours. They are shown in the row.
    pub varied: String,
    /// Given to each server that takes them and does not have them already.
    pub flags: Vec<(&'static str, &'static str)>,
    /// What is measured.
    pub traffic: Option<Traffic>,
    /// What goes on beside it.
    pub background: Option<Traffic>,
    /// Connections that stay open and say nothing.
    pub idle: usize,
    pub idle_after_a_request: bool,
    /// How many times the usual length a round lasts, for work that yields few samples.
    pub stretch: u32,
    /// Fewer rounds than the experiment's own, for work that takes long.
    pub rounds: Option<u32>,
}

#[derive(Clone)]
pub struct Traffic {
    pub subject: Subject,
    pub connections: usize,
    pub pipeline: usize,
    pub reconnect: bool,
    pub rate: Option<f64>,
    pub fields: &'static [&'static str],
    pub timeout: Duration,
    /// How long after a round to wait for its last replies, if less than `timeout`.
    pub grace: Option<Duration>,
}

#[derive(Clone)]
pub enum Subject {
    Hello,
    Route(&'static str),
    Files {
        count: usize,
        size: usize,
    },
    /// Every file of a real folder in turn.
    Folder(Folder),
    /// Files of 512 KiB on a real disk. A cold one is evicted from the page cache before each request.
    Downloads {
        cold: bool,
    },
    /// The member's page.
    Account,
    /// No server and no sockets: each "connection" is a thread that borrows from a pool.
    Borrowing,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Folder {
    MixedSizes,
    SmallPages,
    /// One that the reader named.
    Own(PathBuf),
}

impl Case {
    pub fn new(
        work: impl Into<String>,
        servers: &[&str],
        traffic: impl Into<Option<Traffic>>,
    ) -> Self {
        Self {
            work: work.into(),
            headline: Metric::Rate,
            servers: servers.iter().map(|&server| server.to_owned()).collect(),
            varied: String::new(),
            flags: Vec::new(),
            traffic: traffic.into(),
            background: None,
            idle: 0,
            idle_after_a_request: true,
            stretch: 1,
            rounds: None,
        }
    }

    /// What the clients ask for, in the foreground and then in the background.
    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.traffic.iter().chain(&self.background).map(|traffic| &traffic.subject)
    }

    pub fn judged_by(self, headline: Metric) -> Self {
        Self { headline, ..self }
    }

    /// At most as many rounds as the experiment's own, and each `stretch` times as long.
    pub fn in_rounds(self, rounds: u32, stretch: u32) -> Self {
        Self { rounds: Some(rounds), stretch, ..self }
    }

    pub fn with_flag(mut self, flag: &'static str, value: &'static str) -> Self {
        self.flags.push((flag, value));
        self
    }

    /// The same case once for each value of `flag`.
    pub fn varying(self, flag: &str, values: &[usize]) -> Vec<Self> {
        values
            .iter()
            .map(|value| Self { varied: format!("{flag} {value}"), ..self.clone() })
            .collect()
    }

    /// `count` connections that stay idle for as long as the round lasts.
    pub fn beside_idle(self, count: usize) -> Self {
        Self { idle: count, ..self.with_flag("--idle-timeout", "600") }
    }
}

impl Subject {
    pub fn file(size: usize) -> Self {
        Self::Files { count: 1, size }
    }

    /// A closed loop over this many keep-alive connections.
    pub fn over(self, connections: usize) -> Traffic {
        Traffic {
            subject: self,
            connections,
            pipeline: 1,
            reconnect: false,
            rate: None,
            fields: &[],
            timeout: Duration::from_secs(5),
            grace: None,
        }
    }
}

impl Traffic {
    pub fn pipelined(self, pipeline: usize) -> Self {
        Self { pipeline, ..self }
    }

    pub fn at_rate(self, per_second: f64) -> Self {
        Self { rate: Some(per_second), ..self }
    }

    pub fn reconnecting(self) -> Self {
        Self { reconnect: true, fields: &["Connection: close"], ..self }
    }
}
