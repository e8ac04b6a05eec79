//! The file that holds the database key, in which a passphrase may wrap it.

use crate::store::{Cipher, DatabaseKey};
use anyhow::{Context, Result};
use argon2::{Algorithm, Argon2, Params, Version};
use memward_config::owned;
use serde::{Deserialize, Serialize};
use std::path::Path;
use zeroize::Zeroizing;

/// RFC 9106's choice for little memory, in one lane.
const COST: Cost = Cost { memory_kib: 64 * 1024, passes: 3 };

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cost {
    memory_kib: u32,
    passes: u32,
}

#[derive(Serialize, Deserialize)]
struct Wrapping {
    argon2id: Cost,
    salt: String,
}

impl Wrapping {
    fn cipher(&self, passphrase: &str) -> Option<Cipher> {
        use unicode_normalization::UnicodeNormalization;
        // The same letters can be typed as different code points on different systems.
        let (passphrase, mut key) = (Zeroizing::new(passphrase.nfc().collect::<String>()), Zeroizing::new([0; 32]));
        let params = Params::new(self.argon2id.memory_kib, self.argon2id.passes, 1, None).ok()?;
        Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
            .hash_password_into(passphrase.as_bytes(), self.salt.as_bytes(), &mut *key)
            .ok()?;
        Some(Cipher::new(&key))
    }
}

/// The keys are in hexadecimal, and sealed if there is a `wrapping`.
#[derive(Serialize, Deserialize)]
pub struct KeyFile {
    version: u32,
    key: Zeroizing<String>,
    /// During a rotation the database is under one of the two, whenever the power fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next: Option<Zeroizing<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wrapping: Option<Wrapping>,
}

impl KeyFile {
    const PURPOSE: &str = "memward database key";

    /// `None` if there is none.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let damaged = || format!("the key at {} is damaged: restore it, or run `memward key recover`", path.display());
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&Zeroizing::new(bytes)).ok().with_context(damaged);
        owned::read(path)?.map(parse).transpose()
    }

    pub fn write(path: &Path, key: &DatabaseKey, next: Option<&DatabaseKey>, passphrase: Option<&str>) -> Result<()> {
        let wrapping =
            passphrase.map(|_| Wrapping { argon2id: COST, salt: hex::encode(memward_protocol::random::<16>()) });
        let cipher = wrapping
            .as_ref()
            .zip(passphrase)
            .map(|(wrapping, passphrase)| {
                wrapping.cipher(passphrase).context("there is too little memory to hash a passphrase")
            })
            .transpose()?;
        let store = |key: &DatabaseKey| match &cipher {
            Some(cipher) => Zeroizing::new(hex::encode(cipher.seal(Self::PURPOSE, key.to_hex().as_bytes()))),
            None => key.to_hex(),
        };
        Ok(owned::write(
            path,
            &Zeroizing::new(serde_json::to_vec(&Self {
                version: 1,
                key: store(key),
                next: next.map(store),
                wrapping,
            })?),
        )?)
    }

    pub fn has_passphrase(&self) -> bool {
        self.wrapping.is_some()
    }

    /// The one key, or the two of an unfinished rotation. `None` if the passphrase is wrong.
    pub fn open(&self, passphrase: Option<&str>) -> Option<Vec<DatabaseKey>> {
        let cipher = match &self.wrapping {
            Some(wrapping) => Some(wrapping.cipher(passphrase?)?),
            None => None,
        };
        let open = |stored: &Zeroizing<String>| match &cipher {
            Some(cipher) => DatabaseKey::from_hex(&cipher.open(Self::PURPOSE, &hex::decode(stored).ok()?)?),
            None => DatabaseKey::from_hex(stored),
        };
        [&self.key].into_iter().chain(&self.next).map(open).collect()
    }
}
