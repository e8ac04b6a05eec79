//! The spool's envelope: one version byte, then HPKE (RFC 9180) in base mode. Only the daemon can open it.

use hpke::{Deserializable, Kem as _, OpModeR, OpModeS, Serializable};
use secrecy::zeroize::Zeroizing;

type Kem = hpke::kem::X25519HkdfSha256;
type Kdf = hpke::kdf::HkdfSha256;
type Aead = hpke::aead::ChaCha20Poly1305;

const VERSION: u8 = 1;
const INFO: &[u8] = b"memward spool";
const ENCAPSULATED_BYTES: usize = 32;

/// The public key that belongs to a secret `seed`.
pub fn public_key(seed: &[u8]) -> Vec<u8> {
    Kem::derive_keypair(seed).1.to_bytes().to_vec()
}

/// `None` if `public_key` is not one.
pub fn seal(public_key: &[u8], plain: &[u8]) -> Option<Vec<u8>> {
    let key = Deserializable::from_bytes(public_key).ok()?;
    let (encapsulated, sealed) =
        hpke::single_shot_seal::<Aead, Kdf, Kem>(&OpModeS::Base, &key, INFO, plain, &[VERSION]).ok()?;
    Some([&[VERSION], encapsulated.to_bytes().as_slice(), &sealed].concat())
}

/// Whether a later version of memward sealed the envelope that starts with these bytes.
pub fn is_from_later_version(envelope: &[u8]) -> bool {
    envelope.first().is_some_and(|version| *version > VERSION)
}

/// Opens envelopes. Deriving a key costs as much as opening one, so it is done once for a batch.
pub struct Opener(Vec<<Kem as hpke::Kem>::PrivateKey>);

impl Opener {
    pub fn new(seeds: &[Zeroizing<Vec<u8>>]) -> Self {
        Self(seeds.iter().map(|seed| Kem::derive_keypair(seed).0).collect())
    }

    /// `None` if the envelope is damaged, of an unknown version, or sealed to another key.
    pub fn open(&self, envelope: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (encapsulated, sealed) = envelope.strip_prefix(&[VERSION])?.split_at_checked(ENCAPSULATED_BYTES)?;
        let encapsulated = Deserializable::from_bytes(encapsulated).ok()?;
        let open = |key| {
            hpke::single_shot_open::<Aead, Kdf, Kem>(&OpModeR::Base, key, &encapsulated, INFO, sealed, &[VERSION]).ok()
        };
        self.0.iter().find_map(open).map(Zeroizing::new)
    }
}
