//! What went through an io_uring, which strace cannot see.
//!
//! The kernel lists the entries that wait in a ring in `/proc/PID/fdinfo`. strace holds the thread
//! for a moment before and after each `io_uring_enter`, long enough for us to read that list.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use stepwise_suite::Process;

use super::strace::{Call, fields};

/// In microseconds. The two together must be shorter than [`super::QUIET`].
pub const HOLD_EACH_ENTER: &str = "inject=io_uring_enter:delay_enter=20000:delay_exit=20000";

#[derive(Clone, Debug)]
pub struct Submission {
    /// Such as `RECV`.
    pub operation: String,
    pub descriptor: String,
    user_data: String,
}

#[derive(Debug)]
struct Completion {
    user_data: String,
    result: i64,
    first_seen: f64,
}

/// Entries are numbered as the kernel counts them, from the ring's creation.
#[derive(Debug, Default)]
struct Ring {
    submissions: BTreeMap<u64, Submission>,
    completions: BTreeMap<u64, Completion>,
    completed: u64,
}

/// By descriptor.
#[derive(Debug, Default)]
pub struct Rings(HashMap<String, Ring>);

/// What one `io_uring_enter` did. `None` stands for a submission that we did not see.
#[derive(Debug, Default)]
pub struct Entered {
    pub submitted: Vec<Option<Submission>>,
    pub completed: Vec<(Option<Submission>, i64)>,
}

/// Looks at the rings of this process's descendants until there is a message, or never can be.
pub fn watch(done: Receiver<()>) -> Rings {
    let mut rings = Rings::default();
    while done.recv_timeout(Duration::from_millis(2)) == Err(RecvTimeoutError::Timeout) {
        for Process(id) in Process(std::process::id()).family().into_iter().skip(1) {
            for entry in fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten() {
                if fs::read_link(entry.path()).is_ok_and(|it| it == *"anon_inode:[io_uring]") {
                    let descriptor = entry.file_name().to_string_lossy().into_owned();
                    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
                    let text = fs::read_to_string(format!("/proc/{id}/fdinfo/{descriptor}"));
                    rings.0.entry(descriptor).or_default().note(&text.unwrap_or_default(), now);
                }
            }
        }
    }
    rings
}

impl Ring {
    fn note(&mut self, fdinfo: &str, now: f64) -> Option<()> {
        let number =
            |label| fdinfo.lines().find_map(|line| line.strip_prefix(label)?.trim().parse().ok());
        let list = |heading| {
            let lines = fdinfo.lines().skip_while(move |line| !line.starts_with(heading));
            lines.skip(1).take_while(|line| line.contains("user_data:"))
        };
        let field = |line, label| fields(line, label).next().map(str::to_owned);
        self.completed = number("CqTail:")?;
        for (number, line) in (number("SqHead:")?..).zip(list("SQEs:")) {
            let (operation, descriptor) = (field(line, "opcode:")?, field(line, " fd:")?);
            let user_data = field(line, "user_data:")?;
            self.submissions.insert(number, Submission { operation, descriptor, user_data });
        }
        for (number, line) in (number("CqHead:")?..).zip(list("CQEs:")) {
            let (user_data, result) = (field(line, "user_data:")?, field(line, "res:")?);
            let completion =
                Completion { user_data, result: result.parse().ok()?, first_seen: now };
            self.completions.entry(number).or_insert(completion);
        }
        Some(())
    }
}

impl Rings {
    /// What each `io_uring_enter` among `calls` did, by the line on which it was made.
    pub fn attribute(&self, calls: &[Call]) -> HashMap<usize, Entered> {
        let mut all = HashMap::new();
        for (descriptor, ring) in &self.0 {
            let is_ours = |it: &&Call| it.name == "io_uring_enter" && it.argument(0) == descriptor;
            let mut enters = calls.iter().filter(is_ours).peekable();
            let mut taken = 0;
            while let Some(call) = enters.next() {
                // The call returns how many submissions the kernel took.
                let numbers = taken..taken + call.value().unwrap_or(0);
                taken = numbers.end;
                let submitted = numbers.map(|it| ring.submissions.get(&it).cloned()).collect();

                let during = call.time..enters.peek().map_or(f64::MAX, |next| next.time);
                let ours = ring.completions.values().filter(|it| during.contains(&it.first_seen));
                // A tag may be used again, so look back only as far as we missed nothing.
                let cause = |completion: &Completion| {
                    let earlier = (0..taken).rev().map_while(|it| ring.submissions.get(&it));
                    earlier.into_iter().find(|it| it.user_data == completion.user_data).cloned()
                };
                let completed = ours.map(|it| (cause(it), it.result)).collect();
                all.insert(call.made, Entered { submitted, completed });
            }
        }
        all
    }

    /// How many completions came and went between two of our looks.
    pub fn missed(&self) -> u64 {
        self.0.values().map(|it| it.completed.saturating_sub(it.completions.len() as u64)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::super::strace::parse;
    use super::*;

    #[test]
    fn an_entry_that_was_missed_is_not_guessed() {
        let look = |head: u64, completed: u64, entries: &str| {
            let first = completed - u64::from(entries.contains("res:"));
            format!("SqHead:\t{head}\nCqHead:\t{first}\nCqTail:\t{completed}\n{entries}")
        };
        let mut ring = Ring::default();
        ring.note(&look(0, 0, "SQEs:\t1\n 0: opcode:RECV, fd:9, buf_index:0 user_data:3\n"), 1.1);
        ring.note(&look(1, 1, "SQEs:\t0\nCQEs:\t1\n 0: user_data:3, res:45, flags:1\n"), 1.9);
        // A SEND with the same tag goes by unseen, and then so does a whole call.
        ring.note(&look(2, 2, "SQEs:\t0\nCQEs:\t1\n 1: user_data:3, res:130, flags:0\n"), 2.9);
        ring.note(&look(3, 3, ""), 4.0);
        let rings = Rings(HashMap::from([("5".to_owned(), ring)]));
        let log = (1..=3).map(|time| format!("7 {time}.0 io_uring_enter(5, 1, 1) = 1\n"));
        let entered = rings.attribute(&parse(&log.collect::<String>()));

        let completed = |line| {
            let (cause, result) = &entered[&line].completed[0];
            (cause.as_ref().map(|it| it.operation.as_str()), *result)
        };
        assert_eq!([completed(0), completed(1)], [(Some("RECV"), 45), (None, 130)]);
        assert!(entered[&2].submitted[0].is_none() && entered[&2].completed.is_empty());
        assert_eq!(rings.missed(), 1);
    }
}
