//! Step 6, 7 or 8 with one optimisation undone, to measure what that optimisation buys.
//!
//! The server has no switches for this. The lab edits a copy of the source and builds that.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::ensure;
use stepwise_workspace::{artifacts, executable, scratch};

use super::build::release;
use crate::repository;

pub struct Lever {
    /// How the server is named in an experiment.
    pub name: &'static str,
    pub step: &'static str,
    file: &'static str,
    with: &'static str,
    without: &'static str,
}

pub const LEVERS: [Lever; 23] = [
    Lever {
        name: "no file cache",
        step: "step6",
        file: "src/site/files/cache.rs",
        with: "had_settled_by(entry.opened_at)",
        without: "had_settled_by(entry.opened_at) || true",
    },
    Lever {
        name: "no inotify",
        step: "step6",
        file: "src/site/files/cache.rs",
        with: "Watcher::new().ok()",
        without: "Watcher::new().ok().filter(|_| false)",
    },
    Lever {
        name: "no shared check",
        step: "step6",
        file: "src/site/files/watcher.rs",
        with: "<= since_start(received)",
        without: "<= since_start(received) || true",
    },
    Lever {
        name: "no kept descriptors",
        step: "step6",
        file: "src/site/files/kept_open.rs",
        with: "< self.capacity",
        without: "< self.capacity && false",
    },
    Lever {
        name: "no remembered heads",
        step: "step6",
        file: "src/site/files/describe.rs",
        with: "REMEMBERED_FILES: u64 = 64 * 1024",
        without: "REMEMBERED_FILES: u64 = 1024",
    },
    Lever {
        name: "no kept root",
        step: "step6",
        file: "src/site/files/kept_root.rs",
        with: "if !self.is_watched",
        without: "if !self.is_watched || true",
    },
    Lever {
        name: "no kept proc",
        step: "step6",
        file: "src/site/files/root.rs",
        with: "Some(File::open(DESCRIPTORS)?)",
        without: "None",
    },
    Lever {
        name: "no cork",
        step: "step6",
        file: "src/engine/cork.rs",
        with: "UNCORKED_FILE: u64 = 128 * 1024",
        without: "UNCORKED_FILE: u64 = 1 << 60",
    },
    Lever {
        name: "no spare heap",
        step: "step6",
        file: "src/memory.rs",
        with: "M_TRIM_THRESHOLD, 4 * 1024 * 1024",
        without: "M_TRIM_THRESHOLD, 128 * 1024",
    },
    Lever {
        name: "no shared write",
        step: "step6",
        file: "src/http/limits.rs",
        with: "MAX_UNSENT: usize = 64 * KIB",
        without: "MAX_UNSENT: usize = 1",
    },
    Lever {
        name: "no reserved buffer",
        step: "step6",
        file: "src/http/outbox.rs",
        with: "EXPECTED_PIPELINE: usize = 16",
        without: "EXPECTED_PIPELINE: usize = 1",
    },
    Lever {
        name: "no shared Date",
        step: "step6",
        file: "src/http/date.rs",
        with: "if now < *end",
        without: "if now < *end && false",
    },
    Lever {
        name: "no batched hand-off",
        step: "step6",
        file: "src/engine/per_core.rs",
        with: "&*self.handler, now);",
        without: "&*self.handler, now); self.offload.submit();",
    },
    Lever {
        name: "no shared lookup",
        step: "step6",
        file: "src/site/accounts/lookup.rs",
        with: "if pool.file().is_some()",
        without: "if pool.file().is_some() && false",
    },
    Lever {
        name: "no short turns",
        step: "step6",
        file: "src/engine/per_core.rs",
        with: "EVENTS_PER_TURN: usize = 128",
        without: "EVENTS_PER_TURN: usize = 1024",
    },
    Lever {
        name: "no answering first",
        step: "step6",
        file: "src/engine/per_core.rs",
        with: "due.iter().for_each(|due| self.answer(due.token, now));",
        without: "due.drain(..).for_each(|due| { self.answer(due.token, now); self.write(due) });",
    },
    Lever {
        name: "no late buffers",
        step: "step7",
        file: "src/engine/uring/buffers.rs",
        with: "AT_FIRST: usize = 16",
        without: "AT_FIRST: usize = COUNT",
    },
    Lever {
        name: "no bare receives",
        step: "step7",
        file: "src/engine/uring/ring.rs",
        with: "Operation::Receive(token) => RECEIVE",
        without: "Operation::Receive(token) if false => RECEIVE",
    },
    Lever {
        name: "no medium copies",
        step: "step7",
        file: "src/site/files/mod.rs",
        with: "= MAX_CACHED_BODY as u64",
        without: "= SMALL_FILE + 0 * MAX_CACHED_BODY as u64",
    },
    Lever {
        name: "no sendmsg",
        step: "step7",
        file: "src/engine/uring/mod.rs",
        with: "body_after_output().cloned()",
        without: "body_after_output().cloned().filter(|_| false)",
    },
    Lever {
        name: "no sendfile",
        step: "step7",
        file: "src/engine/uring/sendfile.rs",
        with: "let cached = page_cache::",
        without: "let cached = 0; let _ = || page_cache::",
    },
    Lever {
        name: "no short waits",
        step: "step8",
        file: "src/runtime/reactor.rs",
        with: "MAX_EVENTS: usize = 128",
        without: "MAX_EVENTS: usize = 1024",
    },
    Lever {
        name: "blocking sleep",
        step: "step8",
        file: "src/engine/tasks.rs",
        with: "core.runtime.timers.sleep(delay).await",
        without: "std::thread::sleep(delay)",
    },
];

