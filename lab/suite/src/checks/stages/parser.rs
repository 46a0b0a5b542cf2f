//! Milestone 6: the HTTP that the library used to do.

use std::time::Duration;
use std::{fs, thread};

use memchr::memmem;

use super::scene::{during, if_stuck};
use super::{StageCheck, own, shared};
use crate::checks::{HELLO, expect_rejection, say_hello};
use crate::{Failure, Process, Target, Verdict, request};

pub fn checks() -> Vec<StageCheck> {
    vec![
        own!(Inside, the_parser_is_your_own),
        shared("a_browser_sized_head_is_accepted"),
        own!(Socket, a_head_may_be_written_in_many_ways),
        shared("malformed_heads_are_rejected"),
        own!(Socket, odd_bytes_get_an_answer),
        own!(Socket, exactly_one_host_is_required),
        own!(Socket, unknown_methods_and_versions_are_refused),
        shared("a_doubtful_length_is_rejected"),
        shared("a_doubtful_transfer_encoding_is_rejected"),
        shared("a_chunked_body_is_decoded"),
        shared("malformed_chunks_are_rejected"),
        shared("expect_continue_is_answered_at_once"),
        shared("half_a_body_is_never_handled"),
        shared("a_request_past_a_limit_is_refused_promptly"),
        own!(Socket, chunk_lines_and_trailers_have_a_limit),
        own!(Socket, a_reply_to_head_has_no_body),
        shared("every_reply_has_a_date_and_a_length"),
        shared("reading_pauses_while_output_is_backed_up"),
        shared("a_panic_costs_one_request"),
        own!(Inside, a_head_is_not_scanned_again_for_each_piece).timed(),
        own!(Deadline, a_body_that_keeps_coming_is_not_cut_off),
    ]
}

/// Goes by the names of functions in the executable, so it sees nothing in a stripped one.
fn the_parser_is_your_own(_: &Target, server: Process) -> Verdict {
    for member in server.family() {
        let executable = fs::read(member.path("exe"))?;
        for (mangled, name) in [("8stepwise4http", "stepwise::http"), ("8httparse", "httparse")] {
            let is_absent = memmem::find(&executable, mangled.as_bytes()).is_none();
            let got = format_args!("an executable with functions of {name} in it");
            Failure::unless(is_absent, "nothing", got, "HTTP to be parsed by your own code")?;
        }
    }
    Ok(())
}

fn a_head_may_be_written_in_many_ways(target: &Target) -> Verdict {
    let mut client = target.connect()?;
    for fields in [
        "host: h\r\ncontent-length: 4",
        "HOST:h\r\nCONTENT-LENGTH:4",
        "Host: h:80\r\nContent-Length: \t4 \r\nEmpty:",
        "Host: h\r\nX-Content-Length: 9\r\nX: Content-Length: 9\r\nContent-Length: 4",
    ] {
        // The body looks like the end of a head, and an empty line comes before the request.
        client
            .ask(format!("\r\nPOST /demo/echo HTTP/1.1\r\n{fields}\r\n\r\n\r\n\r\n"))?
            .expect_ok("\r\n\r\n")?;
    }
    Ok(())
}

/// Each may be served or refused. What it must not do is make the parser panic.
fn odd_bytes_get_an_answer(target: &Target) -> Verdict {
    let heads: [&[u8]; 6] = [
        b"GET /demo/hello HTTP/1.1\r\nHost: h\r\nX: \xff\xfe\r\n\r\n",
        b"GET /\xe6\xb5 HTTP/1.1\r\nHost: h\r\n\r\n",
        "GET /% HTTP/1é\r\nHost: h\r\n\r\n".as_bytes(),
        b"GET /%F HTTP/1.1\r\nHost: h\r\n\r\n",
        b"GET  HTTP/1.1\r\nHost: h\r\n\r\n",
        b"GET /demo/hello HTTP/1.1\r\nHost: h\r\n:\r\n\r\n",
    ];
    heads.into_iter().try_for_each(|head| {
        let reply = target.ask(head)?;
        reply.expect(reply.status != 500, "a reply or a refusal, and no error of the server's own")
    })
}

