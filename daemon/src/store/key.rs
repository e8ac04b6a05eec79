//! The database key, and the ciphers that seal small secrets.

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroizing;

const RECOVERY_PREFIX: &str = "mwr_";

#[derive(Clone)]
pub struct DatabaseKey(Box<Zeroizing<[u8; 32]>>);

impl DatabaseKey {
    pub fn generate() -> Self {
        Self(Box::new(Zeroizing::new(memward_protocol::random())))
    }

    pub fn from_hex(digits: &str) -> Option<Self> {
        let mut key = Self(Box::default());
        hex::decode_to_slice(digits, &mut **key.0).ok().map(|()| key)
    }

    pub fn to_hex(&self) -> Zeroizing<String> {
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

    /// 32 secret bytes for another `purpose`, by HKDF-SHA256.
    pub fn derive_bytes(&self, purpose: &str) -> Zeroizing<Vec<u8>> {
        use ring::hkdf::{HKDF_SHA256, Salt};
        let secret = Salt::new(HKDF_SHA256, &[]).extract(self.0.as_slice());
        let mut bytes = Zeroizing::new(vec![0; 32]);
        let purpose = [purpose.as_bytes()];
        secret.expand(&purpose, HKDF_SHA256).and_then(|output| output.fill(&mut bytes)).expect("32 bytes fit");
        bytes
    }

    /// SQLCipher's form for a raw key, which skips its slow key derivation.
    pub fn for_sqlcipher(&self) -> Zeroizing<String> {
        Zeroizing::new(["x'", &self.to_hex(), "'"].concat())
    }
}

/// AES-256-GCM, with a random nonce before the ciphertext.
pub struct Cipher(LessSafeKey);

impl Cipher {
    pub fn new(key: &[u8; 32]) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("the key has 32 bytes")))
    }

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
