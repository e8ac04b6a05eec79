//! What the client and the daemon say to each other: types, errors and limits, with no I/O.

pub mod admin;
pub mod compression;
pub mod diff;
pub mod embeddings;
pub mod event;
pub mod feed;
pub mod layout;
pub mod limits;
mod names;
pub mod outside;
pub mod private;
pub mod problem;
pub mod project;
pub mod recall;
pub mod record;
pub mod render;
pub mod revision;
pub mod seal;
pub mod search;
pub mod settings;
pub mod status;
pub mod sync;
pub mod text;
pub mod token;
pub mod transfer;
pub mod version;
pub mod when;

pub use names::UnknownName;

/// A short fingerprint of `parts`. Each part is length-prefixed, so `["ab", "c"]` and `["a", "bc"]` differ.
pub fn fingerprint(parts: &[&str]) -> [u8; 16] {
    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    for part in parts {
        digest.update(&(part.len() as u64).to_le_bytes());
        digest.update(part.as_bytes());
    }
    digest.finish().as_ref()[..16].try_into().expect("SHA-256 gives 32 bytes")
}

/// The uid of a record that `parts` identify.
pub fn uid(parts: &[&str]) -> String {
    hex::encode(&fingerprint(parts)[..10])
}

/// Whether `text` has the form of a uid or a fingerprint that memward made, and so holds nothing to redact.
pub fn is_fingerprint(text: &str) -> bool {
    (1..=32).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn random<const N: usize>() -> [u8; N] {
    use ring::rand::SecureRandom;
    let mut bytes = [0; N];
    ring::rand::SystemRandom::new().fill(&mut bytes).expect("the system has a random source");
    bytes
}

fn is_false(value: &bool) -> bool {
    !value
}
