//! Says each call briefly, and what it is for.

use std::collections::HashMap;

use nix::errno::Errno;

use super::ring::{Entered, Submission};
use super::strace::{Call, fields};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Accept,
    /// A wait for several descriptors at once.
    Poll,
    Register,
    Read,
    Write,
    Close,
    FutexWait,
    FutexWake,
    Enter,
    Spawn,
    Exit,
    Sleep,
    /// Memory, signals, clocks and the like, which have nothing to do with the connection.
    Housekeeping,
    Other,
}

pub fn kind(call: &Call) -> Kind {
    match call.name.as_str() {
        "accept" | "accept4" => Kind::Accept,
        "epoll_wait" | "epoll_pwait" | "epoll_pwait2" => Kind::Poll,
        "poll" | "ppoll" | "select" | "pselect6" => Kind::Poll,
        "epoll_ctl" => Kind::Register,
        "read" | "readv" | "pread64" | "preadv" | "preadv2" | "recvfrom" | "recvmsg" => Kind::Read,
        "write" | "writev" | "pwrite64" | "sendto" | "sendmsg" | "sendfile" => Kind::Write,
        "close" => Kind::Close,
        "futex" if call.mentions("FUTEX_WAIT") => Kind::FutexWait,
        "futex" => Kind::FutexWake,
        "io_uring_enter" => Kind::Enter,
        "clone" | "clone3" | "fork" | "vfork" => Kind::Spawn,
        "exit" | "exit_group" => Kind::Exit,
        "nanosleep" | "clock_nanosleep" => Kind::Sleep,
        "brk" | "mmap" | "munmap" | "mremap" | "mprotect" | "madvise" | "rseq" | "prctl"
        | "set_robust_list" | "sigaltstack" | "gettid" | "getpid" | "getppid" | "getrandom"
        | "clock_gettime" | "gettimeofday" | "restart_syscall" => Kind::Housekeeping,
        name if name.starts_with("rt_sig") || name.starts_with("sched_") => Kind::Housekeeping,
        // A debug build checks a descriptor before it closes it.
        "fcntl" if call.argument(1) == "F_GETFD" => Kind::Housekeeping,
        _ => Kind::Other,
    }
}

pub fn is_fork(call: &Call) -> bool {
    kind(call) == Kind::Spawn && !call.mentions("CLONE_THREAD")
}

const CLIENT: &str = "the connection";
const LISTENER: &str = "the listener";

/// Follows the calls in order, and remembers what each descriptor is.
#[derive(Default)]
pub struct Explainer {
    roles: HashMap<String, &'static str>,
    /// The descriptor that an epoll reports under each token.
    tokens: HashMap<(String, String), String>,
    entered: HashMap<usize, Entered>,
    has_replied: bool,
    has_forked: bool,
}

impl Explainer {
    pub fn new(entered: HashMap<usize, Entered>) -> Self {
        Self { entered, ..Self::default() }
    }

    pub fn learn(&mut self, call: &Call) {
        self.has_forked |= is_fork(call);
        let made = match call.name.as_str() {
            "accept" | "accept4" => CLIENT,
            "open" | "openat" | "openat2" => "a file",
            "eventfd2" => "an eventfd",
            "timerfd_create" => "a timer",
            "socket" => "another socket",
            _ => "",
        };
        if let Some(descriptor) = call.value().filter(|_| !made.is_empty()) {
            self.roles.insert(descriptor.to_string(), made);
        } else if call.name == "listen" {
            self.roles.insert(call.argument(0).to_owned(), LISTENER);
        } else if let Some(token) = fields(call.argument(3), "u64=").next() {
            let key = (call.argument(0).to_owned(), token.to_owned());
            self.tokens.insert(key, call.argument(2).to_owned());
        } else if let Some(entered) = self.entered.get(&call.made) {
            for (cause, result) in &entered.completed {
                if cause.as_ref().is_some_and(|it| it.operation == "ACCEPT") {
                    self.roles.insert(result.to_string(), CLIENT);
                }
            }
        }
    }

    /// Whether an `io_uring_enter` only timed out.
    pub fn did_nothing(&self, call: &Call) -> bool {
        let entered = self.entered.get(&call.made);
        entered.is_some_and(|it| it.submitted.is_empty() && it.completed.is_empty())
    }

    fn role(&self, descriptor: &str) -> String {
        self.roles.get(descriptor).map_or(format!("descriptor {descriptor}"), |&it| it.to_owned())
    }

