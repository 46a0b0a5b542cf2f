//! The printing macros that an answer gets in place of the standard ones.
//!
//! A check plays thousands of scenes, some with a megabyte in them, and an answer may print its
//! whole state at every step. Past an allowance for each scene, the arguments are still evaluated
//! but no longer formatted, so printing cannot make a right answer too slow to pass.

use std::fmt::Arguments;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const ALLOWED_BYTES: usize = 8 << 10;
const ENDLESS_CALLS: usize = 20_000_000;

static BYTES: AtomicUsize = AtomicUsize::new(0);
static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Renews the allowance, and prints a form feed: the runner shows only what follows the last one.
pub(crate) fn start_afresh() {
    CALLS.store(0, Relaxed);
    BYTES.store(0, Relaxed);
    write("\x0c\n");
}

pub fn print(arguments: Arguments, end: &str) {
    crate::ensure!(
        CALLS.fetch_add(1, Relaxed) < ENDLESS_CALLS,
        "Cut off after printing {ENDLESS_CALLS} times. A loop that prints probably never ends."
    );
    if BYTES.load(Relaxed) < ALLOWED_BYTES {
        let text = format!("{arguments}{end}");
        write(&text[..text.floor_char_boundary(ALLOWED_BYTES)]);
        if BYTES.fetch_add(text.len(), Relaxed) + text.len() >= ALLOWED_BYTES {
            write("\n(What it printed after this is left out.)\n");
        }
    }
}

/// Standard error is not buffered, and the runner joins it to standard output.
fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

#[macro_export]
macro_rules! print {
    ($($text:tt)+) => { $crate::printing::print(format_args!($($text)+), "") };
}

#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($text:tt)+) => { $crate::printing::print(format_args!($($text)+), "\n") };
}

#[macro_export]
macro_rules! eprint {
    ($($text:tt)+) => { $crate::print!($($text)+) };
}

#[macro_export]
macro_rules! eprintln {
    ($($text:tt)*) => { $crate::println!($($text)*) };
}

#[macro_export]
macro_rules! dbg {
    () => { $crate::println!("[line {}]", line!()) };
    ($value:expr $(,)?) => {
        match $value {
            value => {
                $crate::println!("[line {}] {} = {:?}", line!(), stringify!($value), &value);
                value
            }
        }
    };
    ($($value:expr),+ $(,)?) => { ($($crate::dbg!($value)),+,) };
}
