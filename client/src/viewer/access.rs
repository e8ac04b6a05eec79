//! Who may use the page: a link's code buys one token, which lasts as long as the viewer.

use memward_protocol::{fingerprint, limits, random};
use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};
use std::time::SystemTime;

#[derive(Default)]
pub struct Access(Mutex<Issued>);

/// Secrets are looked up by their hashes, so the time that a lookup takes says nothing about them.
#[derive(Default)]
struct Issued {
    /// Each code has the time of its making, by the wall clock, which goes on while a laptop sleeps.
    codes: HashMap<[u8; 16], SystemTime>,
    tokens: HashSet<[u8; 16]>,
}

impl Access {
    fn issued(&self) -> MutexGuard<'_, Issued> {
        self.0.lock().expect("never held across a panic")
    }

    pub fn new_code(&self) -> String {
        let code = hex::encode(random::<16>());
        self.issued().codes.insert(fingerprint(&[&code]), SystemTime::now());
        code
    }

    /// `None` for a code that is wrong, used or too old.
    pub fn redeem(&self, code: &str, now: SystemTime) -> Option<String> {
        let mut issued = self.issued();
        let made_at = issued.codes.remove(&fingerprint(&[code]))?;
        if now.duration_since(made_at).ok()? > limits::VIEWER_LINK_LIFE {
            return None;
        }
        let token = hex::encode(random::<32>());
        issued.tokens.insert(fingerprint(&[&token]));
        Some(token)
    }

    pub fn admits(&self, token: &str) -> bool {
        self.issued().tokens.contains(&fingerprint(&[token]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_that_is_too_old_buys_nothing() {
        let access = Access::default();
        let old = access.new_code();
        let fresh = access.new_code();
        assert_eq!(access.redeem(&old, SystemTime::now() + 2 * limits::VIEWER_LINK_LIFE), None);
        assert!(access.admits(&access.redeem(&fresh, SystemTime::now()).unwrap()));
        assert!(!access.admits(&fresh));
    }
}
