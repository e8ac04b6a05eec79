//! The file that holds the database key, in which a passphrase may wrap it.

use crate::store::{Cipher, DatabaseKey};
use anyhow::{Context, Result, ensure};
use argon2::{Algorithm, Argon2, Params, Version};
use memward_config::{owned, paths};
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::Path;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

/// The latest format that this release knows.
const VERSION: u32 = 1;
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
        // The same letters can be typed as different code points on different systems.
        let passphrase = Zeroizing::new(passphrase.nfc().collect::<String>());
        let mut key = Zeroizing::new([0; 32]);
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

    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = owned::read(path)? else { return Ok(None) };
        // The parser's own message could quote the key.
        let file = serde_json::from_slice(&Zeroizing::new(bytes)).ok().with_context(|| damaged(path))?;
        Ok(Some(file))
    }

    pub fn write(path: &Path, key: &DatabaseKey, next: Option<&DatabaseKey>, passphrase: Option<&str>) -> Result<()> {
        let mut wrapping = None;
        let mut cipher = None;
        if let Some(passphrase) = passphrase {
            let fresh = Wrapping { argon2id: COST, salt: hex::encode(memward_protocol::random::<16>()) };
            cipher = Some(fresh.cipher(passphrase).context("there is too little memory to hash a passphrase")?);
            wrapping = Some(fresh);
        }
        let encode = |key: &DatabaseKey| match &cipher {
            Some(cipher) => Zeroizing::new(hex::encode(cipher.seal(Self::PURPOSE, key.to_hex().as_bytes()))),
            None => key.to_hex(),
        };
        let file = Self { version: VERSION, key: encode(key), next: next.map(encode), wrapping };
        let bytes = Zeroizing::new(serde_json::to_vec(&file)?);
        Ok(owned::write(path, &bytes)?)
    }

    pub fn has_passphrase(&self) -> bool {
        self.wrapping.is_some()
    }

    /// `None` if the passphrase is wrong.
    pub fn open(&self, passphrase: Option<&str>) -> Option<Keys> {
        let cipher = match &self.wrapping {
            Some(wrapping) => Some(wrapping.cipher(passphrase?)?),
            None => None,
        };
        let open = |stored: &Zeroizing<String>| match &cipher {
            Some(cipher) => DatabaseKey::from_hex(&cipher.open(Self::PURPOSE, &hex::decode(stored).ok()?)?),
            None => DatabaseKey::from_hex(stored),
        };
        let current = open(&self.key)?;
        let next = match &self.next {
            Some(next) => Some(open(next)?),
            None => None,
        };
        Some(Keys { current, next })
    }
}

pub struct Keys {
    pub current: DatabaseKey,
    /// The new key of a rotation that has not finished.
    pub next: Option<DatabaseKey>,
}

pub fn damaged(path: &Path) -> String {
    format!("the key at {} is damaged: restore it, or run `memward key recover`", path.display())
}

/// Fails if a later release wrote the file. Only its version is looked at, since the rest may have any shape, and
/// its mode is not, since a file that was restored with a loose mode must not be replaced either.
pub fn refuse_later_version(path: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        version: f64,
    }

    let mut bytes = Zeroizing::new(Vec::new());
    if let Some(mut file) = paths::open_regular(path)
        && file.read_to_end(&mut bytes).is_ok()
        && let Ok(Header { version }) = serde_json::from_slice(&bytes)
    {
        ensure!(
            version <= f64::from(VERSION),
            "the key file {} was written by a newer memward (format {version}): install that release again",
            path.display()
        );
    }
    Ok(())
}
