//! A whole HTTP server in six system calls. It greets one client at a time.

use std::error::Error;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::sys::socket::{AddressFamily, Backlog, SockFlag, SockType, SockaddrIn};
use nix::sys::socket::{accept, bind, getsockname, listen, setsockopt, socket, sockopt};
use nix::unistd::{read, write};

const REPLY: &[u8] =
    b"HTTP/1.1 200 OK\r\nContent-Length: 14\r\nConnection: close\r\n\r\nHello, World!\n";

fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:7878".to_owned());
    // A descriptor for TCP over IPv4, with no address yet.
    let listener = socket(AddressFamily::Inet, SockType::Stream, SockFlag::empty(), None)?;
    // Or a restart would find the port taken for a minute.
    setsockopt(&listener, sockopt::ReuseAddr, &true)?;
    bind(listener.as_raw_fd(), &address.parse::<SockaddrIn>()?)?;
    // From here on the kernel completes connections by itself, and queues them for us.
    listen(&listener, Backlog::new(128)?)?;
    println!("Listening on http://{}", getsockname::<SockaddrIn>(listener.as_raw_fd())?);

    loop {
        // Sleeps until a client is queued, and returns a new descriptor for that client.
        let client = accept(&listener)?;
        if let Err(error) = greet(&client) {
            eprintln!("lost a client: {error}");
        }
        // Dropping `client` calls close.
    }
}

fn greet(client: &OwnedFd) -> io::Result<()> {
    let (mut request, mut length) = ([0; 8192], 0);
    // TCP may deliver a request in any number of pieces. A blank line ends it.
    while !request[..length].ends_with(b"\r\n\r\n") {
        match read(client, &mut request[length..])? {
            0 => return Ok(()), // The client has gone, or has filled our buffer.
            count => length += count,
        }
    }
    // A write, too, may take only a part.
    let mut unsent = REPLY;
    while !unsent.is_empty() {
        unsent = &unsent[write(client, unsent)?..];
    }
    Ok(())
}
