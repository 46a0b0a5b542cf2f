//! A failure ends the process, so each test runs this program again as a program of checks.

use std::process::{Command, Stdio};
use std::{env, fs, process};

use kit::{draw, ensure, note, scenes};

fn third_large_item() {
    scenes("", 200, || {
        let mut large = 0;
        draw::repeat(50, || {
            let item = draw::size(5000);
            note!("{item}");
            large += usize::from(item > 256);
            ensure!(large < 3, "three");
        });
    });
}

fn panic_under_a_catch() {
    scenes("", 200, || {
        let size = draw::size(5000);
        note!("{size}");
        let _ = std::panic::catch_unwind(|| assert!(size <= 64, "too large"));
    });
}

fn always_right() {
    scenes("", 200, || draw::repeat(9, || ensure!(draw::weighted(&[0, 1, 0]) == 1, "weight 0")));
}

/// The last `count` lines of the report.
fn report(index: usize, count: usize) -> Vec<String> {
    let path = format!("{}/report-{}", env!("CARGO_TARGET_TMPDIR"), process::id());
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&index.to_string(), "0", &path]).env("PLAY", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let _open = child.stdin.take();
    assert!(child.wait().unwrap().success());
    let lines: Vec<_> = fs::read_to_string(&path).unwrap().lines().map(str::to_owned).collect();
    fs::remove_file(path).unwrap();
    lines[lines.len() - count..].to_vec()
}

fn main() {
    if env::var_os("PLAY").is_some() {
        return kit::main(&[third_large_item, panic_under_a_catch, always_right]);
    }
    assert_eq!(report(0, 2), ["row 257   (3 times)", "fault three"]);
    let panicked = report(1, 2);
    assert!(panicked[0] == "row 65" && panicked[1].ends_with("too large"), "{panicked:?}");
    assert_eq!(report(2, 1), ["passed "]);
}