    /// What a wait for several descriptors reported: each one's role, and whether it can be written to.
    fn ready(&self, call: &Call) -> Vec<(String, bool)> {
        if call.name.starts_with("epoll") {
            let events = call.argument(1);
            let ready = fields(events, "u64=").zip(fields(events, "events="));
            let role = |token: &str| {
                let descriptor = self.tokens.get(&(call.argument(0).into(), token.into()));
                descriptor.map_or("a descriptor".to_owned(), |it| self.role(it))
            };
            ready
                .map(|(token, flags)| {
                    (role(token), !flags.contains("EPOLLIN") && flags.contains("OUT"))
                })
                .collect()
        } else if call.name.ends_with("poll") {
            let ready = fields(&call.result, "fd=").zip(fields(&call.result, "revents="));
            ready.map(|(descriptor, flags)| (self.role(descriptor), flags == "POLLOUT")).collect()
        } else {
            let set = |label, can_write| {
                let set =
                    call.result.split_once(label).and_then(|(_, rest)| rest.split(']').next());
                set.unwrap_or_default().split_whitespace().map(move |it| (self.role(it), can_write))
            };
            set("in [", false).chain(set("out [", true)).collect()
        }
    }

    /// Which of a simulated Proactor's six stages the call belongs to.
    pub fn stage(&self, call: &Call, is_main: bool) -> Option<u8> {
        let is_client = |index| self.role(call.argument(index)) == CLIENT;
        match kind(call) {
            Kind::FutexWait if call.returned.is_none() => None,
            _ if !is_main => Some(4),
            Kind::Register if is_client(2) && call.mentions("EPOLLIN") => Some(1),
            Kind::Poll => {
                let (_, can_write) = self.ready(call).into_iter().find(|it| it.0 == CLIENT)?;
                Some(if can_write { 5 } else { 2 })
            }
            Kind::Read if is_client(0) => Some(3),
            Kind::FutexWake => Some(3),
            Kind::Write if is_client(0) => Some(6),
            _ => None,
        }
    }

    /// The call with only the arguments that matter, and its meaning.
    pub fn explain(&mut self, call: &Call) -> (String, String) {
        let (first, subject) = (call.argument(0), self.role(call.argument(0)));
        let (value, would_block) = (call.value().unwrap_or(0), call.error() == Some("EAGAIN"));
        let (arguments, meaning): (String, String) = match kind(call) {
            Kind::Accept if would_block => (first.into(), "Nobody else is waiting".into()),
            Kind::Accept => (first.into(), format!("Takes the connection, as descriptor {value}")),
            Kind::Poll => {
                let say = |(role, can_write)| match can_write {
                    _ if role == LISTENER => "a client".to_owned(),
                    true => format!("room on {role}"),
                    false => format!("input on {role}"),
                };
                let ready: Vec<String> = self.ready(call).into_iter().map(say).collect();
                (String::new(), format!("Waits for {}", ready.join(" and ")))
            }
            Kind::Register => self.registration(call),
            Kind::Read => (
                first.into(),
                match subject.as_str() {
                    _ if would_block => "There is nothing to read yet".into(),
                    CLIENT if value == 0 => "End of input: the client has closed".into(),
                    CLIENT => "Reads the request".into(),
                    "an eventfd" => "Takes a wake-up from an eventfd".into(),
                    _ => format!("Reads from {subject}"),
                },
            ),
            Kind::Write => (
                first.into(),
                match subject.as_str() {
                    _ if would_block => "There is no room yet".into(),
                    CLIENT if call.name == "sendfile" => {
                        "The kernel copies a file to the client".into()
                    }
                    CLIENT if std::mem::replace(&mut self.has_replied, true) => {
                        "Writes more".into()
                    }
                    CLIENT => "Writes the reply".into(),
                    "an eventfd" => "Wakes a loop through its eventfd".into(),
                    _ => format!("Writes to {subject}"),
                },
            ),
            Kind::Close if self.has_forked => {
                (first.into(), format!("Closes its copy of {subject}"))
            }
            Kind::Close => (first.into(), format!("Closes {subject}")),
            Kind::FutexWait if call.returned.is_none() => {
                ("WAIT".into(), "Goes back to sleep".into())
            }
            Kind::FutexWait => ("WAIT".into(), "Was asleep, and is now woken".into()),
            Kind::FutexWake if value == 0 => {
                ("WAKE".into(), "Finds no thread asleep to wake".into())
            }
            Kind::FutexWake => ("WAKE".into(), "Wakes a sleeping thread".into()),
            Kind::Enter => (String::new(), self.ring_traffic(call)),
            Kind::Spawn if !is_fork(call) => (String::new(), "Starts a thread".into()),
            Kind::Spawn => {
                (String::new(), "Forks: the child gets a copy of every descriptor".into())
            }
            Kind::Exit if call.name == "exit" => (String::new(), "The thread ends".into()),
            Kind::Exit => (String::new(), "The process ends".into()),
            Kind::Sleep => (String::new(), "Sleeps for a set time".into()),
            Kind::Housekeeping | Kind::Other => other(call, &subject),
        };
        let is_telling = matches!(kind(call), Kind::Accept | Kind::Read | Kind::Write | Kind::Poll)
            || call.name.starts_with("open");
        let name = &call.name;
        match call.error() {
            Some(error) if would_block || kind(call) == Kind::Other && error == "ECHILD" => {
                (format!("{name}({arguments}) = {error}"), meaning)
            }
            Some("ETIME") if kind(call) == Kind::Enter => (format!("{name}()"), meaning),
            Some(error) => {
                let reason = call.result.split(['(', ')']).nth(1).unwrap_or(error);
                (format!("{name}({arguments}) = {error}"), format!("Fails: {reason}"))
            }
            None if is_telling => (format!("{name}({arguments}) = {value}"), meaning),
            None => (format!("{name}({arguments})"), meaning),
        }
    }

