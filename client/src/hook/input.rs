//! Reads a hook's payload from standard input, within the deadline and the size limit.

use crate::agent_json;
use anyhow::{Context, ensure};
use memward_protocol::limits;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde_json::Value;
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
    ensure!(
        !agent_json::has_too_many_values(&bytes),
        "a hook's input was over the limit of {} JSON values",
        limits::HOOK_INPUT_VALUES
    );
    let complaint = "a hook's input was not complete JSON: check the agent's hook settings with `memward doctor`";
    agent_json::parse(&bytes).map(Some).context(complaint)
}
