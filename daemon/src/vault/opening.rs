//! From the key file to a store that serves requests.

use super::key_file::{self, KeyFile};
use super::{Vault, as_text, failed, wrong_passphrase};
use crate::log;
use crate::store::{DatabaseKey, Db, StoreError};
use memward_config::{Layer, owned};
use memward_protocol::{problem::Problem, seal};
use std::fs;
use std::sync::atomic::Ordering::SeqCst;

impl Vault {
    /// Opens the store if that needs nobody's help. Otherwise the store tells every request why it is closed.
    pub fn open_unattended(&self) -> Result<(), Problem> {
        let _busy = self.busy.lock();
        if self.is_open() {
            return Ok(());
        }
        let home = &self.state.home;
        let path = home.database_key();
        if let Err(refusal) = key_file::refuse_later_version(&path) {
            self.close_for_lack_of_key(refusal.to_string());
            return Ok(());
        }
        let credential = self.credential();
        let credential = as_text(&credential);
        if credential.is_some() {
            self.check_new_passphrase(credential)?;
        }
        match KeyFile::read(&path) {
            Ok(Some(file)) if file.has_passphrase() => self.open_wrapped(&file, credential)?,
            Ok(Some(file)) => self.open_unwrapped(&file, credential)?,
            // A new key could never open the old data.
            Ok(None) if home.database().exists() => self.close_for_lack_of_key(format!(
                "the database's key is missing from {}: restore it, run `memward key recover`, or move {} aside to \
                 start afresh",
                path.display(),
                home.data().display()
            )),
            Ok(None) => self.create(credential)?,
            Err(fault) => self.close_for_lack_of_key(format!("{fault:#}")),
        }
        Ok(())
    }

    fn close_for_lack_of_key(&self, why: String) {
        self.state.store.close_blocking(StoreError::NoKey(why));
    }

    /// The store stays locked unless the credential is its passphrase.
    fn open_wrapped(&self, file: &KeyFile, credential: Option<&str>) -> Result<(), Problem> {
        self.has_passphrase.store(true, SeqCst);
        self.state.store.close_blocking(StoreError::Locked);
        if credential.is_none() {
            return Ok(());
        }
        match self.open_with(file, credential) {
            Err(problem) if problem.status == wrong_passphrase().status => {
                log::line("the credential is not this store's passphrase, so it stays locked");
                self.drop_credential();
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// A credential becomes the passphrase of a key that had none.
    fn open_unwrapped(&self, file: &KeyFile, credential: Option<&str>) -> Result<(), Problem> {
        let db = self.unwrap_and_open(file, None)?;
        if credential.is_some() {
            self.save_key(db.key(), credential)?;
        } else {
            self.has_passphrase.store(false, SeqCst);
        }
        self.serve(db)
    }

    fn create(&self, credential: Option<&str>) -> Result<(), Problem> {
        let key = DatabaseKey::generate();
        self.save_key(&key, credential)?;
        self.serve(self.open_database(key)?)
    }

    pub(super) fn save_key(&self, key: &DatabaseKey, passphrase: Option<&str>) -> Result<(), Problem> {
        KeyFile::write(&self.state.home.database_key(), key, None, passphrase).map_err(failed)?;
        self.state.anchors.note_key_file();
        self.has_passphrase.store(passphrase.is_some(), SeqCst);
        Ok(())
    }

    pub(super) fn open_with(&self, file: &KeyFile, passphrase: Option<&str>) -> Result<(), Problem> {
        self.serve(self.unwrap_and_open(file, passphrase)?)
    }

    /// Also settles a rotation that was cut short, by keeping whichever of its two keys opens the database.
    pub(super) fn unwrap_and_open(&self, file: &KeyFile, passphrase: Option<&str>) -> Result<Db, Problem> {
        let path = self.state.home.database_key();
        let keys = match file.open(passphrase) {
            Some(keys) => keys,
            None if file.has_passphrase() => return Err(wrong_passphrase()),
            None => return Err(failed(key_file::damaged(&path))),
        };
        let db = match keys.next {
            None => self.open_database(keys.current)?,
            Some(next) => {
                let db = self.open_database(keys.current).or_else(|_| self.open_database(next))?;
                KeyFile::write(&path, db.key(), None, passphrase).map_err(failed)?;
                db
            }
        };
        // A copy that a rotation left unfinished would keep what is forgotten from now on.
        let _ = fs::remove_file(self.state.home.rotating_database());
        Ok(db)
    }

    pub(super) fn open_database(&self, key: DatabaseKey) -> Result<Db, Problem> {
        let path = self.state.home.database();
        let file = owned::open(&path).map_err(failed)?;
        let is_empty = file.is_some_and(|file| file.metadata().is_ok_and(|metadata| metadata.len() == 0));
        // SQLite takes an empty file for a new database, and deletes its WAL. The spool's key shows that there was one.
        let was_emptied = is_empty && self.state.home.spool_key().exists();
        if !path.exists() && self.state.home.spool_key().exists() {
            // Memory works without the note, which only keeps the loss from being silent.
            let _ = owned::append(&self.state.home.afresh_note());
        }
        let opened = if was_emptied { Err(StoreError::Damaged) } else { Db::open(&path, key) };
        opened.map_err(|cause| failed(format_args!("cannot open {}: {cause}", path.display())))
    }

    /// Hands an open database to the store, and wakes the work that waited for it.
    pub(super) fn serve(&self, db: Db) -> Result<(), Problem> {
        let state = &self.state;
        state.tokens.keep_only_for(&db.project_ids()?)?;
        state.settings.set_saved(Layer::new(db.saved_settings()?).map_err(failed)?);
        self.publish_spool_key(&db)?;
        state.anchors.note_key_file();
        state.recovery_key_is_unseen.store(db.is_recovery_key_unseen()?, SeqCst);
        if self.passphrase_required && !self.has_passphrase() {
            // The spool has its key by now, so hooks lose nothing meanwhile.
            state.store.close_blocking(StoreError::NeedsPassphrase);
            return Ok(());
        }
        state.store.open(db);
        self.locked_by_hand.store(false, SeqCst);
        state.backlog.grew(true);
        state.model_wake.notify_one();
        Ok(())
    }

    fn publish_spool_key(&self, db: &Db) -> Result<(), Problem> {
        let key = seal::public_key(&db.spool_seed());
        let path = self.state.home.spool_key();
        if owned::read(&path).map_err(failed)?.as_ref() != Some(&key) {
            owned::write(&path, &key).map_err(failed)?;
        }
        Ok(())
    }
}
