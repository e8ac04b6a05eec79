//! The release of this build, and how the daemon announces its own.

/// Sent with every answer to a valid token.
pub const VERSION_HEADER: &str = "memward-version";
/// Sent when a client must not replace the daemon, because a service manager or a passphrase is needed to start it.
pub const MANAGED_HEADER: &str = "memward-managed";
/// Sent with a 503 by a daemon that is making way for one under a changed policy. The request can be sent again.
pub const RESTARTING_HEADER: &str = "memward-restarting";

/// Kept whole in the binary, so that `strings` tells the release of a file without running it.
static STAMP: &str = concat!("memward-version/", env!("CARGO_PKG_VERSION"));

pub fn current() -> &'static str {
    std::hint::black_box(STAMP).trim_start_matches("memward-version/")
}

pub fn is_newer(version: &str, than: &str) -> bool {
    let numbers = |text: &str| text.trim().split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u64>>>();
    matches!((numbers(version), numbers(than)), (Some(a), Some(b)) if a > b)
}
