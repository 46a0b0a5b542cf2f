//! `Instant` and `SystemTime`: the real ones, but read from the run's clock.

use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::panic::Location;
use std::sync::LazyLock;
use std::time as real;
pub use std::time::{Duration, SystemTimeError, TryFromFloatSecsError};

use crate::runtime::read_clock;

macro_rules! point_in_time {
    ($Time:ident, from $start:expr) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $Time(real::$Time);

        impl $Time {
            #[track_caller]
            pub fn now() -> Self {
                Self($start + read_clock(Location::caller()))
            }

            pub fn checked_add(&self, time: Duration) -> Option<Self> {
                self.0.checked_add(time).map(Self)
            }

            pub fn checked_sub(&self, time: Duration) -> Option<Self> {
                self.0.checked_sub(time).map(Self)
            }
        }

        impl Add<Duration> for $Time {
            type Output = Self;

            fn add(self, time: Duration) -> Self {
                Self(self.0 + time)
            }
        }

        impl Sub<Duration> for $Time {
            type Output = Self;

            fn sub(self, time: Duration) -> Self {
                Self(self.0 - time)
            }
        }

        impl AddAssign<Duration> for $Time {
            fn add_assign(&mut self, time: Duration) {
                self.0 += time;
            }
        }

        impl SubAssign<Duration> for $Time {
            fn sub_assign(&mut self, time: Duration) {
                self.0 -= time;
            }
        }
    };
}

static START: LazyLock<real::Instant> = LazyLock::new(real::Instant::now);

point_in_time!(Instant, from * START);
point_in_time!(SystemTime, from real::UNIX_EPOCH + Duration::from_secs(1_700_000_000));

impl Instant {
    #[track_caller]
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    pub fn duration_since(&self, earlier: Self) -> Duration {
        *self - earlier
    }

    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        *self - earlier
    }

    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_duration_since(earlier.0)
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0 - earlier.0
    }
}

pub const UNIX_EPOCH: SystemTime = SystemTime(real::UNIX_EPOCH);

impl SystemTime {
    pub const UNIX_EPOCH: Self = UNIX_EPOCH;

    #[track_caller]
    pub fn elapsed(&self) -> Result<Duration, SystemTimeError> {
        Self::now().duration_since(*self)
    }

    pub fn duration_since(&self, earlier: Self) -> Result<Duration, SystemTimeError> {
        self.0.duration_since(earlier.0)
    }
}
