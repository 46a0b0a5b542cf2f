//! Marking a class in which most submissions are broken, each in its own way.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

fn write(path: impl AsRef<Path>, text: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// They all have one name, as students' projects do.
fn project(folder: &Path, main: &str) {
    write(folder.join("Cargo.toml"), "[package]\nname = \"my-server\"\nedition = \"2024\"\n");
    write(folder.join("src/main.rs"), main);
}

/// Says hello and hangs up, which passes some of milestone 1.
const GREETER: &str = r#"
use std::io::{Read, Write};
fn main() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    println!("http://{}", listener.local_addr().unwrap());
    for mut stream in listener.incoming().flatten() {
        let _ = stream.read(&mut [0; 4096]);
        let _ = stream.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, World!");
    }
}"#;

#[test]
fn a_broken_submission_costs_only_its_own_marks() {
    let top = TempDir::new().unwrap();
    let (class, orphan) = (top.path().join("class"), top.path().join("orphan"));
    project(&class.join("=1+1"), "fn main() { oops }");
    project(&class.join("a flood"), "compile_error!(include_str!(\"x\"));");
    write(class.join("a flood/src/x"), &"x".repeat(17 << 20));
    let leave_a_child = format!(
        r#"fn main() {{ std::process::Command::new("sh").args(["-c", "setsid sleep 600 & echo $! >{}"]).status().unwrap(); }}"#,
        orphan.display()
    );
    project(&class.join("b forks"), &leave_a_child);
    write(class.join("c essay.pdf"), "");
    write(class.join("d torn.zip"), "");
    project(&top.path().join("packed/final (2)/server"), GREETER);
    write(top.path().join("packed/Boxed_Jobs (1).rs"), "not Rust");
    let mut tar = Command::new("tar");
    assert!(
        tar.current_dir(&top)
            .args(["-czf", "class/张三.tar.gz", "packed"])
            .status()
            .unwrap()
            .success()
    );

    let mark = || {
        let mut lab = Command::new(env!("CARGO_BIN_EXE_stepwise-lab"));
        lab.current_dir(&top)
            .args(["mark", "class", "--into", "out", "--stage", "1"])
            .output()
            .unwrap()
    };
    let output = mark();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut sheet = csv::Reader::from_path(top.path().join("out/marks.csv")).unwrap();
    let rows: Vec<BTreeMap<String, String>> = sheet.deserialize().map(Result::unwrap).collect();
    let column = |name: &str| rows.iter().map(|row| row[name].as_str()).collect::<Vec<_>>();

    assert_eq!(column("student"), ["'=1+1", "a flood", "b forks", "c essay.pdf", "d torn", "张三"]);
    assert_eq!(column("milestone"), ["0", "0", "0", "", "", "0"]);
    for (note, part) in
        column("notes").iter().zip(["failed", "printing", "", "neither", "could not be read"])
    {
        assert!(note.contains(part), "{note}");
    }
    assert_eq!(column("boxed_jobs")[5], "does-not-compile");
    // Only the greeter got past the hello, so each was checked with its own build.
    assert_eq!(
        column("failed_in_1").iter().map(|count| !count.is_empty()).collect::<Vec<_>>(),
        [false, false, false, false, false, true]
    );
    assert!(
        fs::read_to_string(top.path().join("out").join(column("report")[0]))
            .unwrap()
            .contains("oops")
    );
    assert!(!fs::exists(format!("/proc/{}", fs::read_to_string(orphan).unwrap().trim())).unwrap());
    assert!(!mark().status.success(), "marks are never overwritten");
}