impl Lever {
    fn edited_source(&self) -> anyhow::Result<String> {
        let source = fs::read_to_string(repository().join(self.file))?;
        ensure!(
            source.matches(self.with).count() == 1,
            "{} should hold `{}` once",
            self.file,
            self.with
        );
        Ok(source.replace(self.with, self.without))
    }

    /// Returns the executable's path.
    pub fn build(&self) -> anyhow::Result<PathBuf> {
        let name = self.name.replace(' ', "-");
        let copy = scratch("levers")?.join(format!("{name}.source"));
        copy_workspace(&copy, self.step, &name)?;
        fs::write(copy.join(self.file), self.edited_source()?)?;
        // The edit keeps the original's time, so that Cargo builds again only after a real change.
        let inputs =
            [self.file, file!()].map(|file| repository().join(file).metadata()?.modified());
        let changed = inputs.into_iter().flatten().max().unwrap_or_else(SystemTime::now);
        File::open(copy.join(self.file))?.set_modified(changed)?;

        // In the steps' own target directory, whose libraries are already built.
        let built = artifacts(release(&copy, &name).arg("--target-dir").arg(scratch("")?))?;
        executable(&built, &name)
    }
}

/// Makes `copy` a workspace with a `src` of its own, in which `step` is called `name`.
fn copy_workspace(copy: &Path, step: &str, name: &str) -> anyhow::Result<()> {
    if copy.exists() {
        fs::remove_dir_all(copy)?;
    }
    fs::create_dir(copy)?;
    let mut cp = Command::new("cp");
    cp.args(["--recursive", "--preserve=timestamps", "src", "Cargo.lock"]).arg(copy);
    ensure!(cp.current_dir(repository()).status()?.success(), "cannot copy the source");
    fs::rename(copy.join(format!("src/bin/{step}.rs")), copy.join(format!("src/bin/{name}.rs")))?;
    // Cargo tells packages apart by version, and must not take this one's library for the real one.
    let manifest = fs::read_to_string(repository().join("Cargo.toml"))?;
    let version = format!("\nversion = \"0.0.0-{name}\"");
    let renamed = manifest.replacen("\nversion.workspace = true", &version, 1);
    ensure!(renamed != manifest, "Cargo.toml should take its version from the workspace");
    fs::write(copy.join("Cargo.toml"), renamed)?;
    for part in ["build.rs", "chapters", "examples", "exercises", "lab", "tests"] {
        symlink(repository().join(part), copy.join(part))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_edit_still_fits_the_source() {
        for lever in &super::LEVERS {
            assert!(lever.edited_source().unwrap().contains(lever.without));
        }
    }
}
