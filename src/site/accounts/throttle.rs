//! Slowing down whoever guesses at one name's password.
//!
//! A few mistakes are free. After that each one earns a wait, which doubles up to a limit. Asking
//! during a wait does not lengthen it, so a name is never shut for long after the guessing stops.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The failure that earns the first wait.
const FIRST_THROTTLED: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(15 * 60);
/// To push one name out, an attacker must sit through this many hashes for other names.
const MAX_NAMES: usize = 10_000;

/// Recent wrong passwords for each name, whether or not it has an account.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<String, Failures>>);

struct Failures {
    count: u32,
    last: Instant,
}

/// The next guess must wait this much longer.
#[derive(Debug, PartialEq, Eq)]
pub struct Throttled(pub Duration);

impl Throttle {
    /// Whether a guess at `name` may be judged now.
    pub fn check(&self, name: &str, now: Instant) -> Result<(), Throttled> {
        let names = self.0.lock().unwrap();
        let Some(failures) = names.get(name) else { return Ok(()) };
        let Some(doublings) = failures.count.checked_sub(FIRST_THROTTLED) else { return Ok(()) };
        let wait = LONGEST_WAIT.min(FIRST_WAIT * 2_u32.saturating_pow(doublings));
        let left = wait.saturating_sub(now - failures.last);
        if left.is_zero() { Ok(()) } else { Err(Throttled(left)) }
    }

    /// Counts a wrong password, or forgets them all after a right one.
    pub fn record(&self, name: &str, was_right: bool, now: Instant) {
        let mut names = self.0.lock().unwrap();
        let earlier = names.remove(name).filter(|failures| now - failures.last < FORGOTTEN_AFTER);
        if was_right {
            return;
        }
        if names.len() == MAX_NAMES {
            let oldest = names.iter().min_by_key(|(_, failures)| failures.last);
            let oldest = oldest.expect("the table is full").0.clone();
            names.remove(&oldest);
        }
        let count = earlier.map_or(1, |failures| failures.count.saturating_add(1));
        names.insert(name.to_owned(), Failures { count, last: now });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_limit_and_are_forgotten() {
        let (throttle, mut now) = (Throttle::default(), Instant::now());
        let fail = |now| {
            assert_eq!(throttle.check("ada", now), Ok(()));
            throttle.record("ada", false, now);
            throttle.check("ada", now).err().map_or(0, |Throttled(wait)| wait.as_secs())
        };
        for expected in [0, 0, 0, 0, 1, 2, 4, 8, 16].into_iter().chain([30; 100]) {
            assert_eq!(fail(now), expected);
            now += Duration::from_secs(expected);
        }
        assert_eq!(fail(now + FORGOTTEN_AFTER), 0);
    }

    #[test]
    fn the_oldest_name_makes_room() {
        let (throttle, start) = (Throttle::default(), Instant::now());
        for number in 0..MAX_NAMES + 3 {
            let now = start + Duration::from_micros(number as u64);
            throttle.record(&number.to_string(), false, now);
        }
        let names = throttle.0.lock().unwrap();
        assert_eq!(names.len(), MAX_NAMES);
        assert!(!names.contains_key("2") && names.contains_key("3"));
    }
}
