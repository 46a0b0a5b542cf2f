//! Starting a reader's program with the flags that its milestone promises.

use std::time::Duration;

use crate::{Failure, Fixture, Program, Running, Target};

pub struct Subject<'a> {
    pub program: &'a Program,
    pub fixture: &'a Fixture,
    pub stage: usize,
}

impl Subject<'_> {
    /// `flags` is each flag and then its value.
    pub fn program(&self, flags: &[&str]) -> Program {
        // Long enough that no deadline rescues a server that is stuck.
        let mut program =
            self.program.with_default("--idle-timeout", "60").with_default("--loops", "2");
        if self.stage >= 7 {
            program = program.with_demo().with_value("--root", &self.fixture.root);
        }
        flags.chunks(2).fold(program, |program, pair| program.with_value(pair[0], pair[1]))
    }

    /// Runs `scene` against a new server, which must come through it with all its threads.
    pub fn serve<T>(
        &self,
        flags: &[&str],
        scene: impl FnOnce(&Target, &mut Running) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.serve_to_its_end(flags, |target, server| {
            let before = server.process().activity().threads;
            let result = scene(target, server)?;
            server.process().settle();
            let after = server.process().activity().threads;
            let lost = before.keys().filter(|id| !after.contains_key(id)).count();
            let expect = |holds, got: &str| {
                Failure::unless(
                    holds,
                    "this check's clients",
                    got,
                    "what goes wrong with a client to end only its connection",
                )
            };
            expect(!server.has_ended(), "the end of the server")?;
            expect(lost == 0, &format!("the end of {lost} of its threads"))?;
            Ok(result)
        })
    }

    /// Runs `scene` against a new server, once that has made its threads.
    pub fn serve_to_its_end<T>(
        &self,
        flags: &[&str],
        scene: impl FnOnce(&Target, &mut Running) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut server = self.program(flags).start()?;
        server.process().settle();
        let seconds = flags.chunks(2).find(|pair| pair[0] == "--idle-timeout");
        let seconds = seconds.map_or(60.0, |pair| pair[1].parse().expect("a number"));
        let target = Target {
            address: server.address,
            fixture: self.fixture,
            idle_timeout: Duration::from_secs_f64(seconds),
            process: Some(server.process()),
        };
        scene(&target, &mut server).map_err(|failure| failure.seeing(server.troubles()))
    }
}
