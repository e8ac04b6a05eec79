//! Provider keys, sealed with AES-256-GCM. The provider and the origin are the associated data, so a key opens only
//! for the address that it was given for, even if its row is edited.

use crate::keys::DatabaseKey;
use memward_config::Compression;
use memward_protocol::compression::Provider;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroizing;

pub struct Sealer(LessSafeKey);

impl Sealer {
    /// Derived from the database's key, so that a dump of the decrypted database still holds no provider key.
    pub fn new(key: &DatabaseKey) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &*key.derive("memward provider keys")).expect("32 bytes")))
    }

    pub fn seal(&self, provider: Provider, origin: &str, key: &str) -> Vec<u8> {
        let (nonce, mut sealed) =
            (memward_protocol::random::<NONCE_LEN>(), Vec::with_capacity(key.len() + AES_256_GCM.tag_len()));
        sealed.extend(key.as_bytes());
        let bound_to = Aad::from(format!("{provider} {origin}"));
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), bound_to, &mut sealed)
            .expect("a key is short");
        [&nonce, sealed.as_slice()].concat()
    }

    pub fn open(&self, provider: Provider, origin: &str, sealed: &[u8]) -> Option<Zeroizing<String>> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let (mut buffer, bound_to) = (Zeroizing::new(sealed.to_vec()), Aad::from(format!("{provider} {origin}")));
        let key = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), bound_to, &mut buffer).ok()?;
        Some(Zeroizing::new(std::str::from_utf8(key).ok()?.into()))
    }
}

/// Where `provider` would be called. `compression.base_url` is for the provider in use, or about to be.
pub fn origin(provider: Provider, settings: &Compression) -> Option<String> {
    let given =
        settings.base_url.as_deref().filter(|_| settings.provider == provider || !settings.provider.is_remote());
    Some(reqwest::Url::parse(given.or(provider.default_url())?).ok()?.origin().ascii_serialization())
}
