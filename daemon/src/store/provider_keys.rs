//! Provider keys. They are sealed with the provider and the origin as associated data, so a key opens only for the
//! address that it was given for, even if its row is edited.

use super::DatabaseKey;
use super::{Db, Result};
use memward_protocol::compression::Provider;
use zeroize::Zeroizing;

/// The cipher's key is derived from the database's, so that a dump of the decrypted database holds no provider key.
const PURPOSE: &str = "memward provider keys";

pub fn save(db: &Db, under: &DatabaseKey, provider: Provider, origin: &str, key: &str) -> Result<()> {
    db.remove_sealed_key(provider)?;
    db.add_sealed_key(provider, origin, &under.derive(PURPOSE).seal(&format!("{provider} {origin}"), key.as_bytes()))
}

pub fn open(db: &Db, provider: Provider, origin: &str, sealed: &[u8]) -> Option<Zeroizing<String>> {
    db.key().derive(PURPOSE).open(&format!("{provider} {origin}"), sealed)
}

pub fn reseal(db: &Db, under: &DatabaseKey) -> Result<()> {
    for (provider, origin, sealed) in db.sealed_keys()? {
        open(db, provider, &origin, &sealed).map_or(Ok(()), |key| save(db, under, provider, &origin, &key))?;
    }
    Ok(())
}
