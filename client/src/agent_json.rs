//! JSON as the agents write it.

use memward_protocol::limits;
use serde_json::Value;
use std::borrow::Cow;

pub fn parse(bytes: &[u8]) -> Option<Value> {
    serde_json::from_str(&without_lone_surrogates(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}'))).ok()
}

/// A value of two bytes takes about a hundred once parsed, so the limit on bytes does not bound the memory.
pub fn has_too_many_values(json: &[u8]) -> bool {
    if json.len() <= limits::HOOK_INPUT_VALUES {
        return false;
    }
    let (mut values, mut in_string, mut at) = (0, false, 0);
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
    let unit =
        |at: usize| json.get(at..at + 6)?.strip_prefix("\\u").and_then(|digits| u16::from_str_radix(digits, 16).ok());
    let (mut mended, mut resume) = (Cow::Borrowed(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at >= resume {
            resume = match (unit(at), unit(at + 6)) {
                (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at + 12,
                (Some(0xd800..0xe000), _) => {
                    mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                    at + 6
                }
                _ => at + 2,
            };
        }
    }
    mended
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
