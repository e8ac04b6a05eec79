//! The release of this build, and how the daemon announces its own.

use semver::Version;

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

/// False if either text is not a semantic version. Build metadata does not count.
pub fn is_newer(version: &str, than: &str) -> bool {
    match (Version::parse(version.trim()), Version::parse(than.trim())) {
        (Ok(version), Ok(than)) => version.cmp_precedence(&than).is_gt(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_precedence() {
        for (later, earlier) in [("0.10.0", "0.9.0"), ("0.2.0\n", "0.2.0-rc.1"), ("0.2.0-rc.1", "0.1.0")] {
            assert!(is_newer(later, earlier), "{later}");
            assert!(!is_newer(earlier, later), "{earlier}");
        }
        assert!(!is_newer("0.2.0+build", "0.2.0"));
        assert!(!is_newer("unknown", "0.1.0"));
    }
}
