//! Opening and closing the store, and changing its key. It blocks, so it runs off the serving thread.

mod key_file;

use crate::store::{DatabaseKey, Db, StoreError, provider_keys};
use crate::{log, state::State};
use key_file::KeyFile;
use memward_config::{Layer, owned};
use memward_protocol::admin::{KeyAction, KeyAnswer};
use memward_protocol::{limits::SHORTEST_PASSPHRASE, problem::Problem, seal};
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use zeroize::Zeroizing;

pub struct Vault {
    state: Arc<State>,
    /// One change at a time, which also bounds the memory that guessing can take.
    busy: Mutex<()>,
    pub has_passphrase: AtomicBool,
    pub locked_by_hand: AtomicBool,
    /// The passphrase that systemd gave, for as long as it is the right one.
    credential: Mutex<Option<Zeroizing<String>>>,
    passphrase_required: bool,
}

impl Vault {
    pub fn new(state: Arc<State>, credential: Option<Zeroizing<String>>, passphrase_required: bool) -> Self {
        Self {
            state,
            busy: Mutex::new(()),
            has_passphrase: false.into(),
            locked_by_hand: false.into(),
            credential: Mutex::new(credential),
            passphrase_required,
        }
    }

    pub fn credential(&self) -> Option<Zeroizing<String>> {
        self.credential.lock().expect("never held across a panic").clone()
    }

    fn drop_credential(&self) {
        self.credential.lock().expect("never held across a panic").take();
    }

    fn lacks_required_passphrase(&self) -> bool {
        self.passphrase_required && !self.has_passphrase.load(SeqCst)
    }
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    Problem::unavailable(format!("{cause:#}"))
}

/// Opens the store if that needs nobody's help. If not, the store says why to every request.
pub fn open_unattended(vault: &Vault) -> Result<(), Problem> {
    let _busy = vault.busy.lock();
    let (home, path) = (&vault.state.home, vault.state.home.database_key());
    let without_key = |why: String| vault.state.store.close_blocking(StoreError::NoKey(why));
    let credential = vault.credential();
    let credential = credential.as_deref().map(String::as_str);
    credential.map_or(Ok(()), |credential| check_new_passphrase(vault, Some(credential)))?;
    // A credential wraps a key that had no passphrase.
    let adopt = |key: DatabaseKey, is_new: bool| {
        if is_new || credential.is_some() {
            KeyFile::write(&path, &key, None, credential).map_err(failed)?;
        }
        vault.has_passphrase.store(credential.is_some(), SeqCst);
        Ok::<_, Problem>(key)
    };
    match KeyFile::read(&path) {
        _ if vault.state.store.closed().is_none() => {}
        Ok(Some(file)) if file.has_passphrase() => {
            vault.has_passphrase.store(true, SeqCst);
            vault.state.store.close_blocking(StoreError::Locked);
            match credential.map(|credential| open_with(vault, &file, Some(credential))) {
                Some(Err(wrong)) if wrong.status == 403 => {
                    log::line("the credential is not this store's passphrase, so it stays locked");
                    vault.drop_credential();
                }
                opened => opened.unwrap_or(Ok(()))?,
            }
        }
        Ok(Some(file)) => {
            let db = unwrap_and_open(vault, &file, None)?;
            adopt(db.key().clone(), false)?;
            serve(vault, db)?;
        }
        // A new key could never open the old data.
        Ok(None) if home.database().exists() => without_key(format!(
            "the database's key is missing from {}: restore it, run `memward key recover`, or move {} aside to start afresh",
            path.display(),
            home.data().display()
        )),
        Ok(None) => serve(vault, open_database(vault, adopt(DatabaseKey::generate(), true)?)?)?,
        Err(fault) => without_key(format!("{fault:#}")),
    }
    Ok(())
}

fn open_database(vault: &Vault, key: DatabaseKey) -> Result<Db, Problem> {
    let path = vault.state.home.database();
    let is_empty =
        owned::open(&path).map_err(failed)?.is_some_and(|file| file.metadata().is_ok_and(|it| it.len() == 0));
    // SQLite takes an empty file for a new database, and deletes its WAL. The spool's key shows that there was one.
    let opened =
        if is_empty && vault.state.home.spool_key().exists() { Err(StoreError::Damaged) } else { Db::open(&path, key) };
    opened.map_err(|cause| failed(format_args!("cannot open {}: {cause}", path.display())))
}

