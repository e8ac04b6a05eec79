//! Bearer tokens and what they may do.

use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};

crate::named_enum! {
    /// `admin` includes the other two.
    #[derive(JsonSchema)]
    Scope, "scope" { Capture = "capture", Read = "read", Admin = "admin" }
}

/// 256 random bits. The prefix lets secret scanners, ours included, recognise one.
#[derive(Clone, Debug)]
pub struct Token(SecretString);

impl Token {
    const PREFIX: &str = "mw_";

    pub fn generate() -> Self {
        Self(format!("{}{}", Self::PREFIX, hex::encode(crate::random::<32>())).into())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let digits = text.strip_prefix(Self::PREFIX)?;
        (digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Self(text.into()))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// A fast hash is enough: a slow one protects guessable secrets, and this is not one.
    pub fn hash(&self) -> String {
        hex::encode(ring::digest::digest(&ring::digest::SHA256, self.expose().as_bytes()))
    }
}
