//! Today's spend and the provider's state. It is saved before each call, so that a restart lifts neither the cap
//! nor a wait that the provider asked for.

use super::fault::Fault;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const DAY_SECONDS: i64 = 86_400;
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_mins(15);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);
/// How often a provider that needs the user's help is tried all the same.
const PROBE_EVERY: SignedDuration = SignedDuration::from_hours(1);
/// Faults in a row after which the user is told of one that should have passed.
const TELL_AFTER: u32 = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    day: i64,
    pub tokens: u64,
    pub requests: u64,
    /// The cap that turned a batch away today.
    pub capped_at: Option<u64>,
    pub last_success_at: Option<Timestamp>,
    /// The provider, address and model that the rest is about.
    target: String,
    faults: u32,
    why: Option<String>,
    paused_until: Option<Timestamp>,
    /// The provider named the time, so not even a waiting user shortens it.
    pause_is_firm: bool,
}

impl Ledger {
    /// The ledger as of `now`, for the provider that is set now. A clock that is put back opens no new day.
    pub fn at(mut self, now: Timestamp, target: &str) -> Self {
        let today = now.as_second() / DAY_SECONDS;
        if today > self.day {
            self.tokens = 0;
            self.requests = 0;
            self.capped_at = None;
        }
        // A clock that was once far ahead must not keep the cap closed until that day comes.
        self.day = today.max(self.day.min(today + 1));
        if self.target != target {
            self.target = target.into();
            self.clear_fault();
        }
        self.paused_until = self.paused_until.filter(|until| *until > now && *until <= now + LONGEST_WAIT);
        self
    }

    pub fn tomorrow(&self) -> Timestamp {
        Timestamp::from_second((self.day + 1) * DAY_SECONDS).unwrap_or(Timestamp::MAX)
    }

    /// Counts `tokens` as spent, unless that would pass the cap.
    pub fn reserve(&mut self, tokens: u64, cap: u64) -> bool {
        let fits = self.tokens.saturating_add(tokens) <= cap;
        if fits {
            self.tokens += tokens;
            self.requests += 1;
        }
        self.capped_at = (!fits).then_some(cap);
        fits
    }

    /// Puts what a call cost in place of what was reserved for it on the day that ends at `day_end`.
    pub fn settle(&mut self, reserved: u64, day_end: Timestamp, billed: Option<u64>) {
        let refund = if day_end == self.tomorrow() { reserved } else { 0 };
        self.tokens = self.tokens.saturating_sub(refund).saturating_add(billed.unwrap_or(reserved));
    }

    pub fn clear_fault(&mut self) {
        self.faults = 0;
        self.why = None;
        self.paused_until = None;
        self.pause_is_firm = false;
    }

    pub fn note_success(&mut self, now: Timestamp) {
        self.clear_fault();
        self.last_success_at = Some(now);
    }

    /// Returns the fault in words.
    pub fn note_fault(&mut self, fault: &Fault, now: Timestamp) -> String {
        let backoff = SignedDuration::from_millis(500 << self.faults.min(12)).min(LONGEST_BACKOFF);
        self.faults += 1;
        let (why, wait) = match fault {
            Fault::Passing { why, retry_after } => {
                let wait = retry_after.map_or(backoff, |asked| asked.clamp(backoff, LONGEST_WAIT));
                (format!("{why}; it is tried again by itself"), wait)
            }
            Fault::Blocked { why } | Fault::Refused { why } => (why.clone(), PROBE_EVERY),
            Fault::Unusable { why } => (format!("{why}: try another compression.model"), SignedDuration::ZERO),
        };
        if wait >= SignedDuration::from_mins(1) {
            self.faults = self.faults.max(TELL_AFTER);
        }
        self.pause_is_firm = matches!(fault, Fault::Passing { retry_after: Some(_), .. });
        self.why = Some(why.clone());
        self.paused_until = Some(now + wait);
        why
    }

    /// Until when no call may be made, and why.
    pub fn pause(&self, insist: bool) -> Option<(Timestamp, String)> {
        if insist && !self.pause_is_firm {
            return None;
        }
        self.paused_until.zip(self.why.clone())
    }

    /// Whether the last call was answered.
    pub fn is_well(&self) -> bool {
        self.faults == 0 && self.last_success_at.is_some()
    }

    /// A fault that has lasted, or will last, long enough for the user to be told.
    pub fn lasting_fault(&self) -> Option<&str> {
        self.why.as_deref().filter(|_| self.faults >= TELL_AFTER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cap_opens_with_the_next_day_and_not_with_a_clock_put_back() {
        let noon: Timestamp = "2026-03-31T12:00:00Z".parse().unwrap();
        let hours = |count| noon + SignedDuration::from_hours(count);
        let mut ledger = Ledger::default().at(noon, "a");
        assert!(ledger.reserve(100, 100) && !ledger.reserve(1, 100));
        assert!(!ledger.clone().at(hours(-24), "a").at(noon, "b").reserve(1, 100));
        assert!(ledger.at(hours(12), "a").reserve(100, 100));
    }
}