fn wrong_passphrase() -> Problem {
    Problem::forbidden("the passphrase is wrong: try again, or run `memward key recover`")
}

fn open_with(vault: &Vault, file: &KeyFile, passphrase: Option<&str>) -> Result<(), Problem> {
    serve(vault, unwrap_and_open(vault, file, passphrase)?)
}

fn unwrap_and_open(vault: &Vault, file: &KeyFile, passphrase: Option<&str>) -> Result<Db, Problem> {
    let damaged = || {
        failed(format_args!(
            "the key at {} is damaged: restore it, or run `memward key recover`",
            vault.state.home.database_key().display()
        ))
    };
    let keys =
        file.open(passphrase).ok_or_else(|| if file.has_passphrase() { wrong_passphrase() } else { damaged() })?;
    let db = match &keys[..] {
        [old, new] => {
            let db = open_database(vault, old.clone()).or_else(|_| open_database(vault, new.clone()))?;
            KeyFile::write(&vault.state.home.database_key(), db.key(), None, passphrase).map_err(failed)?;
            db
        }
        keys => open_database(vault, keys[0].clone())?,
    };
    // A copy that a rotation left unfinished would keep what is forgotten from now on.
    let _ = fs::remove_file(vault.state.home.rotating_database());
    Ok(db)
}

fn serve(vault: &Vault, db: Db) -> Result<(), Problem> {
    vault.state.tokens.keep_only_for(&db.project_ids()?)?;
    vault.state.settings.set_saved(Layer::new(db.saved_settings()?).map_err(failed)?);
    let (spool_key, path) = (seal::public_key(&db.spool_seed()?), vault.state.home.spool_key());
    if owned::read(&path).map_err(failed)?.as_ref() != Some(&spool_key) {
        owned::write(&path, &spool_key).map_err(failed)?;
    }
    if vault.lacks_required_passphrase() {
        // The spool has its key by now, so hooks lose nothing meanwhile.
        vault.state.store.close_blocking(StoreError::NeedsPassphrase);
        return Ok(());
    }
    vault.state.store.open(db);
    vault.locked_by_hand.store(false, SeqCst);
    vault.state.backlog.grew(true);
    vault.state.model_wake.notify_one();
    Ok(())
}

