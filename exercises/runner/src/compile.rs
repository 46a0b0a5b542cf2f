//! Compiles answers. Cargo builds only the libraries; the answers go straight to `rustc`, so no
//! package holds two of them and one that does not parse cannot break another.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cargo_config2::{Config, PathAndArgs};
use stepwise_workspace::{artifacts, cargo, scratch};
use tempfile::TempDir;

use crate::catalogue::{Exercise, Runtime, root};

/// Gives answers the kit's printing macros, with which printing cannot make them too slow.
const PRINTING: &str = "#[allow(unused_imports)] #[macro_use(print, println, eprint, eprintln, dbg)] extern crate kit;";

/// A file that claims to solve an exercise.
#[derive(Clone)]
pub struct Attempt<'a> {
    pub exercise: &'a Exercise,
    pub path: PathBuf,
}

/// Built libraries, and how to compile a program against them.
pub struct Libraries {
    rustc: PathAndArgs,
    flags: Vec<String>,
}

impl Libraries {
    /// What checks need. A runtime is built only once an exercise needs it.
    ///
    /// The learner's compiler, target, linker and flags are used as Cargo would use them, except
    /// where they would change a verdict.
    pub fn for_checks(runtime: Runtime) -> Result<Self> {
        let config = Config::load()?;
        let target = config.build_target_for_config(None::<&str>)?.remove(0);
        let theirs = config.rustflags(&target)?.unwrap_or_default().flags;
        let mut flags: Vec<String> =
            theirs.iter().map(|flag| flag.replace("panic=abort", "panic=unwind")).collect();

        let mut build = cargo("build", "exercises/kit");
        build.args(["--quiet", "--package", runtime.package()]);
        build.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        // With LTO the libraries would hold no machine code, and every check would compile them.
        build.env("CARGO_PROFILE_DEV_LTO", "false");

        let mut folders = BTreeSet::new();
        for artifact in artifacts(&mut build)? {
            let names: &[&str] = match artifact.target.name.as_str() {
                "kit" => &["kit"],
                "scheduler" => &["scheduler", "std"],
                "kernel" => &["kernel"],
                "nix" => &["nix"],
                _ => &[],
            };
            let files = &artifact.filenames;
            flags.extend(names.iter().map(|name| format!("--extern={name}={}", files[0])));
            folders.extend(files.iter().filter_map(|file| Some(file.parent()?.to_owned())));
        }
        flags.extend(folders.iter().map(|folder| format!("-Ldependency={folder}")));
        flags.push(format!("--target={}", target.triple()));
        flags.extend(config.linker(&target)?.map(|path| format!("-Clinker={}", path.display())));
        flags.extend(["-Copt-level=0", "-Cdebug-assertions", "-Coverflow-checks"].map(From::from));
        Ok(Self { rustc: config.rustc().clone(), flags })
    }

    pub fn compile(&self, main: &str) -> Result<Result<Program, Diagnostics>> {
        self.compile_with(&[], main)
    }

    /// Each error is one line, which begins with its file.
    pub fn compile_tersely(&self, main: &str) -> Result<Result<Program, Diagnostics>> {
        self.compile_with(&["--error-format=short"], main)
    }

    /// Whether an answer, on its own, compiles with the real `std` but not with the stand-in.
    pub fn stand_in_falls_short(&self, answer: &Path) -> Result<bool> {
        let flags = self.flags.iter().filter(|flag| !flag.starts_with("--extern=std="));
        let real = Self { rustc: self.rustc.clone(), flags: flags.cloned().collect() };
        let accepts = |libraries: &Self| -> Result<bool> {
            let flags = ["--emit=metadata", "--crate-type=lib"];
            Ok(libraries.compile_with(&flags, &module("answer", answer))?.is_ok())
        };
        Ok(real.flags != self.flags && accepts(&real)? && !accepts(self)?)
    }

    fn compile_with(&self, flags: &[&str], main: &str) -> Result<Result<Program, Diagnostics>> {
        let mut rustc = Command::from(&self.rustc);
        rustc.args(flags);
        // An attribute, because it outranks a `-Dwarnings` among the learner's flags.
        self.run(rustc, &format!("#![allow(warnings)]\n{main}"))
    }

    pub fn lint(&self, main: &str) -> Result<Option<Diagnostics>> {
        let mut clippy = Command::new("clippy-driver");
        clippy.args(["-Dwarnings", "--emit=metadata", "--crate-type=lib"]);
        Ok(self.run(clippy, main)?.err())
    }

    fn run(&self, mut tool: Command, main: &str) -> Result<Result<Program, Diagnostics>> {
        let program = Program(TempDir::with_prefix_in("checks-", scratch("exercise")?)?);
        let source = program.0.path().join("main.rs");
        fs::write(&source, main)?;

        tool.arg(&source).arg("-o").arg(program.path());
        tool.args(["--edition=2024", "--color=always"]).args(&self.flags);
        tool.arg(format!("--remap-path-prefix={}=", root().display()));
        let name = tool.get_program().to_owned();
        let output = tool.output().with_context(|| format!("run {}", name.display()))?;
        Ok(if output.status.success() {
            Ok(program)
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into_owned())
        })
    }
}

/// The compiler's own words, in colour.
pub type Diagnostics = String;

/// An executable, deleted when this is dropped.
pub struct Program(TempDir);

impl Program {
    pub fn path(&self) -> PathBuf {
        self.0.path().join(format!("program{EXE_SUFFIX}"))
    }
}

/// The source of a program that can run the checks of any one of `attempts`, given its index.
pub fn checks_main<'a>(attempts: impl IntoIterator<Item = &'a Attempt<'a>>) -> String {
    let (mut modules, mut entries) = (String::new(), String::new());
    for (index, Attempt { exercise, path }) in attempts.into_iter().enumerate() {
        let (answer, check) = (module("answer", path), module("check", &exercise.path("check.rs")));
        modules += &format!("#[path = \".\"] pub mod attempt{index} {{ {answer} {check} }}\n");
        entries += &format!("attempt{index}::check::run, ");
    }
    format!("{PRINTING}\n{modules}pub fn main() {{ kit::main(&[{entries}]) }}\n")
}

/// The declaration of a module that lives at `path`.
pub fn module(name: &str, path: &Path) -> String {
    format!("#[path = {path:?}] pub mod {name};")
}
