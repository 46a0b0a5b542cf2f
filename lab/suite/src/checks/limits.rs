//! Limits and deadlines: no client may take all the memory, or hold a connection for ever.

use std::io::{ErrorKind, Write};
use std::thread;
use std::time::{Duration, Instant};

use super::{HELLO, expect_rejection, pause, say_hello};
use crate::Feature::{Deadlines, Demo, Files};
use crate::{
    Check, Client, Failure, Fixture, PATIENCE, Program, Target, Verdict, eventually, post, request,
};

const MIB: usize = 1024 * 1024;

pub fn all() -> Vec<Check> {
    let at_address = checks!("staying-up.md", AtAddress:
        a_request_past_a_limit_is_refused_promptly: [],
        a_request_at_the_limits_is_served: [Demo],
        large_bodies_share_a_budget: [Demo],
        bodies_that_are_only_announced_cost_nothing: [Demo],
        reading_pauses_while_output_is_backed_up: [Demo],
        a_silent_client_is_closed: [Demo, Deadlines],
        a_head_that_trickles_is_closed: [Deadlines],
        a_client_that_never_reads_is_closed: [Files, Deadlines],
        an_old_deadline_does_not_close_a_new_client: [Demo, Deadlines],
    );
    // No route sleeps for as long as the usual timeout, so this one has to choose its own.
    let with_program = checks!("staying-up.md", WithProgram:
        a_slow_handler_is_not_held_against_its_client: [Demo, Deadlines],
    );
    [&at_address[..], &with_program].concat()
}

/// None of these is ever finished, so a server that waits for the end fails.
fn a_request_past_a_limit_is_refused_promptly(target: &Target) -> Verdict {
    let start = "GET / HTTP/1.1\r\nHost: h\r\n";
    expect_rejection(target, format!("GET /{}", "a".repeat(9000)), 414)?;
    expect_rejection(target, format!("GET /{} HTTP/1.1\r\n", "a".repeat(8192)), 414)?;
    expect_rejection(target, format!("{start}X: {}", "a".repeat(66_000)), 431)?;
    expect_rejection(target, format!("{start}{}", "X: y\r\n".repeat(100)), 431)?;
    expect_rejection(
        target,
        request("POST /demo/echo", &[&format!("Content-Length: {}", 8 * MIB + 1)]),
        413,
    )?;
    expect_rejection(
        target,
        request("POST /demo/echo", &["Transfer-Encoding: chunked"]) + "1\r\nx\r\n800000\r\n",
        413,
    )
}

fn a_request_at_the_limits_is_served(target: &Target) -> Verdict {
    let mut client = target.connect()?;
    client.get(&format!("{:a<8192}", "/demo/hello?"))?.expect_ok(HELLO)?;
    client.ask(request("GET /demo/hello", &["X: y"; 99]))?.expect_ok(HELLO)?;
    let body = Fixture::pattern(8 * MIB);
    client.ask(post("/demo/echo", &[], &body))?.expect_ok(body)
}

fn large_bodies_share_a_budget(target: &Target) -> Verdict {
    let head = request("POST /demo/echo", &[&format!("Content-Length: {}", 8 * MIB)]);
    let begin = |_| target.connect().and_then(|mut client| client.send(&head).map(|()| client));
    let mut clients: Vec<Client> = (0..40).map(begin).collect::<Result<_, _>>()?;
    let piece = vec![0; MIB - 1];
    let has_spoken =
        |client: &Client| matches!(client.is_silent_for(Duration::from_millis(1)), Ok(false));
    for mut client in clients.iter().cycle().take(8 * clients.len()).map(Client::stream) {
        match client.write_all(&piece) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return Err(Failure::new("40 bodies at once", "one went unread", "all to be read"));
            }
            Err(_) => break,
            Ok(()) => {}
        }
    }
    let refused = eventually(|| {
        let failure =
            || Failure::new("40 unfinished bodies of 8 MiB", "no refusal", "503 past 256 MiB");
        clients.iter().position(has_spoken).ok_or_else(failure)
    })?;
    clients[refused].reply()?.expect_status(503)?;
    target.ask(post("/demo/echo", &[], b"small"))?.expect_ok("small")?;
    drop(clients);
    eventually(|| target.ask(post("/demo/echo", &[], &piece))?.expect_ok(&piece))
}

