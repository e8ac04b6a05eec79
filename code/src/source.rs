//! A source file as text.

use crate::language::Language;
use anyhow::ensure;

pub struct Source {
    /// From the root.
    pub path: String,
    pub language: Language,
    /// With no byte order mark, and with LF for CRLF.
    pub text: String,
    /// Its size on disk.
    pub bytes: usize,
    /// Whether some bytes had to be replaced.
    pub lossy: bool,
}

impl Source {
    pub fn decode(path: String, language: Language, bytes: &[u8]) -> anyhow::Result<Self> {
        let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
            let units: Vec<_> = rest.as_chunks().0.iter().copied().map(unit).collect();
            (String::from_utf16_lossy(&units).into(), String::from_utf16(&units).is_err())
        };
        let (text, lossy) = match bytes {
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
            _ => (String::from_utf8_lossy(bytes), str::from_utf8(bytes).is_err()),
        };
        // git's test. A NUL further on is more likely a fixture in a string.
        let binary = text.bytes().take(8_000).any(|byte| byte == 0);
        ensure!(!binary, "it holds binary data: name a source file, or save this one as UTF-8");
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Ok(Self { path, language, text, bytes: bytes.len(), lossy })
    }
}