pub fn act(vault: &Vault, action: KeyAction) -> Result<KeyAnswer, Problem> {
    let _busy = vault.busy.lock();
    let path = vault.state.home.database_key();
    let file = || {
        KeyFile::read(&path)
            .map_err(failed)?
            .ok_or_else(|| Problem::conflict("there is no key file: run `memward key recover`"))
    };
    // Proves the passphrase, and gives the key in force. `None` stands for no passphrase from then on.
    let prove = |passphrase: Option<String>| -> Result<(DatabaseKey, Option<Zeroizing<String>>), Problem> {
        let (file, passphrase) = (file()?, passphrase.map(Zeroizing::new).or_else(|| vault.credential()));
        let passphrase = passphrase.filter(|_| file.has_passphrase());
        let given = passphrase.as_deref().map(String::as_str);
        if vault.state.store.closed().is_some() {
            open_with(vault, &file, given)?;
        } else {
            file.open(given).ok_or_else(wrong_passphrase)?;
        }
        Ok((vault.state.store.read_blocking(|db| Ok(db.key().clone()))?, passphrase))
    };
    let protect = |key: &DatabaseKey, new: Option<String>| {
        let new = new.map(Zeroizing::new);
        KeyFile::write(&path, key, None, new.as_deref().map(String::as_str)).map_err(failed)?;
        vault.has_passphrase.store(new.is_some(), SeqCst);
        vault.drop_credential();
        Ok::<_, Problem>(None)
    };
    if let KeyAction::SetPassphrase { new, .. } | KeyAction::Recover { new, .. } = &action {
        check_new_passphrase(vault, new.as_deref())?;
    }
    let shown = match action {
        KeyAction::SetPassphrase { new: Some(new), .. }
            if matches!(vault.state.store.closed(), Some(StoreError::NeedsPassphrase)) =>
        {
            let db = unwrap_and_open(vault, &file()?, None)?;
            protect(db.key(), Some(new)).and_then(|shown| serve(vault, db).map(|()| shown))?
        }
        KeyAction::Lock if !file()?.has_passphrase() => {
            return Err(Problem::conflict(
                "without a passphrase the key lies beside the data, and a lock would be no lock: run `memward key passphrase`",
            ));
        }
        KeyAction::Lock => {
            vault.locked_by_hand.store(true, SeqCst);
            vault.state.store.close_blocking(StoreError::Locked);
            None
        }
        KeyAction::Unlock { passphrase } => prove(passphrase).map(|_| None)?,
        KeyAction::SetPassphrase { passphrase, new } => protect(&prove(passphrase)?.0, new)?,
        KeyAction::ShowRecoveryKey { passphrase } => Some(prove(passphrase)?.0),
        KeyAction::Rotate { passphrase } => {
            let (old, passphrase) = prove(passphrase)?;
            Some(rotate(vault, &old, passphrase.as_deref().map(String::as_str))?)
        }
        KeyAction::Recover { recovery_key, new } => {
            let not_it = || Problem::forbidden("that is not this database's recovery key: a rotation makes a new one");
            let key = DatabaseKey::from_recovery_key(&Zeroizing::new(recovery_key))
                .filter(|_| vault.state.home.database().exists())
                .ok_or_else(not_it)?;
            if vault.state.store.closed().is_some() {
                let db = open_database(vault, key.clone()).map_err(|_| not_it())?;
                protect(&key, new)?;
                return serve(vault, db).map(|()| KeyAnswer::default());
            }
            let in_force = vault.state.store.read_blocking(|db| Ok(db.key().for_sqlcipher()))?;
            if !bool::from(subtle::ConstantTimeEq::ct_eq(in_force.as_bytes(), key.for_sqlcipher().as_bytes())) {
                return Err(not_it());
            }
            protect(&key, new)?
        }
    };
    Ok(KeyAnswer { recovery_key: shown.map(|key| key.to_recovery_key()) })
}

fn check_new_passphrase(vault: &Vault, new: Option<&str>) -> Result<(), Problem> {
    match new {
        None if vault.passphrase_required => {
            Err(Problem::forbidden("the administrator's policy requires a passphrase"))
        }
        Some(new) if new.chars().count() < SHORTEST_PASSPHRASE => Err(Problem::invalid(format!(
            "a passphrase needs at least {SHORTEST_PASSPHRASE} characters: several unrelated words are best"
        ))),
        _ => Ok(()),
    }
}

/// Encrypts a copy under a new key, and moves that into place while the key file holds both keys.
fn rotate(vault: &Vault, old: &DatabaseKey, passphrase: Option<&str>) -> Result<DatabaseKey, Problem> {
    let (home, new) = (&vault.state.home, DatabaseKey::generate());
    let (database, copy) = (home.database(), home.rotating_database());
    // With the WAL emptied and the connection closed, the one file is the whole database.
    vault.state.store.read_blocking(Db::scour)?;
    vault.state.store.close_blocking(StoreError::Rotating);
    let swap = || -> anyhow::Result<()> {
        anyhow::ensure!(!database.with_extension("db-wal").exists(), "the database did not close cleanly: try again");
        fs::copy(&database, &copy).map_err(owned::failed("copy", &database))?;
        let db = Db::open(&copy, old.clone())?;
        provider_keys::reseal(&db, &new)?;
        db.rekey(&new)?;
        Db::open(&copy, new.clone())?.check_pages()?;
        fs::File::open(&copy)?.sync_all()?;
        KeyFile::write(&home.database_key(), old, Some(&new), passphrase)?;
        fs::rename(&copy, &database)?;
        Ok(fs::File::open(home.data())?.sync_all()?)
    };
    let swapped = swap();
    // Whatever happened, the store opens as it would after a crash at that point.
    let file = KeyFile::read(&home.database_key()).map_err(failed)?.ok_or_else(|| failed("the key file has gone"))?;
    open_with(vault, &file, passphrase)?;
    swapped.map(|()| new).map_err(|cause| failed(format_args!("the key was not changed: {cause:#}")))
}
