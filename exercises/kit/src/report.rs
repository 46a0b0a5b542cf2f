//! Tells the runner how the checks went.
//!
//! The report is a file of `word text` lines, apart from whatever the answer prints. `row` lines
//! belong to the outcome that follows them, and the last outcome counts. A fault never unwinds, so
//! no answer can catch it or hang in a destructor.

use std::fs::File;
use std::io::{self, Write};
use std::panic::{self, PanicHookInfo};
use std::sync::OnceLock;
use std::{env, process, thread};

use crate::{printing, scene, transcript};

/// The seed of every verdict that a learner sees. With any other, a failure is not shrunk.
pub const LEARNERS_SEED: u64 = 0;

static REPORT: OnceLock<File> = OnceLock::new();
static SEED: OnceLock<u64> = OnceLock::new();
static DIVERSION: OnceLock<fn(&str)> = OnceLock::new();

/// Runs the checks of one answer. The arguments are its index, a seed and the report's path.
pub fn main(answers: &[fn()]) {
    let arguments: Vec<String> = env::args().collect();
    let [_, index, seed, report] = &arguments[..] else {
        panic!("usage: checks INDEX SEED REPORT");
    };
    REPORT.get_or_init(|| File::create(report).expect("create the report"));
    SEED.get_or_init(|| seed.parse().expect("a seed"));
    panic::set_hook(Box::new(|panic| report_panic(panic)));
    // The runner holds the other end of stdin. Should it be killed, a spin must not outlive it.
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1)
    });
    answers[index.parse::<usize>().expect("an index")]();
    finish("passed", "")
}

/// The seed from which scenes and the order of threads are drawn.
pub fn seed() -> u64 {
    *SEED.get().expect("set by main")
}

/// One check. Its title says what a right answer does.
pub fn check(title: &str, body: impl FnOnce()) {
    write("check", title);
    start_afresh();
    body();
}

/// Clears the notes, and what the answer has printed.
pub fn start_afresh() {
    transcript::clear();
    printing::start_afresh();
}

/// Ends the checks with an explanation.
pub fn fail(explanation: &str) -> ! {
    if let Some(diversion) = DIVERSION.get() {
        diversion(explanation);
    }
    fail_showing(explanation, transcript::rows())
}

/// Offers every later [`fail`] to `diversion` first. If that returns, the checks end as usual.
pub fn divert_failures(diversion: fn(&str)) {
    DIVERSION.get_or_init(|| diversion);
}

/// Ends the checks with an explanation, and rows that are shown as they are. It is not diverted.
pub fn fail_showing(explanation: &str, rows: Vec<String>) -> ! {
    let failure = Failure { explanation: explanation.to_owned(), rows };
    if scene::is_playing() {
        scene::abandon(failure)
    }
    failure.write();
    process::exit(0)
}

pub(crate) struct Failure {
    explanation: String,
    /// What led up to it.
    rows: Vec<String>,
}

impl Failure {
    pub(crate) fn write(&self) {
        self.rows.iter().for_each(|row| write("row", row));
        write("fault", &self.explanation);
    }
}

/// Tells the runner how far a scene has got, in case it never ends.
pub(crate) fn write_progress() {
    transcript::rows().iter().for_each(|row| write("row", row));
    write("running", "");
}

/// Ends the checks with a panic's message. A check that wants to unwind on purpose calls
/// `resume_unwind`, which does not come here.
pub fn report_panic(panic: &PanicHookInfo) -> ! {
    let message = panic.payload_as_str().unwrap_or("no message");
    let place = panic.location().expect("every panic has a location");
    if message.starts_with("not yet implemented") {
        finish("todo", &format!("{}:{}", place.file(), place.line()));
    }
    fail(&format!("A thread panicked at {place}: {message}"))
}

fn write(word: &str, text: &str) {
    let line = format!("{word} {}\n", text.replace('\n', " "));
    let mut report = REPORT.get().expect("set by main");
    report.write_all(line.as_bytes()).expect("write the report");
}

fn finish(word: &str, text: &str) -> ! {
    write(word, text);
    process::exit(0)
}
