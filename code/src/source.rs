//! A source file as text.

use crate::language::Language;
use anyhow::ensure;

/// Like git, this looks for a NUL only near the start. One further on is more likely a fixture in a string.
const BINARY_TEST_BYTES: usize = 8_000;

pub struct Source {
    /// The path from the root.
    pub path: String,
    pub language: Language,
    /// The text with no byte order mark, and with LF for CRLF.
    pub text: String,
    /// Its size on disk.
    pub bytes: usize,
    /// Whether some bytes had to be replaced.
    pub lossy: bool,
}

impl Source {
    pub fn decode(path: String, language: Language, bytes: &[u8]) -> anyhow::Result<Self> {
        // A byte order mark, which this removes, overrides UTF-8.
        let (text, _, lossy) = encoding_rs::UTF_8.decode(bytes);
        let binary = text.bytes().take(BINARY_TEST_BYTES).any(|byte| byte == 0);
        ensure!(!binary, "it holds binary data: name a source file, or save this one as UTF-8");
        let text = text.replace("\r\n", "\n");
        Ok(Self { path, language, text, bytes: bytes.len(), lossy })
    }
}
