//! What a learner is shown when an answer with threads fails.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// Checks the exercise's solution with each pair's first text replaced by its second.
fn check(name: &str, edits: &[(&str, &str)]) -> String {
    let answers = TempDir::with_prefix("my answers").unwrap();
    let run = |command| {
        let mut runner = Command::new(env!("CARGO_BIN_EXE_stepwise-exercise"));
        runner.arg("--answers").arg(answers.path()).args([command, name, "--time-limit", "600"]);
        String::from_utf8(runner.output().unwrap().stdout).unwrap()
    };
    let answer = edits.iter().fold(run("solution"), |answer, (old, new)| {
        assert!(answer.contains(old), "{old}");
        answer.replace(old, new)
    });
    fs::write(answers.path().join(format!("{name}.rs")), answer).unwrap();
    run("check")
}

/// The rows of the replay, from its heading on.
fn replay<'a>(output: &'a str, first_thread: &str) -> Vec<&'a str> {
    let rows = output.lines().skip_while(|row| !row.trim_start().starts_with(first_thread));
    rows.take_while(|row| !row.is_empty()).collect()
}

#[test]
fn a_lost_wake_up_is_replayed_on_the_learners_lines() {
    let edit = (
        "permits = self.posted.wait(permits).unwrap();",
        "drop(permits);\npermits = self.posted.wait(self.permits.lock().unwrap()).unwrap();",
    );
    let output = check("semaphore", &[edit]);
    let story = [
        "24 while *permits == 0  ← sees 0",
        "25 drop(permits)",
        "← now 1",
        "← wakes nobody",
        "sleeps from here on",
    ];
    let places =
        story.map(|words| output.find(words).unwrap_or_else(|| panic!("{words}: {output}")));
    assert!(places.is_sorted(), "{output}");
    assert!(replay(&output, "waiter 1").len() <= 12, "{output}");
}

#[test]
fn a_deadlock_says_who_holds_the_lock() {
    let edit = (
        "self.shared.state.lock().unwrap().stopping = true;",
        "let mut state = self.shared.state.lock().unwrap(); state.stopping = true;",
    );
    let output = check("draining_pool", &[edit]);
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("for `self.state`, which the loop locked at line"), "{output}");
}

#[test]
fn a_long_replay_fits_on_a_screen_and_is_the_same_every_time() {
    let edit = (
        "let mut items = self.items.lock().unwrap();\n        if",
        "let mut items = self.items.lock().unwrap();\n        if items.len() == 70 ||",
    );
    let outputs = [(); 2].map(|()| check("bounded_queue", &[edit]));
    let rows = replay(&outputs[0], "producer 1");
    assert!(outputs[0].contains("`push(71)` is refused"), "{}", outputs[0]);
    assert!((10..=25).contains(&rows.len()), "{}", outputs[0]);
    assert!(rows.iter().all(|row| row.chars().count() <= 80), "{}", outputs[0]);
    assert_eq!(rows, replay(&outputs[1], "producer 1"));
}

#[test]
fn a_learners_verdict_goes_past_sixteen_bits() {
    let edit = (
        "*self.permits.lock().unwrap() += 1;",
        "{ let mut count = self.permits.lock().unwrap(); *count += usize::from(*count != 65_535); }",
    );
    let output = check("semaphore", &[edit]);
    assert!(output.contains("only 65535 can be taken"), "{output}");
}

#[test]
fn only_the_replayed_run_is_printed() {
    let output =
        check("semaphore", &[("self.posted.notify_one();", "println!(\"no notification\");")]);
    assert_eq!(output.matches("| no notification").count(), 1, "{output}");
}

#[test]
fn what_the_stand_in_lacks_is_not_blamed_on_the_learner() {
    let excuse = "compiles with the real `std`";
    let with = |statement| check("semaphore", &[("*permits -= 1;", statement)]);
    assert!(with("std::thread::sleep_ms(0);").contains(excuse));
    assert!(!with("std::thread::doze(0);").contains(excuse));
    assert!(!check("semaphore", &[("pub fn post", "pub fn signal")]).contains(excuse));
}
