//! Clients that a ring gets wrong more easily than epoll does.

mod common;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::ExitCode;
use std::{fs, thread};

use common::{SETTLING, trial};
use libtest_mimic::Arguments;
use nix::sys::signal::{SIGCONT, SIGSTOP};
use serde_json::Value;
use socket2::{Domain, Socket, Type};
use stepwise_suite::{
    Fixture, PATIENCE, Program, Verdict, expect_no_spin, raise_descriptor_limit, request,
};

/// A file of the first size is sent from memory, and of the second with `sendfile`.
fn half_closed_slow_readers_get_everything(program: &Program) -> Verdict {
    let files =
        [(40_000, 300), (12_000_000, 1)].map(|(size, count)| (Fixture::pattern(size), count));
    let server = program.with(["--root", "."]).start()?;
    files.iter().try_for_each(|(content, count)| {
        fs::write(server.folder().join(count.to_string()), content)
    })?;
    thread::sleep(SETTLING);
    for (content, count) in files {
        let mut client = server.connect()?;
        client.send(request(&format!("GET /{count}"), &[]).repeat(count))?;
        client.half_close()?;
        expect_no_spin(server.process(), "a half close, and nothing read", &[])?;
        (0..count).try_for_each(|_| client.reply()?.expect_ok(&content))?;
    }
    Ok(())
}

/// With small segments, a reply now and then begins when the socket has no room at all.
fn replies_that_begin_on_a_full_socket_arrive(program: &Program) -> Verdict {
    let server = program.with(["--root", "."]).start()?;
    let sizes = [3, 12_000, 40_000];
    sizes
        .iter()
        .try_for_each(|&size| fs::write(server.folder().join(size.to_string()), vec![0; size]))?;
    thread::sleep(SETTLING);
    for client in 0..400_usize {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.set_recv_buffer_size(4096)?;
        socket.set_tcp_mss(536)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.connect(&server.address.into())?;
        let (mut stream, mut replies) = (TcpStream::from(socket), String::new());
        // Each client has its own order of files: the digits of its number, in base three.
        let size = |place: u32| sizes[client / 3_usize.pow(place % 6) % 3];
        let requests = (0..20).map(|place| request(&format!("GET /{}", size(place)), &[]));
        stream.write_all(String::from_iter(requests).as_bytes())?;
        stream.shutdown(Shutdown::Write)?;
        stream.read_to_string(&mut replies)?;
        assert_eq!(replies.matches("200 OK").count(), 20);
    }
    Ok(())
}

/// There are more of them than the ring has buffers, and each has forty requests waiting.
fn busy_clients_take_turns_with_the_last_one(program: &Program) -> Verdict {
    raise_descriptor_limit()?;
    let server = program.with(["--loops", "1"]).start()?;
    let mut busy = (0..600).map(|_| server.connect()).collect::<Result<Vec<_>, _>>()?;
    let mut last = server.connect()?;
    last.get("/demo/hello")?;
    server.signal(SIGSTOP)?;
    let requests =
        request("GET /demo/hello", &[&format!("Padding: {}", "x".repeat(2000))]).repeat(40);
    busy.iter_mut().try_for_each(|client| client.send(&requests))?;
    last.send(request("GET /demo/stats", &[]))?;
    server.signal(SIGCONT)?;
    let stats: Value = serde_json::from_slice(&last.reply()?.body).unwrap();
    assert!(stats["requests"].as_u64().unwrap() < 600 * 40 / 3, "{}", stats["requests"]);
    Ok(())
}

/// An echo shares its upload's memory. Counted twice, these would use up the replies' budget.
fn unread_echoes_leave_room_for_other_replies(program: &Program) -> Verdict {
    let server =
        program.with(["--root", ".", "--demo"]).after("head -c 12000 /dev/zero >file").start()?;
    let upload = request("POST /demo/echo", &["Content-Length: 8000000"]) + &"x".repeat(8_000_000);
    let mut clients = (0..28).map(|_| server.connect()).collect::<Result<Vec<_>, _>>()?;
    for client in &mut clients {
        client.send(&upload)?;
        client.head()?.expect_status(200)?;
    }
    server.get("/file")?.expect_status(200)
}

fn main() -> ExitCode {
    let trials = vec![
        trial("step7", "half_closed_slow_readers", half_closed_slow_readers_get_everything),
        trial("step7", "full_socket", replies_that_begin_on_a_full_socket_arrive),
        trial("step7", "busy_clients", busy_clients_take_turns_with_the_last_one),
        trial("step7", "unread_echoes", unread_echoes_leave_room_for_other_replies),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
