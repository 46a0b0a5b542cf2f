//! The library that every step of the ladder shares.
//!
//! A step is three choices: an [`engine`] (who does the I/O), a [`pool`] (who runs a job) and
//! a [`site`] (what is served). The other modules are what those stand on:
//!
//! | Module | Job |
//! |---|---|
//! | [`cli`] | flags, and the frame around `main` |
//! | [`db`] | the connection pool and the databases behind it |
//! | [`net`] | sockets, epoll, deadlines and signals |
//! | [`http`] | bytes to requests and responses to bytes, with no I/O |
//! | [`sync`] | the semaphore, and a pool of any resource |
//! | [`observe`] | counters, the trace and the access log |

pub mod cli;
pub mod db;
pub mod engine;
pub mod http;
pub mod net;
pub mod observe;
pub mod pool;
pub mod site;
pub mod sync;
