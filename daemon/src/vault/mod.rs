//! The database key: opening the store with it, locking, the passphrase, rotation and recovery.
//!
//! Everything here blocks, so it runs off the thread that serves the connections.

mod actions;
mod key_file;
mod opening;
mod rotation;

use crate::state::State;
use key_file::KeyFile;
use memward_protocol::{limits::SHORTEST_PASSPHRASE, problem::Problem};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use zeroize::Zeroizing;

pub use actions::describe;

type Passphrase = Zeroizing<String>;

pub struct Vault {
    state: Arc<State>,
    /// Allows one change at a time, which also bounds the memory that guessing can take.
    busy: Mutex<()>,
    has_passphrase: AtomicBool,
    locked_by_hand: AtomicBool,
    /// The passphrase that systemd gave, for as long as it is the right one.
    credential: Mutex<Option<Passphrase>>,
    passphrase_required: bool,
}

impl Vault {
    pub fn new(state: Arc<State>, credential: Option<Passphrase>, passphrase_required: bool) -> Self {
        Self {
            state,
            busy: Mutex::new(()),
            has_passphrase: false.into(),
            locked_by_hand: false.into(),
            credential: Mutex::new(credential),
            passphrase_required,
        }
    }

    pub fn has_passphrase(&self) -> bool {
        self.has_passphrase.load(SeqCst)
    }

    pub fn is_locked_by_hand(&self) -> bool {
        self.locked_by_hand.load(SeqCst)
    }

    pub fn has_credential(&self) -> bool {
        self.credential().is_some()
    }

    fn credential(&self) -> Option<Passphrase> {
        self.credential.lock().expect("never held across a panic").clone()
    }

    fn drop_credential(&self) {
        self.credential.lock().expect("never held across a panic").take();
    }

    fn is_open(&self) -> bool {
        self.state.store.closed().is_none()
    }

    fn key_file(&self) -> Result<KeyFile, Problem> {
        let file = KeyFile::read(&self.state.home.database_key()).map_err(failed)?;
        file.ok_or_else(|| Problem::conflict("there is no key file: run `memward key recover`"))
    }

    /// `None` stands for having no passphrase.
    fn check_new_passphrase(&self, new: Option<&str>) -> Result<(), Problem> {
        match new {
            None if self.passphrase_required => {
                Err(Problem::forbidden("the administrator's policy requires a passphrase"))
            }
            Some(new) if new.chars().count() < SHORTEST_PASSPHRASE => Err(Problem::invalid(format!(
                "a passphrase needs at least {SHORTEST_PASSPHRASE} characters: several unrelated words are best"
            ))),
            _ => Ok(()),
        }
    }
}

fn as_text(passphrase: &Option<Passphrase>) -> Option<&str> {
    passphrase.as_deref().map(String::as_str)
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    Problem::unavailable(format!("{cause:#}"))
}

fn wrong_passphrase() -> Problem {
    Problem::forbidden("the passphrase is wrong: try again, or run `memward key recover`")
}
