//! Ctrl-C. It only raises a flag; the lab then returns the ordinary way, and every server is
//! stopped by its own `Drop`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::ensure;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn install() -> anyhow::Result<()> {
    Ok(ctrlc::set_handler(|| INTERRUPTED.store(true, Relaxed))?)
}

pub fn has_happened() -> bool {
    INTERRUPTED.load(Relaxed)
}

pub fn check() -> anyhow::Result<()> {
    ensure!(!has_happened(), "interrupted");
    Ok(())
}

pub fn sleep_until(moment: Instant) -> anyhow::Result<()> {
    while let Some(left) = moment.checked_duration_since(Instant::now()) {
        check()?;
        thread::sleep(left.min(Duration::from_millis(200)));
    }
    check()
}
