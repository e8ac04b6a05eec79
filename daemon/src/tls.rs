//! The one provider of TLS primitives, for the listener and for calls to a model.

#[expect(deprecated, reason = "ring has no post-quantum key exchange, which SECURITY.md says")]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
