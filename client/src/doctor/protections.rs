//! The protections that the daemon found to be in force when it tried them.

use super::{Finding, Level, Patient};
use crate::transport;
use memward_config::Policy;
use memward_protocol::status::Service;

pub fn service(patient: &Patient) -> Vec<Finding> {
    let Ok(status) = &patient.status else { return Vec::new() };
    vec![match status.protections.service {
        Service::System => {
            Level::Ok.because("the system service runs the daemon, so your own programs cannot reach its key")
        }
        _ if transport::system_socket(nix::unistd::geteuid().as_raw()).is_some() => {
            Level::Warn.because("a system service is there for you, but this home does not use it: unset MEMWARD_HOME")
        }
        Service::User => Level::Ok.because("your own service starts the daemon"),
        Service::None => Level::Ok.because("none: the daemon starts on demand"),
    }]
}

pub fn policy(patient: &Patient) -> Vec<Finding> {
    vec![match (Policy::load(), &patient.status) {
        (Err(fault), _) => Level::Fail.because(fault),
        (Ok(policy), _) if !policy.present => Level::Ok.because("there is none"),
        (Ok(_), Ok(status)) if status.protections.policy => {
            Level::Ok.because(format_args!("the daemon applies {}", Policy::PATH))
        }
        (Ok(_), _) => {
            Level::Fail.because(format_args!("no daemon was seen to apply {}: mend the other failures", Policy::PATH))
        }
    }]
}

pub fn check(patient: &Patient) -> Vec<Finding> {
    let Ok(status) = &patient.status else { return Vec::new() };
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
        .map(|(_, what, needs)| Level::Warn.because(format_args!("not enforced: {what}; it needs {needs}")));
    let key = Level::Ok.because(if found.passphrase {
        "a passphrase wraps the key"
    } else {
        "the key has no passphrase (`memward key passphrase` sets one)"
    });
    let port = match found.port {
        None => Level::Ok.because("no port is open"),
        Some(port) if found.tls => Level::Ok.because(format_args!("127.0.0.1:{port} is open, with TLS")),
        Some(port) => Level::Warn.because(format_args!("127.0.0.1:{port} is open without TLS, so whoever takes it while the daemon is down sees scripts' tokens: set listen.tls")),
    };
    [Level::Ok.because(format_args!("in force: {}", held.join(", ")))]
        .into_iter()
        .chain(missing)
        .chain([key, port])
        .collect()
}
