//! No trouble with a log or an output stream may stall the server, or end it.

use nix::sys::signal::Signal;

use super::{pause, say_hello};
use crate::Feature::{Demo, Flag};
use crate::{Check, Fixture, Program, Verdict, eventually};

pub fn all() -> Vec<Check> {
    checks!("staying-up.md", WithProgram:
        a_full_error_stream_stalls_nothing: [Demo],
        a_full_output_stream_does_not_stall_the_start: [Demo],
        a_log_that_fails_does_no_harm: [Demo, Flag("--access-log")],
        a_trace_that_fails_does_not_stall_the_stop: [Demo, Flag("--trace")],
    )
    .into()
}

/// Makes a named pipe, `full`, that has a reader who never reads, and no room.
const FULL_PIPE: &str = "mkfifo full; exec 9<>full
    dd if=/dev/zero of=full bs=4096 oflag=nonblock 2>/dev/null || true";

fn a_full_error_stream_stalls_nothing(program: &Program, _: &Fixture) -> Verdict {
    for redirection in ["exec 2>full", "exec 2>/dev/full", "exec 2>full 9<&-"] {
        let mut server = program.after(FULL_PIPE).after(redirection).start()?;
        let mut client = server.connect()?;
        (0..20).try_for_each(|_| client.get("/demo/panic")?.expect_status(500))?;
        say_hello(&mut client)?;
        // An unfinished request, so that the stop has something to report.
        client.send("GET /")?;
        for signal in [Signal::SIGTERM, Signal::SIGINT] {
            pause();
            server.signal(signal)?;
        }
        server.wait()?;
    }
    Ok(())
}

fn a_full_output_stream_does_not_stall_the_start(program: &Program, _: &Fixture) -> Verdict {
    // It will not be able to say which port it has, so it is given one that was free just now.
    let address = program.start()?.address;
    let program = program.with(["--port", &address.port().to_string()]);
    let server = program.after(FULL_PIPE).after("exec >full").spawn_as_given(address)?;
    eventually(|| say_hello(&mut server.connect()?))
}

fn a_log_that_fails_does_no_harm(program: &Program, _: &Fixture) -> Verdict {
    // The limit on file size leaves room for a new database.
    let too_large = "head -c 4000000 /dev/zero >log; ulimit -f 2000";
    for prelude in ["ln -s /dev/full log", "mkfifo log", too_large] {
        let mut server = program.after(prelude).with(["--access-log", "log"]).start()?;
        for _ in 0..3 {
            say_hello(&mut server.connect()?)?;
            pause();
        }
        server.stop()?;
    }
    Ok(())
}

fn a_trace_that_fails_does_not_stall_the_stop(program: &Program, _: &Fixture) -> Verdict {
    let mut server = program.after(FULL_PIPE).with(["--trace", "full"]).start()?;
    say_hello(&mut server.connect()?)?;
    server.stop()
}
