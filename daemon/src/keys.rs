//! The database key and its file, in which a passphrase may wrap it.

use anyhow::{Context, Result};
use argon2::{Algorithm, Argon2, Params, Version};
use memward_config::owned;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};
use std::path::Path;
use zeroize::Zeroizing;

const RECOVERY_PREFIX: &str = "mwr_";
/// RFC 9106's choice for little memory, in one lane.
const COST: Cost = Cost { memory_kib: 64 * 1024, passes: 3 };

#[derive(Clone)]
pub struct DatabaseKey(Box<Zeroizing<[u8; 32]>>);

impl DatabaseKey {
    pub fn generate() -> Self {
        Self(Box::new(Zeroizing::new(memward_protocol::random())))
    }

    fn from_hex(digits: &str) -> Option<Self> {
        let mut key = Self(Box::default());
        hex::decode_to_slice(digits, &mut **key.0).ok().map(|()| key)
    }

    fn to_hex(&self) -> Zeroizing<String> {
        Zeroizing::new(hex::encode(self.0.as_slice()))
    }

    /// It is the key itself, so that it works when the key file is lost too.
    pub fn to_recovery_key(&self) -> String {
        format!("{RECOVERY_PREFIX}{}", *self.to_hex())
    }

    /// As it is typed from paper: in any case, with any spacing.
    pub fn from_recovery_key(typed: &str) -> Option<Self> {
        let typed = Zeroizing::new(typed.replace(|c: char| c.is_whitespace() || c == '-', "").to_lowercase());
        Self::from_hex(typed.trim_start_matches(RECOVERY_PREFIX))
    }

    /// A key for another `purpose`, by HKDF-SHA256.
    pub fn derive(&self, purpose: &str) -> Cipher {
        use ring::hkdf::{HKDF_SHA256, Salt};
        let secret = Salt::new(HKDF_SHA256, &[]).extract(self.0.as_slice());
        Cipher(LessSafeKey::new(secret.expand(&[purpose.as_bytes()], &AES_256_GCM).expect("32 bytes fit").into()))
    }

    /// SQLCipher's form for a raw key, which skips its slow key derivation.
    pub fn for_sqlcipher(&self) -> Zeroizing<String> {
        Zeroizing::new(["x'", &self.to_hex(), "'"].concat())
    }
}

/// AES-256-GCM, with a random nonce before the ciphertext.
pub struct Cipher(LessSafeKey);

impl Cipher {
    pub fn seal(&self, bound_to: &str, secret: &[u8]) -> Vec<u8> {
        let (nonce, mut sealed) =
            (memward_protocol::random::<NONCE_LEN>(), Vec::with_capacity(secret.len() + AES_256_GCM.tag_len()));
        sealed.extend(secret);
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(bound_to), &mut sealed)
            .expect("a key is short");
        [&nonce, sealed.as_slice()].concat()
    }

    pub fn open(&self, bound_to: &str, sealed: &[u8]) -> Option<Zeroizing<String>> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut buffer = Zeroizing::new(sealed.to_vec());
        let secret =
            self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(bound_to), &mut buffer).ok()?;
        Some(Zeroizing::new(std::str::from_utf8(secret).ok()?.into()))
    }
}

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
        Some(Cipher(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &*key).ok()?)))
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
