//! Reads a hook's payload from standard input, within the deadline and the size limit.

use std::os::fd::AsFd;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use memward_agents::json;
use memward_protocol::limits;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde_json::Value;

const CHUNK_BYTES: usize = 64 * 1024;
/// How much of the end of the input is searched for the closing brace.
const TAIL_BYTES: usize = 16;

/// Returns `None` if there was no input at all.
pub fn read(deadline: Instant) -> Result<Option<Value>> {
    let bytes = read_until(deadline)?;
    if bytes.trim_ascii().is_empty() {
        return Ok(None);
    }
    ensure!(
        !json::has_too_many_values(&bytes),
        "a hook's input was over the limit of {} JSON values",
        limits::HOOK_INPUT_VALUES
    );
    let complaint = "a hook's input was not complete JSON: check the agent's hook settings with `memward doctor`";
    json::parse(&bytes).map(Some).context(complaint)
}

/// The deadline only ends the waiting. An agent that leaves the pipe open has still sent its payload, and what is
/// there already is read however late a busy machine lets this process run.
fn read_until(deadline: Instant) -> Result<Vec<u8>> {
    let stdin = std::io::stdin();
    let mut bytes = Vec::new();
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        let timeout = if may_be_complete(&bytes) { left / 4 } else { left };
        let ready = poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], PollTimeout::try_from(timeout)?)?;
        if ready == 0 {
            return Ok(bytes);
        }
        match nix::unistd::read(&stdin, &mut chunk)? {
            0 => return Ok(bytes),
            count => bytes.extend(&chunk[..count]),
        }
        ensure!(
            bytes.len() <= limits::HOOK_INPUT_BYTES,
            "a hook's input was over the limit of {} MiB",
            limits::HOOK_INPUT_BYTES >> 20
        );
    }
}

fn may_be_complete(bytes: &[u8]) -> bool {
    bytes[bytes.len().saturating_sub(TAIL_BYTES)..].trim_ascii_end().ends_with(b"}")
}
