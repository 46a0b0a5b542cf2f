//! A whole echo server on epoll. One thread sends each of any number of clients its own bytes.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

/// Epoll keeps a number with each socket, and reports that. A client's is its descriptor.
const LISTENER: u64 = u64::MAX;

fn main() -> io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:7878".to_owned());
    let listener = TcpListener::bind(address)?; // socket, bind, listen
    listener.set_nonblocking(true)?; // O_NONBLOCK
    let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?; // epoll_create1
    epoll.add(&listener, EpollEvent::new(EpollFlags::EPOLLIN, LISTENER))?; // EPOLL_CTL_ADD
    println!("Echoing on {}", listener.local_addr()?);

    // With each socket, the bytes that it has sent and has not had back yet.
    let mut clients: HashMap<u64, (TcpStream, Vec<u8>)> = HashMap::new();
    let mut events = [EpollEvent::empty(); 64];
    loop {
        // epoll_wait: the only call that sleeps.
        let ready = match epoll.wait(&mut events, EpollTimeout::NONE) {
            Err(Errno::EINTR) => 0, // Ctrl-Z or a debugger, and no failure
            other => other?,
        };
        for token in events[..ready].iter().map(EpollEvent::data) {
            if token == LISTENER {
                let Ok((socket, _)) = listener.accept() else { continue };
                socket.set_nonblocking(true)?;
                let token = socket.as_raw_fd() as u64;
                epoll.add(&socket, EpollEvent::new(EpollFlags::EPOLLIN, token))?;
                clients.insert(token, (socket, Vec::new()));
            } else if let Some((socket, unsent)) = clients.get_mut(&token) {
                if echo(socket, unsent).is_err_and(|error| error.kind() != ErrorKind::WouldBlock) {
                    clients.remove(&token); // close, which also takes it out of epoll
                    continue;
                }
                // While bytes are left over, wait for room to write them and read no more.
                let next =
                    if unsent.is_empty() { EpollFlags::EPOLLIN } else { EpollFlags::EPOLLOUT };
                epoll.modify(&*socket, &mut EpollEvent::new(next, token))?; // EPOLL_CTL_MOD
            }
        }
    }
}

/// At most one read and one write. Where either would have to sleep, it fails with WouldBlock.
fn echo(socket: &mut TcpStream, unsent: &mut Vec<u8>) -> io::Result<()> {
    if unsent.is_empty() {
        let mut buffer = [0; 4096];
        match socket.read(&mut buffer)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()), // The client has finished.
            count => unsent.extend_from_slice(&buffer[..count]),
        }
    }
    let count = socket.write(unsent)?;
    unsent.drain(..count);
    Ok(())
}