fn exactly_one_host_is_required(target: &Target) -> Verdict {
    expect_rejection(target, "GET /demo/hello HTTP/1.1\r\n\r\n", 400)?;
    expect_rejection(target, request("GET /demo/hello", &["Host: other"]), 400)?;
    target.ask("GET /demo/hello HTTP/1.0\r\n\r\n")?.expect_ok(HELLO)
}

fn unknown_methods_and_versions_are_refused(target: &Target) -> Verdict {
    target.ask(request("BREW /demo/hello", &[]))?.expect_status(501)?;
    expect_rejection(target, "GET /demo/hello HTTP/2.0\r\nHost: h\r\n\r\n", 505)?;
    expect_rejection(target, request("GET demo", &[]), 400)
}

fn chunk_lines_and_trailers_have_a_limit(target: &Target) -> Verdict {
    let head = request("POST /demo/echo", &["Transfer-Encoding: chunked"]);
    let trailers = format!("T: {}\r\n", "t".repeat(1000)).repeat(70);
    [format!("1;{}", "a".repeat(70_000)), format!("0\r\n{trailers}")].into_iter().try_for_each(
        |endless| {
            let reply = target
                .ask(head.clone() + &endless)
                .map_err(if_stuck("past 64 KiB, refuse without waiting for the end"))?;
            reply.expect(matches!(reply.status, 400 | 431), "status 400 or 431")
        },
    )
}

fn a_reply_to_head_has_no_body(target: &Target) -> Verdict {
    let mut client = target.connect()?;
    client.send(request("HEAD /demo/hello", &[]))?;
    client.head()?.with_status(200)?.with_field("Content-Length", "13")?;
    say_hello(&mut client)
        .map_err(during("HEAD /demo/hello, then a GET, whose reply should come next"))?;
    client.send("HEAD /demo/hello HTTP/1.1\r\n\r\n")?;
    client.head()?.expect_status(400)?;
    client.expect_end()
}

/// Compares the server with itself, so the speed of the machine and of the build cancel out.
fn a_head_is_not_scanned_again_for_each_piece(target: &Target, server: Process) -> Verdict {
    let cost_after = |fields: &str| -> Result<Duration, Failure> {
        let mut client = target.connect()?;
        client.send(format!("GET /demo/hello HTTP/1.1\r\nHost: h\r\n{fields}"))?;
        server.settle();
        let before = server.activity().cpu;
        for _ in 0..40 {
            client.send("x")?;
            server.settle();
        }
        let cost = server.activity().cpu.saturating_sub(before);
        client.ask("\r\n\r\n")?.expect_ok(HELLO)?;
        Ok(cost)
    };
    let short = cost_after("X: ")?;
    let many_lines = format!("X: {}\r\n", "x".repeat(660)).repeat(90) + "X: ";
    for fields in [many_lines, format!("X: {}", "x".repeat(60_000))] {
        let long = cost_after(&fields)?;
        Failure::unless(
            long < 2 * short + Duration::from_millis(4),
            "40 single bytes at the end of a short head, and the same after 60 KB of head",
            format_args!("{short:.1?} of CPU time for the first, and {long:.1?} for the second"),
            "about the same: the parser should carry on from where it stopped",
        )?;
    }
    Ok(())
}

fn a_body_that_keeps_coming_is_not_cut_off(target: &Target) -> Verdict {
    let (mut client, piece) = (target.connect()?, "x".repeat(20_000));
    let mut upload = || {
        client.send(request("POST /demo/echo", &["Content-Length: 200000"]))?;
        for _ in 0..10 {
            thread::sleep(target.idle_timeout / 4);
            client.send(&piece)?;
        }
        client.reply()?.expect_ok(piece.repeat(10))
    };
    upload().map_err(during("a body in 10 pieces, a quarter of the idle timeout apart"))
}
