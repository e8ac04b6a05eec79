//! What `memward key`, `lock` and `unlock` ask for.

use super::{Passphrase, Vault, as_text, failed, key_file, wrong_passphrase};
use crate::store::{DatabaseKey, StoreError};
use memward_protocol::admin::{KeyAction, KeyAnswer};
use memward_protocol::problem::Problem;
use std::sync::atomic::Ordering::SeqCst;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

/// The key in force, which a caller has shown that it may have.
struct Unlocked {
    key: DatabaseKey,
    /// `None` if the key file has no passphrase.
    passphrase: Option<Passphrase>,
}

/// The action as the audit log records it. A rotation writes its own entry.
pub fn describe(action: &KeyAction) -> Option<&'static str> {
    Some(match action {
        KeyAction::Lock => "locked the store",
        KeyAction::Unlock { .. } => "unlocked the store",
        KeyAction::SetPassphrase { new: Some(_), .. } => "set the passphrase",
        KeyAction::SetPassphrase { new: None, .. } => "removed the passphrase",
        KeyAction::ShowRecoveryKey { .. } => "was shown the recovery key",
        KeyAction::Recover { .. } => "used the recovery key",
        KeyAction::Rotate { .. } | KeyAction::ConfirmRecoveryKey => return None,
    })
}

impl Vault {
    pub fn act(&self, action: KeyAction, actor: &str) -> Result<KeyAnswer, Problem> {
        let _busy = self.busy.lock();
        // Recovery replaces a key file that it cannot read, and a later release's file must not pass for a damaged one.
        key_file::refuse_later_version(&self.state.home.database_key()).map_err(failed)?;
        let mut answer = KeyAnswer::default();
        match action {
            KeyAction::Lock => self.lock()?,
            KeyAction::Unlock { passphrase } => {
                self.unlock(passphrase)?;
            }
            KeyAction::SetPassphrase { passphrase, new } => self.set_passphrase(passphrase, new.map(Zeroizing::new))?,
            KeyAction::ShowRecoveryKey { passphrase } => {
                answer.recovery_key = Some(self.unlock(passphrase)?.key.to_recovery_key());
            }
            KeyAction::Rotate { passphrase } => {
                let old = self.unlock(passphrase)?;
                let new = self.rotate(&old.key, as_text(&old.passphrase), actor)?;
                answer.recovery_key = Some(new.to_recovery_key());
            }
            KeyAction::ConfirmRecoveryKey => {
                let seen = self.state.store.write(|db| db.set_recovery_key_unseen(false));
                tokio::runtime::Handle::current().block_on(seen)?;
                self.state.recovery_key_is_unseen.store(false, SeqCst);
            }
            KeyAction::Recover { recovery_key, new } => {
                self.recover(&Zeroizing::new(recovery_key), new.map(Zeroizing::new))?;
            }
        }
        Ok(answer)
    }

    fn lock(&self) -> Result<(), Problem> {
        if !self.key_file()?.has_passphrase() {
            return Err(Problem::conflict(
                "without a passphrase the key lies beside the data, and a lock would be no lock: run \
                 `memward key passphrase`",
            ));
        }
        self.locked_by_hand.store(true, SeqCst);
        self.state.store.close_blocking(StoreError::Locked);
        Ok(())
    }

    /// Checks the passphrase, or the credential if none is given, and opens the store if it is closed.
    fn unlock(&self, given: Option<String>) -> Result<Unlocked, Problem> {
        let given = given.map(Zeroizing::new);
        let file = self.key_file()?;
        let passphrase = if file.has_passphrase() { given.or_else(|| self.credential()) } else { None };
        if self.is_open() {
            file.open(as_text(&passphrase)).ok_or_else(wrong_passphrase)?;
        } else {
            self.open_with(&file, as_text(&passphrase))?;
        }
        Ok(Unlocked { key: self.key_in_force()?, passphrase })
    }

    fn key_in_force(&self) -> Result<DatabaseKey, Problem> {
        Ok(self.state.store.read_blocking(|db| Ok(db.key().clone()))?)
    }

    fn set_passphrase(&self, current: Option<String>, new: Option<Passphrase>) -> Result<(), Problem> {
        self.check_new_passphrase(as_text(&new))?;
        if matches!(self.state.store.closed(), Some(StoreError::NeedsPassphrase)) {
            // The policy keeps the store closed until there is a passphrase, so it cannot be unlocked first.
            let db = self.unwrap_and_open(&self.key_file()?, None)?;
            self.rewrap(db.key(), &new)?;
            return self.serve(db);
        }
        let key = self.unlock(current)?.key;
        self.rewrap(&key, &new)
    }

    fn recover(&self, recovery_key: &str, new: Option<Passphrase>) -> Result<(), Problem> {
        self.check_new_passphrase(as_text(&new))?;
        let key = DatabaseKey::from_recovery_key(recovery_key).ok_or_else(wrong_recovery_key)?;
        if !self.state.home.database().exists() {
            return Err(wrong_recovery_key());
        }
        if !self.is_open() {
            let db = self.open_database(key.clone()).map_err(|_| wrong_recovery_key())?;
            self.rewrap(&key, &new)?;
            return self.serve(db);
        }
        let is_in_force = self.key_in_force()?.to_hex().as_bytes().ct_eq(key.to_hex().as_bytes());
        if !bool::from(is_in_force) {
            return Err(wrong_recovery_key());
        }
        self.rewrap(&key, &new)
    }

    /// Saves the key under a new passphrase, after which systemd's credential no longer opens it.
    fn rewrap(&self, key: &DatabaseKey, new: &Option<Passphrase>) -> Result<(), Problem> {
        self.save_key(key, as_text(new))?;
        self.drop_credential();
        Ok(())
    }
}

fn wrong_recovery_key() -> Problem {
    Problem::forbidden("that is not this database's recovery key: a rotation makes a new one")
}
