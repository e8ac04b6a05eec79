//! Changing the database key, in steps after each of which the power may fail.

use super::{KeyFile, Vault, failed};
use crate::access::audit;
use crate::store::{DatabaseKey, Db, StoreError, provider_keys};
use anyhow::ensure;
use memward_config::{Home, owned};
use memward_protocol::{admin::AuditClass, problem::Problem};
use std::fs::{self, File};

impl Vault {
    /// Returns the new key.
    pub(super) fn rotate(
        &self,
        old: &DatabaseKey,
        passphrase: Option<&str>,
        actor: &str,
    ) -> Result<DatabaseKey, Problem> {
        let new = DatabaseKey::generate();
        // With the WAL emptied and the connection closed, the one file is the whole database.
        tokio::runtime::Handle::current().block_on(self.state.store.scour())?;
        self.state.store.close_blocking(StoreError::Rotating);
        let replaced = replace_database(&self.state.home, old, &new, passphrase, actor);
        // Whatever happened, the store opens as it would after a crash at that point.
        let file = KeyFile::read(&self.state.home.database_key()).map_err(failed)?;
        let file = file.ok_or_else(|| failed("the key file has gone"))?;
        self.open_with(&file, passphrase)?;
        replaced.map_err(|cause| failed(format_args!("the key was not changed: {cause:#}")))?;
        Ok(new)
    }
}

/// Encrypts a copy under the new key, and moves it into place while the key file holds both keys.
fn replace_database(
    home: &Home,
    old: &DatabaseKey,
    new: &DatabaseKey,
    passphrase: Option<&str>,
    actor: &str,
) -> anyhow::Result<()> {
    let database = home.database();
    let copy = home.rotating_database();
    ensure!(!database.with_extension("db-wal").exists(), "the database did not close cleanly: try again");
    owned::copy(&database, &copy).map_err(owned::failed("copy", &database))?;
    let db = Db::open(&copy, old.clone())?;
    provider_keys::reseal(&db, new)?;
    // These are written into the copy, so they hold exactly if the rotation does.
    db.retire_spool_seed()?;
    db.set_recovery_key_unseen(true)?;
    db.audit(&audit::entry(AuditClass::Admin, actor, "rotated the database key"), None)?;
    db.rekey(new)?;
    Db::open(&copy, new.clone())?.check_pages()?;
    File::open(&copy)?.sync_all()?;
    KeyFile::write(&home.database_key(), old, Some(new), passphrase)?;
    fs::rename(&copy, &database)?;
    File::open(home.data())?.sync_all()?;
    Ok(())
}
