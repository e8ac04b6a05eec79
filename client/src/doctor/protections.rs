//! The protections that the daemon found to be in force when it tried them.

use super::{Finding, Subject};
use crate::transport;
use memward_config::Policy;
use memward_protocol::status::Service;

pub fn service(subject: &Subject) -> Vec<Finding> {
    let Ok(status) = &subject.status else { return Vec::new() };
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
    let found = &status.protections;
    let needs_network = status.compression.provider.is_remote();
    let protections = [
        (found.files_confined, "its own files only", "Landlock (Linux 5.13)"),
        (found.programs_denied, "no programs", "seccomp (Linux)"),
        (
            found.network_denied || needs_network,
            if needs_network { "the network for its provider" } else { "no network" },
            "seccomp (Linux)",
        ),
        (found.core_dumps_off, "no core dumps", "a core limit of 0"),
        (found.tracing_off, "no tracing", "Linux"),
    ];
    let held = Vec::from_iter(protections.iter().filter(|(holds, ..)| *holds).map(|(_, what, _)| *what));
    let missing = protections
        .iter()
        .filter(|(holds, ..)| !holds)
        .map(|(_, what, needs)| Finding::warn(format_args!("not enforced: {what}; it needs {needs}")));
    let key = Finding::ok(if found.passphrase {
        "a passphrase wraps the key"
    } else {
        "the key has no passphrase (`memward key passphrase` sets one)"
    });
    let port = match found.port {
        None => Finding::ok("no port is open"),
        Some(port) if found.tls => Finding::ok(format_args!("127.0.0.1:{port} is open, with TLS")),
        Some(port) => Finding::warn(format_args!(
            "127.0.0.1:{port} is open without TLS, so whoever takes it while the daemon is down sees scripts' tokens: set listen.tls"
        )),
    };
    [Finding::ok(format_args!("in force: {}", held.join(", ")))].into_iter().chain(missing).chain([key, port]).collect()
}