    fn registration(&self, call: &Call) -> (String, String) {
        let operation = call.argument(1).trim_start_matches("EPOLL_CTL_");
        let (descriptor, subject) = (call.argument(2), self.role(call.argument(2)));
        let Some(flags) = fields(call.argument(3), "events=").next() else {
            return (format!("{operation}, {descriptor}"), format!("Stops watching {subject}"));
        };
        let wanted = match (flags.contains("EPOLLIN"), flags.contains("EPOLLOUT")) {
            (true, true) => "input or room",
            (true, false) => "input",
            (false, true) => "room to write",
            (false, false) => "errors only",
        };
        let meaning = match (operation, flags.contains("ONESHOT")) {
            ("ADD", true) => format!("Watches {subject} for {wanted}, once"),
            (_, true) => format!("Arms {subject} again, for {wanted}"),
            (_, false) => format!("Watches {subject} for {wanted}"),
        };
        (format!("{operation}, {descriptor}, {}", flags.replace('|', " | ")), meaning)
    }

    fn ring_traffic(&self, call: &Call) -> String {
        let Some(Entered { submitted, completed }) = self.entered.get(&call.made) else {
            return format!(
                "Submits {} operations that we could not see",
                call.value().unwrap_or(0)
            );
        };
        let name = |operation: &Option<Submission>| match operation {
            Some(it) if self.roles.contains_key(&it.descriptor) => {
                format!("{} on {}", it.operation, self.role(&it.descriptor))
            }
            Some(it) => it.operation.clone(),
            None => "an operation that we did not see".to_owned(),
        };
        let outcome = |(cause, result): &(Option<Submission>, i64)| {
            let operation = cause.as_ref().map_or("an operation", |it| &it.operation);
            let outcome = match operation {
                _ if *result < 0 => format!("{:?}", Errno::from_raw(-result as i32)),
                "ACCEPT" => format!("the connection, as descriptor {result}"),
                "RECV" if *result == 0 => "0 bytes, so the client has closed".to_owned(),
                "RECV" | "SEND" | "READ" | "WRITE" => format!("{result} bytes"),
                _ => format!("result {result}"),
            };
            format!("Collects {operation}: {outcome}.")
        };
        let names: Vec<String> = submitted.iter().map(name).collect();
        let count = |alike: &[String]| match alike.len() {
            1 => alike[0].clone(),
            times => format!("{} ({times} times)", alike[0]),
        };
        let names: Vec<String> = names.chunk_by(String::eq).map(count).collect();
        let submitted = (!names.is_empty()).then(|| format!("Submits {}.", names.join(", and ")));
        let all: Vec<String> = submitted.into_iter().chain(completed.iter().map(outcome)).collect();
        all.join(" ").trim_end_matches('.').to_owned()
    }
}

fn other(call: &Call, subject: &str) -> (String, String) {
    let (first, option) = (call.argument(0), call.argument(2).trim_end_matches("_OLD"));
    let with = |second: &str| format!("{first}, {second}");
    let (arguments, meaning) = match call.name.as_str() {
        "setsockopt" if option == "SO_RCVTIMEO" => {
            (with(option), "Limits how long a read may wait")
        }
        "setsockopt" if option == "SO_SNDTIMEO" => {
            (with(option), "Limits how long a write may wait")
        }
        "setsockopt" if option == "TCP_NODELAY" => (with(option), "Has small writes sent at once"),
        "setsockopt" => (with(option), "Sets an option of the socket"),
        "getsockopt" | "getsockname" | "getpeername" => (first.into(), "Asks about the socket"),
        "shutdown" => (with(call.argument(1)), "Ends the stream without closing the descriptor"),
        "ioctl" if call.mentions("FIONBIO") => (with("FIONBIO"), "Sets whether calls on it block"),
        "fcntl" if call.mentions("F_SETFL") => (with("F_SETFL"), "Sets flags such as O_NONBLOCK"),
        "fcntl" if call.mentions("F_SETLK") => (with("F_SETLK"), "Locks or unlocks part of a file"),
        "fcntl" | "ioctl" => {
            return (with(call.argument(1)), format!("Asks about {subject}, or adjusts it"));
        }
        "open" => (first.into(), "Opens a file"),
        "openat" | "openat2" => (call.argument(1).into(), "Opens a file"),
        "stat" | "lstat" | "fstat" | "newfstatat" | "statx" => {
            (String::new(), "Asks for a file's kind, size and times")
        }
        "lseek" => (first.into(), "Moves to a place in a file"),
        "fsync" | "fdatasync" => (first.into(), "Waits for the disk"),
        "wait4" | "waitid" => (String::new(), "Collects a child that has ended, if there is one"),
        name => return (String::new(), format!("See man 2 {name}")),
    };
    (arguments, meaning.to_owned())
}
