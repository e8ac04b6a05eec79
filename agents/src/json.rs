//! JSON as the agents write it.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use memward_protocol::limits;
use serde_json::Value;

/// A longer line of a JSON Lines file is passed over, so that memory stays bounded.
const LINE_BYTES: u64 = 32 << 20;
/// The length of `\uXXXX`.
const ESCAPE_BYTES: usize = 6;

pub fn parse(bytes: &[u8]) -> Option<Value> {
    let text = String::from_utf8_lossy(bytes);
    let text = without_lone_surrogates(text.trim_start_matches('\u{feff}'));
    serde_json::from_str(&text).ok()
}

/// A line of a JSON Lines file.
pub struct Line {
    /// The first line is number 1.
    pub number: usize,
    /// How many bytes have been read, with this line.
    pub end: u64,
    /// This is `None` if the line is not JSON, or is too large.
    pub value: Option<Value>,
}

/// The lines of a JSON Lines file that are not blank.
pub fn lines(file: impl Read) -> impl Iterator<Item = Line> {
    let mut reader = BufReader::new(file);
    let mut bytes = Vec::new();
    let mut number = 0;
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            bytes.clear();
            if reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes).ok()? == 0 {
                return None;
            }
            number += 1;
            end += bytes.len() as u64;
            if !bytes.ends_with(b"\n") {
                end += reader.skip_until(b'\n').ok()? as u64;
            }
            if !bytes.trim_ascii().is_empty() {
                let value = if has_too_many_values(&bytes) { None } else { parse(&bytes) };
                return Some(Line { number, end, value });
            }
        }
    })
}

/// A value of two bytes takes about a hundred once parsed, so the limit on bytes does not bound the memory.
pub fn has_too_many_values(json: &[u8]) -> bool {
    if json.len() <= limits::HOOK_INPUT_VALUES {
        return false;
    }
    let mut values = 0;
    let mut in_string = false;
    let mut at = 0;
    while at < json.len() && values <= limits::HOOK_INPUT_VALUES {
        match json[at] {
            b'"' => in_string = !in_string,
            b'\\' => at += 1,
            b',' | b'[' | b'{' if !in_string => values += 1,
            _ => {}
        }
        at += 1;
    }
    values > limits::HOOK_INPUT_VALUES
}

/// The agents cut long output by UTF-16 units, and can leave half of an emoji, which serde_json refuses.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    let mut escape_end = 0;
    for (at, _) in json.match_indices('\\') {
        if at < escape_end {
            continue;
        }
        escape_end = match (escaped_unit(json, at), escaped_unit(json, at + ESCAPE_BYTES)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at + 2 * ESCAPE_BYTES,
            (Some(0xd800..0xe000), _) => {
                mended.to_mut().replace_range(at..at + ESCAPE_BYTES, "\\ufffd");
                at + ESCAPE_BYTES
            }
            _ => at + 2,
        };
    }
    mended
}

/// The UTF-16 unit of the `\uXXXX` that starts at this byte.
fn escaped_unit(json: &str, at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_string_that_javascript_can_write_is_read(units in prop::collection::vec(prop_oneof![0xd7f0..0xe010u16, Just(92), Just(117)], 0..12)) {
            let escaped: String = units.iter().map(|unit| if *unit == 92 { "\\\\".into() } else { format!("\\u{unit:04x}") }).collect();
            prop_assert_eq!(super::parse(format!("\"{escaped}\"").as_bytes()).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
