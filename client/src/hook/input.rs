//! Reads a hook's payload from standard input, within the deadline and the size limit.

use anyhow::{anyhow, ensure};
use memward_protocol::limits;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde_json::Value;
use std::borrow::Cow;
use std::os::fd::AsFd;
use std::time::Instant;

/// `None` if there was no input at all.
pub fn read(deadline: Instant) -> anyhow::Result<Option<Value>> {
    let (stdin, mut bytes, mut chunk) = (std::io::stdin(), Vec::<u8>::new(), vec![0; 64 * 1024]);
    // The deadline only ends the waiting. An agent that leaves the pipe open has still sent its payload, and what is
    // there already is read however late a busy machine lets this process run.
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        let end = &bytes[bytes.len().saturating_sub(16)..];
        let patience = if end.trim_ascii_end().ends_with(b"}") { left / 4 } else { left };
        if poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], PollTimeout::try_from(patience)?)? == 0 {
            break;
        }
        match nix::unistd::read(&stdin, &mut chunk)? {
            0 => break,
            count => bytes.extend(&chunk[..count]),
        }
        ensure!(
            bytes.len() <= limits::HOOK_INPUT_BYTES,
            "a hook's input was over the limit of {} MiB",
            limits::HOOK_INPUT_BYTES >> 20
        );
    }
    if bytes.trim_ascii().is_empty() {
        return Ok(None);
    }
    parse(&bytes).map(Some)
}

pub fn parse(bytes: &[u8]) -> anyhow::Result<Value> {
    ensure!(
        !has_too_many_values(bytes),
        "a hook's input was over the limit of {} JSON values",
        limits::HOOK_INPUT_VALUES
    );
    serde_json::from_str(&without_lone_surrogates(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')))
        .map_err(|_| {
            anyhow!("a hook's input was not complete JSON: check the agent's hook settings with `memward doctor`")
        })
}

/// A value of two bytes takes about a hundred once parsed, so the limit on bytes does not bound the memory.
fn has_too_many_values(json: &[u8]) -> bool {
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