fn bodies_that_are_only_announced_cost_nothing(target: &Target) -> Verdict {
    let head = request("POST /demo/echo", &[&format!("Content-Length: {}", 8 * MIB)]) + "x";
    let begin = |_| target.connect().and_then(|mut client| client.send(&head).map(|()| client));
    let _waiting: Vec<Client> = (0..40).map(begin).collect::<Result<_, _>>()?;
    pause();
    let body = Fixture::pattern(MIB);
    target.ask(post("/demo/echo", &[], &body))?.expect_ok(body)
}

fn reading_pauses_while_output_is_backed_up(target: &Target) -> Verdict {
    let client = target.connect()?;
    client.stream().set_write_timeout(Some(Duration::from_millis(500)))?;
    let one = post("/demo/echo", &[], &[0; 50_000]);
    let taken = (0..4000).take_while(|_| client.stream().write_all(&one).is_ok()).count();
    let sent = "200 MB of requests, without reading a reply";
    Failure::unless(taken < 4000, sent, "the server took them all", "it to stop reading")?;
    say_hello(&mut target.connect()?)
}

fn a_silent_client_is_closed(target: &Target) -> Verdict {
    let mut clients = [target.connect()?, target.connect()?, target.connect()?];
    say_hello(&mut clients[1])?;
    clients[2].send(request("POST /demo/echo", &["Content-Length: 10"]) + "half")?;
    thread::sleep(target.idle_timeout);
    clients.iter_mut().try_for_each(|client| client.drain().map(drop))
}

fn a_head_that_trickles_is_closed(target: &Target) -> Verdict {
    for (start, drip) in [("GET / HTTP/1.1\r\nX: ", "x"), ("", "\r\n")] {
        let mut client = target.connect()?;
        client.send(start)?;
        let deadline = Instant::now() + target.idle_timeout + PATIENCE;
        while client.send(drip).is_ok() && client.is_silent_for(target.idle_timeout / 5)? {
            if Instant::now() > deadline {
                return Err(
                    client.failure("the connection stayed open", "a deadline for the whole head")
                );
            }
        }
    }
    Ok(())
}

fn a_client_that_never_reads_is_closed(target: &Target) -> Verdict {
    let mut client = target.connect()?;
    client.send(request("GET /big.bin", &[]))?;
    thread::sleep(target.idle_timeout * 4);
    // The close queues behind the unread reply. Writing to a closed socket brings a reset at once.
    eventually(|| match client.send("\r\n") {
        Ok(()) => Err(client.failure("the connection stayed open", "a deadline for writing")),
        Err(_) => Ok(()),
    })
}

fn a_slow_handler_is_not_held_against_its_client(program: &Program, _: &Fixture) -> Verdict {
    let server = program.with(["--idle-timeout", "1"]).start()?;
    server.get("/demo/sleep?ms=2500")?.expect_status(200)
}

fn an_old_deadline_does_not_close_a_new_client(target: &Target) -> Verdict {
    let mut first = target.connect()?;
    say_hello(&mut first)?;
    first.half_close()?;
    first.drain()?;
    // The server has just closed a descriptor, and the kernel hands out the lowest free one.
    let mut second = target.connect()?;
    let end = Instant::now() + target.idle_timeout * 3 / 2;
    while Instant::now() < end {
        say_hello(&mut second)?;
        // Out of step with the timeout, so that the old deadline falls between two requests.
        thread::sleep(target.idle_timeout.mul_f64(0.29));
    }
    Ok(())
}
