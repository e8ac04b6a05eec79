//! The folder's cryptography. The passphrase opens a key file, once, and the random key in that opens the segments.
//!
//! Both kinds of file are in age's format for passphrases, which is symmetric and so authenticates them. A file for an age
//! public key would not do, since anybody who learnt that key could write one.

use age::scrypt::{Identity, Recipient};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::pbkdf2;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;

/// scrypt's cost for a key file, as in `age` itself: 256 MiB and about a second.
const KEY_FILE_WORK_FACTOR: u8 = 18;
/// A random key of 256 bits cannot be guessed, so a segment has the least that age allows.
const SEGMENT_WORK_FACTOR: u8 = 1;
const PBKDF2_ROUNDS: NonZeroU32 = NonZeroU32::new(100_000).unwrap();
const PBKDF2_SALT: &[u8] = b"memward sync 1";

/// A one-way hash of the passphrase, which opens key files in its place. The store keeps it, because a machine that was
/// set up at the same time brings a key file of its own. The passphrase itself may be in use elsewhere, and is not kept.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PassphraseHash(String);

impl PassphraseHash {
    pub fn of(passphrase: &str) -> Self {
        let mut hash = [0; 32];
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, PBKDF2_ROUNDS, PBKDF2_SALT, passphrase.as_bytes(), &mut hash);
        Self(hex::encode(hash))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Key {
    pub file_name: String,
    /// The key file in base64, so that it can be put back.
    file: String,
    secret: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyFault {
    OtherPassphrase,
    Damaged,
}

impl Key {
    pub fn generate(file_name: String, passphrase: &PassphraseHash) -> Result<Self> {
        let secret = hex::encode(memward_protocol::random::<32>());
        let file = age::encrypt(&recipient(&passphrase.0, KEY_FILE_WORK_FACTOR), secret.as_bytes())?;
        Ok(Self { file_name, file: BASE64_STANDARD.encode(file), secret })
    }

    pub fn open(file_name: &str, file: &[u8], passphrase: &PassphraseHash) -> Result<Self, KeyFault> {
        let secret =
            age::decrypt(&identity(&passphrase.0, KEY_FILE_WORK_FACTOR), file).map_err(|cause| match cause {
                age::DecryptError::DecryptionFailed => KeyFault::OtherPassphrase,
                _ => KeyFault::Damaged,
            })?;
        let secret = String::from_utf8(secret).map_err(|_| KeyFault::Damaged)?;
        Ok(Self { file_name: file_name.into(), file: BASE64_STANDARD.encode(file), secret })
    }

    pub fn file(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.file).unwrap_or_default()
    }
}

/// Encrypts segments with the first key, and decrypts them with any.
pub struct Keyring {
    recipient: Recipient,
    identities: Vec<Identity>,
}

impl Keyring {
    pub fn new(keys: &[Key]) -> Self {
        let identities = keys.iter().map(|key| identity(&key.secret, SEGMENT_WORK_FACTOR)).collect();
        Self { recipient: recipient(&keys[0].secret, SEGMENT_WORK_FACTOR), identities }
    }

    pub fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>> {
        Ok(age::encrypt(&self.recipient, plain)?)
    }

    /// Gives nothing unless the whole file, to its last byte, is authentic.
    pub fn decrypt(&self, file: &[u8]) -> Option<Vec<u8>> {
        self.identities.iter().find_map(|identity| age::decrypt(identity, file).ok())
    }
}

fn recipient(secret: &str, work_factor: u8) -> Recipient {
    let mut recipient = Recipient::new(secret.to_owned().into());
    recipient.set_work_factor(work_factor);
    recipient
}

/// A file could otherwise ask for any amount of memory and time.
fn identity(secret: &str, most_work: u8) -> Identity {
    let mut identity = Identity::new(secret.to_owned().into());
    identity.set_max_work_factor(most_work);
    identity
}
