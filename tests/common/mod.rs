//! Finding the steps' executables, and skipping step 7 where it cannot run.

#![allow(dead_code, reason = "each test program uses its own part of this")]

pub mod example;

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use libtest_mimic::{Completion, Trial};
use stepwise_suite::{Program, Verdict};

/// The server caches no file that is younger than two seconds.
pub const SETTLING: Duration = Duration::from_millis(2100);

/// A step and its flags, such as `"step4 --model reactor"`.
pub fn step(command: &str) -> Program {
    let mut words = command.split(' ');
    let binary = Path::new(env!("CARGO_BIN_EXE_step1")).with_file_name(words.next().unwrap());
    Program::new(binary).with(words)
}

/// Why this machine cannot run `command`, if it cannot.
pub fn obstacle(command: &str) -> Option<&'static str> {
    static NO_IO_URING: LazyLock<Option<String>> = LazyLock::new(|| {
        let failure = step("step7 --loops 1").start().err()?;
        failure.got.contains("cannot use io_uring").then(|| failure.got.trim().to_owned())
    });
    command.starts_with("step7").then(|| NO_IO_URING.as_deref())?
}

/// A test of one step. It shows as ignored, with the reason, where the step cannot run.
pub fn trial(
    command: &'static str,
    name: &str,
    test: impl FnOnce(&Program) -> Verdict + Send + 'static,
) -> Trial {
    let name = format!("{}::{name}", command.replace(" --", "::").replace(' ', "_"));
    Trial::ignorable_test(name, move || match obstacle(command) {
        Some(reason) => Ok(Completion::ignored_with(reason)),
        None => Ok(test(&step(command)).map(|()| Completion::Completed)?),
    })
}
