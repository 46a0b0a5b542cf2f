//! Runs the same programs on the real `std` and on the stand-in, which must agree.

use std::time::Duration;

use crate::runtime::{self, Order};

const ORDERS: u64 = 200;

mod real {
    use std as library;
    include!("programs.rs");
}

mod ours {
    use crate as library;
    include!("programs.rs");
}

fn run_in_many_orders(program: fn()) {
    for seed in 0..ORDERS {
        let run = runtime::execute(Order::random(seed), move || {
            let call = crate::scenes::Call::start("the program", "", program);
            runtime::pass(Duration::from_secs(1));
            assert!(call.has_returned(), "with seed {seed}");
            runtime::fail("reached the end");
        });
        assert_eq!(run.failure.as_deref(), Some("reached the end"), "with seed {seed}");
    }
}

macro_rules! agree_on {
    ($($program:ident),+) => {$(
        #[test]
        fn $program() {
            real::$program();
            run_in_many_orders(ours::$program);
        }
    )+};
}

agree_on!(timeouts, clocks, poisoning, reader_writer, channels, once, threads, atomics);
