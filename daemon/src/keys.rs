//! The database key.

use anyhow::{Context, bail};
use memward_config::{Home, owned};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

pub struct DatabaseKey(Zeroizing<[u8; 32]>);

#[derive(Serialize, Deserialize)]
struct KeyFile<'a> {
    version: u32,
    key: &'a str,
}

impl DatabaseKey {
    /// Makes a key only where there is no database yet: a new one could never open the old data.
    pub fn load_or_create(home: &Home) -> anyhow::Result<Self> {
        let path = home.database_key();
        let mut key = Self(Zeroizing::new(memward_protocol::random()));
        match owned::read(&path)?.map(Zeroizing::new) {
            Some(bytes) => {
                let read = serde_json::from_slice::<KeyFile>(&bytes)
                    .ok()
                    .and_then(|file| hex::decode_to_slice(file.key, &mut *key.0).ok());
                read.with_context(|| format!("the key at {} is damaged: restore it from a backup", path.display()))?;
            }
            None if home.database().exists() => bail!(
                "the database's key is missing from {}: restore it, or move {} aside to start afresh",
                path.display(),
                home.data().display()
            ),
            None => {
                let digits = Zeroizing::new(hex::encode(*key.0));
                owned::write(&path, &Zeroizing::new(serde_json::to_vec(&KeyFile { version: 1, key: &digits })?))?;
            }
        }
        Ok(key)
    }

    /// A key for another `purpose`, by HKDF-SHA256.
    pub fn derive(&self, purpose: &str) -> Zeroizing<[u8; 32]> {
        use ring::hkdf::{HKDF_SHA256, Salt};
        let (mut derived, secret) = (Zeroizing::new([0; 32]), Salt::new(HKDF_SHA256, &[]).extract(&*self.0));
        secret
            .expand(&[purpose.as_bytes()], HKDF_SHA256)
            .and_then(|output| output.fill(&mut *derived))
            .expect("32 bytes fit");
        derived
    }

    /// SQLCipher's form for a raw key, which skips its slow key derivation.
    pub fn for_sqlcipher(&self) -> Zeroizing<String> {
        Zeroizing::new(format!("x'{}'", *Zeroizing::new(hex::encode(*self.0))))
    }
}
