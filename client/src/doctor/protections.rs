//! The protections that the daemon found to be in force when it tried them.

use memward_config::Policy;
use memward_protocol::status::{Service, Status};

use super::{Finding, Subject};
use crate::connection::transport;

pub fn service(subject: &Subject) -> Vec<Finding> {
    let Ok(status) = &subject.status else { return Vec::new() };
    if let Some(place) = &subject.elsewhere {
        return vec![Finding::ok(format_args!("the daemon runs {place}, and is never started from here"))];
    }
    vec![match status.protections.service {
        Service::System => Finding::ok("the system service runs the daemon, so your own programs cannot reach its key"),
        _ if transport::system_socket(nix::unistd::geteuid().as_raw()).is_some() => {
            Finding::warn("a system service is there for you, but this home does not use it: unset MEMWARD_HOME")
        }
        Service::User => Finding::ok("your own service starts the daemon"),
        Service::None => Finding::ok("none: the daemon starts on demand"),
    }]
}

pub fn policy(subject: &Subject) -> Vec<Finding> {
    vec![match (Policy::load(), &subject.status) {
        (Err(fault), _) => Finding::fail(fault),
        (Ok(policy), _) if !policy.present => Finding::ok("there is none"),
        (Ok(_), Ok(status)) if status.protections.policy => {
            Finding::ok(format_args!("the daemon applies {}", Policy::PATH))
        }
        (Ok(_), _) => {
            Finding::fail(format_args!("no daemon was seen to apply {}: mend the other failures", Policy::PATH))
        }
    }]
}

pub fn check(subject: &Subject) -> Vec<Finding> {
    let Ok(status) = &subject.status else { return Vec::new() };
    let mut findings = sandbox(status);
    findings.push(key(status));
    findings.push(port(status));
    findings
}

/// One of the limits that the daemon puts on itself.
struct Restriction {
    is_enforced: bool,
    name: &'static str,
    /// What the system must offer for it to be enforced.
    needs: &'static str,
}

fn sandbox(status: &Status) -> Vec<Finding> {
    let found = &status.protections;
    let network = if status.compression.provider.is_remote() {
        Restriction { is_enforced: true, name: "the network for its provider", needs: "seccomp (Linux)" }
    } else {
        Restriction { is_enforced: found.network_denied, name: "no network", needs: "seccomp (Linux)" }
    };
    let restrictions = [
        Restriction { is_enforced: found.files_confined, name: "its own files only", needs: "Landlock (Linux 5.13)" },
        Restriction { is_enforced: found.programs_denied, name: "no programs", needs: "seccomp (Linux)" },
        network,
        Restriction { is_enforced: found.core_dumps_off, name: "no core dumps", needs: "a core limit of 0" },
        Restriction { is_enforced: found.tracing_off, name: "no tracing", needs: "Linux" },
    ];
    let (enforced, missing): (Vec<_>, Vec<_>) = restrictions.iter().partition(|restriction| restriction.is_enforced);
    let names = Vec::from_iter(enforced.iter().map(|restriction| restriction.name));
    let mut findings = vec![Finding::ok(format!("in force: {}", names.join(", ")))];
    // A warning is for what can be mended, and only Linux has these.
    if !cfg!(target_os = "linux") && !missing.is_empty() {
        let names = Vec::from_iter(missing.iter().map(|restriction| restriction.name));
        findings.push(Finding::ok(format!("this system cannot enforce: {}", names.join(", "))));
        return findings;
    }
    for Restriction { name, needs, .. } in missing {
        findings.push(Finding::warn(format!("not enforced: {name}; it needs {needs}")));
    }
    findings
}

fn key(status: &Status) -> Finding {
    if status.protections.passphrase {
        Finding::ok("a passphrase wraps the key")
    } else {
        Finding::ok("the key has no passphrase (`memward key passphrase` sets one)")
    }
}

fn port(status: &Status) -> Finding {
    match status.protections.port {
        None => Finding::ok("no port is open"),
        Some(port) if status.protections.tls => Finding::ok(format!("127.0.0.1:{port} is open, with TLS")),
        Some(port) => Finding::warn(format!(
            "127.0.0.1:{port} is open without TLS, so whoever takes it while the daemon is down sees scripts' tokens: \
             set listen.tls"
        )),
    }
}
