//! Opening and closing the store, and changing its key. It blocks, so it runs off the serving thread.

use crate::keys::{DatabaseKey, KeyFile};
use crate::store::{Db, StoreError};
use crate::{Daemon, log, model};
use memward_config::{Layer, owned};
use memward_protocol::admin::{KeyAction, KeyAnswer};
use memward_protocol::{limits::SHORTEST_PASSPHRASE, problem::Problem, seal};
use std::fs;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use zeroize::Zeroizing;

#[derive(Default)]
pub struct Vault {
    /// One change at a time, which also bounds the memory that guessing can take.
    busy: Mutex<()>,
    pub has_passphrase: AtomicBool,
    pub locked_by_hand: AtomicBool,
    /// The passphrase that systemd gave, for as long as it is the right one.
    credential: Mutex<Option<Zeroizing<String>>>,
    passphrase_required: bool,
}

impl Vault {
    pub fn new(credential: Option<Zeroizing<String>>, passphrase_required: bool) -> Self {
        Self { credential: Mutex::new(credential), passphrase_required, ..Self::default() }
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
pub fn open_unattended(daemon: &Daemon) -> Result<(), Problem> {
    let _busy = daemon.vault.busy.lock();
    let (home, path) = (&daemon.home, daemon.home.database_key());
    let without_key = |why: String| daemon.store.close_blocking(StoreError::NoKey(why));
    let credential = daemon.vault.credential();
    let credential = credential.as_deref().map(String::as_str);
    credential.map_or(Ok(()), |credential| check_new_passphrase(daemon, Some(credential)))?;
    // A credential wraps a key that had no passphrase.
    let adopt = |key: DatabaseKey, is_new: bool| {
        if is_new || credential.is_some() {
            KeyFile::write(&path, &key, None, credential).map_err(failed)?;
        }
        daemon.vault.has_passphrase.store(credential.is_some(), SeqCst);
        Ok::<_, Problem>(key)
    };
    match KeyFile::read(&path) {
        _ if daemon.store.closed().is_none() => {}
        Ok(Some(file)) if file.has_passphrase() => {
            daemon.vault.has_passphrase.store(true, SeqCst);
            daemon.store.close_blocking(StoreError::Locked);
            match credential.map(|credential| open_with(daemon, &file, Some(credential))) {
                Some(Err(wrong)) if wrong.status == 403 => {
                    log::line("the credential is not this store's passphrase, so it stays locked");
                    daemon.vault.drop_credential();
                }
                opened => opened.unwrap_or(Ok(()))?,
            }
        }
        Ok(Some(file)) => {
            let db = unwrap_and_open(daemon, &file, None)?;
            adopt(db.key().clone(), false)?;
            serve(daemon, db)?;
        }
        // A new key could never open the old data.
        Ok(None) if home.database().exists() => without_key(format!(
            "the database's key is missing from {}: restore it, run `memward key recover`, or move {} aside to start afresh",
            path.display(),
            home.data().display()
        )),
        Ok(None) => serve(daemon, open_database(daemon, adopt(DatabaseKey::generate(), true)?)?)?,
        Err(fault) => without_key(format!("{fault:#}")),
    }
    Ok(())
}

fn open_database(daemon: &Daemon, key: DatabaseKey) -> Result<Db, Problem> {
    let path = daemon.home.database();
    let is_empty =
        owned::open(&path).map_err(failed)?.is_some_and(|file| file.metadata().is_ok_and(|it| it.len() == 0));
    // SQLite takes an empty file for a new database, and deletes its WAL. The spool's key shows that there was one.
    let opened =
        if is_empty && daemon.home.spool_key().exists() { Err(StoreError::Damaged) } else { Db::open(&path, key) };
    opened.map_err(|cause| failed(format_args!("cannot open {}: {cause}", path.display())))
}

fn wrong_passphrase() -> Problem {
    Problem::forbidden("the passphrase is wrong: try again, or run `memward key recover`")
}

fn open_with(daemon: &Daemon, file: &KeyFile, passphrase: Option<&str>) -> Result<(), Problem> {
    serve(daemon, unwrap_and_open(daemon, file, passphrase)?)
}

fn unwrap_and_open(daemon: &Daemon, file: &KeyFile, passphrase: Option<&str>) -> Result<Db, Problem> {
    let damaged = || {
        failed(format_args!(
            "the key at {} is damaged: restore it, or run `memward key recover`",
            daemon.home.database_key().display()
        ))
    };
    let keys =
        file.open(passphrase).ok_or_else(|| if file.has_passphrase() { wrong_passphrase() } else { damaged() })?;
    let db = match &keys[..] {
        [old, new] => {
            let db = open_database(daemon, old.clone()).or_else(|_| open_database(daemon, new.clone()))?;
            KeyFile::write(&daemon.home.database_key(), db.key(), None, passphrase).map_err(failed)?;
            db
        }
        keys => open_database(daemon, keys[0].clone())?,
    };
    // A copy that a rotation left unfinished would keep what is forgotten from now on.
    let _ = fs::remove_file(daemon.home.rotating_database());
    Ok(db)
}

fn serve(daemon: &Daemon, db: Db) -> Result<(), Problem> {
    daemon.tokens.keep_only_for(&db.project_ids()?)?;
    daemon.settings.set_saved(Layer::new(db.saved_settings()?).map_err(failed)?);
    let (spool_key, path) = (seal::public_key(&db.spool_seed()?), daemon.home.spool_key());
    if owned::read(&path).map_err(failed)?.as_ref() != Some(&spool_key) {
        owned::write(&path, &spool_key).map_err(failed)?;
    }
    if daemon.vault.lacks_required_passphrase() {
        // The spool has its key by now, so hooks lose nothing meanwhile.
        daemon.store.close_blocking(StoreError::NeedsPassphrase);
        return Ok(());
    }
    daemon.store.open(db);
    daemon.vault.locked_by_hand.store(false, SeqCst);
    daemon.backlog.grew(true);
    daemon.compressor.wake.notify_one();
    Ok(())
}

pub fn act(daemon: &Daemon, action: KeyAction) -> Result<KeyAnswer, Problem> {
    let _busy = daemon.vault.busy.lock();
    let path = daemon.home.database_key();
    let file = || {
        KeyFile::read(&path)
            .map_err(failed)?
            .ok_or_else(|| Problem::conflict("there is no key file: run `memward key recover`"))
    };
    // Proves the passphrase, and gives the key in force. `None` stands for no passphrase from then on.
    let prove = |passphrase: Option<String>| -> Result<(DatabaseKey, Option<Zeroizing<String>>), Problem> {
        let (file, passphrase) = (file()?, passphrase.map(Zeroizing::new).or_else(|| daemon.vault.credential()));
        let passphrase = passphrase.filter(|_| file.has_passphrase());
        let given = passphrase.as_deref().map(String::as_str);
        if daemon.store.closed().is_some() {
            open_with(daemon, &file, given)?;
        } else {
            file.open(given).ok_or_else(wrong_passphrase)?;
        }
        Ok((daemon.store.read_blocking(|db| Ok(db.key().clone()))?, passphrase))
    };
    let protect = |key: &DatabaseKey, new: Option<String>| {
        let new = new.map(Zeroizing::new);
        KeyFile::write(&path, key, None, new.as_deref().map(String::as_str)).map_err(failed)?;
        daemon.vault.has_passphrase.store(new.is_some(), SeqCst);
        daemon.vault.drop_credential();
        Ok::<_, Problem>(None)
    };
    if let KeyAction::SetPassphrase { new, .. } | KeyAction::Recover { new, .. } = &action {
        check_new_passphrase(daemon, new.as_deref())?;
    }
    let shown = match action {
        KeyAction::SetPassphrase { new: Some(new), .. }
            if matches!(daemon.store.closed(), Some(StoreError::NeedsPassphrase)) =>
        {
            let db = unwrap_and_open(daemon, &file()?, None)?;
            protect(db.key(), Some(new)).and_then(|shown| serve(daemon, db).map(|()| shown))?
        }
        KeyAction::Lock if !file()?.has_passphrase() => {
            return Err(Problem::conflict(
                "without a passphrase the key lies beside the data, and a lock would be no lock: run `memward key passphrase`",
            ));
        }
        KeyAction::Lock => {
            daemon.vault.locked_by_hand.store(true, SeqCst);
            daemon.store.close_blocking(StoreError::Locked);
            daemon.compressor.leased.lock().expect("never held across a panic").take();
            None
        }
        KeyAction::Unlock { passphrase } => prove(passphrase).map(|_| None)?,
        KeyAction::SetPassphrase { passphrase, new } => protect(&prove(passphrase)?.0, new)?,
        KeyAction::ShowRecoveryKey { passphrase } => Some(prove(passphrase)?.0),
        KeyAction::Rotate { passphrase } => {
            let (old, passphrase) = prove(passphrase)?;
            Some(rotate(daemon, &old, passphrase.as_deref().map(String::as_str))?)
        }
        KeyAction::Recover { recovery_key, new } => {
            let not_it = || Problem::forbidden("that is not this database's recovery key: a rotation makes a new one");
            let key = DatabaseKey::from_recovery_key(&Zeroizing::new(recovery_key))
                .filter(|_| daemon.home.database().exists())
                .ok_or_else(not_it)?;
            if daemon.store.closed().is_some() {
                let db = open_database(daemon, key.clone()).map_err(|_| not_it())?;
                protect(&key, new)?;
                return serve(daemon, db).map(|()| KeyAnswer::default());
            }
            let in_force = daemon.store.read_blocking(|db| Ok(db.key().for_sqlcipher()))?;
            if !bool::from(subtle::ConstantTimeEq::ct_eq(in_force.as_bytes(), key.for_sqlcipher().as_bytes())) {
                return Err(not_it());
            }
            protect(&key, new)?
        }
    };
    Ok(KeyAnswer { recovery_key: shown.map(|key| key.to_recovery_key()) })
}

fn check_new_passphrase(daemon: &Daemon, new: Option<&str>) -> Result<(), Problem> {
    match new {
        None if daemon.vault.passphrase_required => {
            Err(Problem::forbidden("the administrator's policy requires a passphrase"))
        }
        Some(new) if new.chars().count() < SHORTEST_PASSPHRASE => Err(Problem::invalid(format!(
            "a passphrase needs at least {SHORTEST_PASSPHRASE} characters: several unrelated words are best"
        ))),
        _ => Ok(()),
    }
}

/// Encrypts a copy under a new key, and moves that into place while the key file holds both keys.
fn rotate(daemon: &Daemon, old: &DatabaseKey, passphrase: Option<&str>) -> Result<DatabaseKey, Problem> {
    let (home, new) = (&daemon.home, DatabaseKey::generate());
    let (database, copy) = (home.database(), home.rotating_database());
    // With the WAL emptied and the connection closed, the one file is the whole database.
    daemon.store.read_blocking(Db::scour)?;
    daemon.store.close_blocking(StoreError::Rotating);
    let swap = || -> anyhow::Result<()> {
        anyhow::ensure!(!database.with_extension("db-wal").exists(), "the database did not close cleanly: try again");
        fs::copy(&database, &copy).map_err(owned::failed("copy", &database))?;
        let db = Db::open(&copy, old.clone())?;
        model::keys::reseal(&db, &new)?;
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
    open_with(daemon, &file, passphrase)?;
    swapped.map(|()| new).map_err(|cause| failed(format_args!("the key was not changed: {cause:#}")))
}
