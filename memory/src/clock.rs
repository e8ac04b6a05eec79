//! How far the wall clock is believed.
//!
//! A clock that has jumped cannot be told from a machine that was switched off. So memward keeps a time of its own,
//! which follows the wall clock only as fast as the daemon's running time allows. Retention goes by that.

use jiff::{SignedDuration, Timestamp};
use std::time::Duration;

/// An hour of running makes up for four days of being off, and three seconds of a wrong clock count as five minutes.
const CATCH_UP_FACTOR: u32 = 100;
/// A clock that is this near the believed time is simply right.
const TOLERANCE: SignedDuration = SignedDuration::from_hours(1);
/// A clock may be put back by this much, as after a wrong time zone.
const LONGEST_CORRECTION: SignedDuration = SignedDuration::from_hours(24);
/// A clock that was ahead by accident was mostly so by a year or more.
const WRONG_YEAR: SignedDuration = SignedDuration::from_hours(300 * 24);
/// The start of 2026. A clock that has lost its time shows a date before memward existed.
const EARLIEST: Timestamp = Timestamp::constant(1_767_225_600, 0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Belief {
    /// What the clock showed when the store first looked at it.
    pub first: Timestamp,
    pub time: Timestamp,
}

impl Belief {
    pub fn new(now: Timestamp) -> Self {
        let time = now.max(EARLIEST);
        Self { first: time, time }
    }

    /// The belief after the daemon has run for this much longer.
    pub fn after(self, running: Duration, now: Timestamp) -> Self {
        if self.began_wrong(now) {
            return Self::new(now);
        }
        let most = SignedDuration::try_from(running.saturating_mul(CATCH_UP_FACTOR)).unwrap_or(SignedDuration::MAX);
        let step = now.max(EARLIEST).duration_since(self.time).clamp(-most, most);
        Self { time: self.time + step, ..self }
    }

    /// A store that is less than a day old has little reason to prefer its first clock to this one.
    fn began_wrong(self, now: Timestamp) -> bool {
        let is_young = self.time.duration_since(self.first).abs() < LONGEST_CORRECTION;
        is_young && now >= EARLIEST && self.time.duration_since(now) > WRONG_YEAR
    }

    /// The latest time that has surely come.
    pub fn surely_past(self, now: Timestamp) -> Timestamp {
        now.min(self.time + TOLERANCE)
    }

    /// Whether it is the clock that is wrong, if dates lie in its future.
    pub fn is_behind(self, now: Timestamp) -> bool {
        now < EARLIEST || (self.time.duration_since(now) > LONGEST_CORRECTION && !self.began_wrong(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: SignedDuration = SignedDuration::from_hours(24);

    #[test]
    fn a_jump_is_not_believed_and_a_holiday_is_made_up_for_in_a_day_of_work() {
        let today = EARLIEST + DAY * 1_000;
        let belief = Belief { first: today - DAY * 30, time: today };
        let ahead = today + DAY * 1_000;
        assert!(belief.after(Duration::from_secs(60), ahead).surely_past(ahead) < today + DAY);
        let back = today + DAY * 21;
        assert_eq!(belief.after(Duration::from_secs(8 * 3_600), back).surely_past(back), back);
        assert!(belief.is_behind(today - DAY * 400) && !belief.is_behind(today - DAY / 2));
    }

    #[test]
    fn a_store_that_was_made_under_a_clock_years_ahead_takes_the_next_one() {
        let today = EARLIEST + DAY * 100;
        let belief = Belief::new(today + DAY * 1_000);
        assert_eq!(belief.after(Duration::ZERO, today), Belief::new(today));
        assert!(belief.is_behind(Timestamp::UNIX_EPOCH));
    }
}
