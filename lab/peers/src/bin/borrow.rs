//! Borrows from a pool as fast as it can, and prints how many times a second that was.
//! Both pools check a connection when it is lent and when it comes back.

#[allow(dead_code, unused_imports)]
#[path = "../../../../src/sync/mod.rs"]
mod sync;

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{io, thread};

use clap::{Parser, ValueEnum};

const CONNECTIONS: usize = 8;

#[derive(Parser)]
struct Flags {
    pool: Which,
    #[arg(long)]
    threads: usize,
    #[arg(long)]
    seconds: f64,
}

#[derive(Clone, ValueEnum)]
enum Which {
    Stepwise,
    R2d2,
}

/// A connection is a count of its uses, so that the pool is all that is measured.
fn is_healthy(uses: &u64) -> bool {
    black_box(*uses) < u64::MAX
}

struct Manager;

impl r2d2::ManageConnection for Manager {
    type Connection = u64;
    type Error = io::Error;

    fn connect(&self) -> io::Result<u64> {
        Ok(0)
    }

    fn is_valid(&self, uses: &mut u64) -> io::Result<()> {
        if is_healthy(uses) { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    }

    fn has_broken(&self, uses: &mut u64) -> bool {
        !is_healthy(uses)
    }
}

fn rate(flags: &Flags, borrow_once: impl Fn() + Sync) -> f64 {
    let (is_over, start) = (AtomicBool::new(false), Instant::now());
    let borrower = || {
        (0..)
            .take_while(|_: &u64| !is_over.load(Relaxed))
            .map(|_| borrow_once())
            .fold(0_u64, |count, ()| count + 1)
    };
    let total: u64 = thread::scope(|scope| {
        let threads: Vec<_> = (0..flags.threads).map(|_| scope.spawn(borrower)).collect();
        thread::sleep(Duration::from_secs_f64(flags.seconds));
        is_over.store(true, Relaxed);
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    total as f64 / start.elapsed().as_secs_f64()
}

fn main() {
    let flags = Flags::parse();
    let rate = match flags.pool {
        Which::Stepwise => {
            let pool = sync::ResourcePool::new(vec![0; CONNECTIONS]);
            rate(&flags, || {
                let mut uses = pool.borrow(Duration::from_secs(30)).unwrap();
                assert!(is_healthy(&uses));
                *uses += 1;
                assert!(is_healthy(&uses));
            })
        }
        Which::R2d2 => {
            let pool = r2d2::Pool::builder().max_size(CONNECTIONS as u32).build(Manager).unwrap();
            rate(&flags, || *pool.get().unwrap() += 1)
        }
    };
    println!("{rate}");
}
