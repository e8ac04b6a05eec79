//! One person's service. `tests/systemd/` runs the units under a real systemd.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener};

use crate::harness::{PATIENCE, Sandbox, assert_has, assert_lacks};

/// A home whose socket the test holds, as systemd would.
fn with_service() -> (Sandbox, UnixListener) {
    let sandbox = Sandbox::running();
    sandbox.stop_daemon();
    sandbox.write("~/.memward/service", "user");
    let socket = UnixListener::bind(sandbox.state("run/daemon.sock")).unwrap();
    (sandbox, socket)
}

#[test]
fn an_activated_daemon_says_when_it_is_ready_and_leaves_the_socket_to_its_manager() {
    let (sandbox, socket) = with_service();
    let (notices, mut notice) = (UnixDatagram::bind(sandbox.root.join("notify")).unwrap(), [0; 64]);
    notices.set_read_timeout(Some(PATIENCE)).unwrap();
    sandbox.activate(&socket, |daemon| daemon.env("NOTIFY_SOCKET", sandbox.root.join("notify")));
    notices.recv(&mut notice).unwrap();
    assert!(notice.starts_with(b"READY=1"));
    sandbox.session("s").turn("Fix the okapi export", "a.py", "Fixed the okapi export.");
    assert_eq!(sandbox.status()["protections"]["service"], "user");

    // The socket's peer is this process, which must not be what gets stopped.
    sandbox.stop_daemon();
    sandbox.activate(&socket, |daemon| daemon);
    assert_has(sandbox.session("t").start().context, "okapi");
}

#[test]
fn an_activated_daemon_that_cannot_start_tells_its_caller_why() {
    let (sandbox, socket) = with_service();
    sandbox.write("~/.memward/config.toml", "context.observations = 0");
    let caller = sandbox.memward(&["status"]);
    let caller = std::thread::spawn(move || caller.fails());
    nix::poll::poll(
        &mut [nix::poll::PollFd::new(std::os::fd::AsFd::as_fd(&socket), nix::poll::PollFlags::POLLIN)],
        60_000u16,
    )
    .unwrap();
    sandbox.activate(&socket, |daemon| daemon);
    assert_has(caller.join().unwrap(), "context.observations must be");
}

#[test]
fn with_a_service_installed_the_client_starts_no_daemon() {
    let (sandbox, socket) = with_service();
    drop(socket);
    assert_has(sandbox.session("s").start().message, "memward service install");
    assert_eq!(sandbox.daemons(), []);
}

#[test]
fn an_install_that_does_not_work_is_undone() {
    let sandbox = Sandbox::running();
    assert_has(sandbox.memward(&["service", "install"]).fails(), "nothing was changed");
    // This one says yes to everything and starts nothing.
    let systemctl = sandbox.bin.join("systemctl");
    fs::write(&systemctl, "#!/bin/sh\ncat ~/.config/systemd/user/* >>~/seen; true").unwrap();
    fs::set_permissions(systemctl, Permissions::from_mode(0o755)).unwrap();
    assert_has(
        sandbox.memward(&["service", "install"]).env("MEMWARD_HOME", sandbox.path("~/100% mine")).fails(),
        "removed again",
    );
    assert_has(sandbox.read("~/seen"), "100%% mine/run/daemon.sock");
    assert!(
        !sandbox.path("~/.config/systemd/user/memward.socket").exists()
            && !sandbox.path("~/100% mine/service").exists()
    );
}

#[test]
fn a_credential_wraps_the_key_and_opens_it_unattended() {
    let (sandbox, socket) = with_service();
    let start = |passphrase: &str| {
        sandbox.stop_daemon();
        sandbox.write("~/credentials/passphrase", passphrase);
        sandbox.activate(&socket, |daemon| daemon.env("CREDENTIALS_DIRECTORY", sandbox.path("~/credentials")));
        sandbox.status()["locked"].clone()
    };
    assert_eq!(start("from the machine's TPM\n"), false);
    assert_has(sandbox.read("~/.memward/keys/database.json"), "argon2id");
    sandbox.memward(&["key", "rotate"]).text();
    assert_eq!(start("another credential"), true);
    assert_eq!(start("from the machine's TPM"), false);
}

#[test]
fn a_credential_does_not_wrap_a_key_file_from_a_later_release() {
    const KEY_FILE: &str = "~/.memward/keys/database.json";
    let (sandbox, socket) = with_service();
    sandbox.activate(&socket, |daemon| daemon);
    sandbox.status();
    sandbox.stop_daemon();
    let later = sandbox.read(KEY_FILE).replace(r#""version":1"#, r#""version":2"#);
    sandbox.write(KEY_FILE, &later);

    sandbox.write("~/credentials/passphrase", "from the machine's TPM");
    sandbox.activate(&socket, |daemon| daemon.env("CREDENTIALS_DIRECTORY", sandbox.path("~/credentials")));
    assert_has(sandbox.memward(&["search", "zebra"]).fails(), "install that release");
    assert_eq!(sandbox.read(KEY_FILE), later);
}

#[test]
fn the_log_is_bounded_and_holds_no_content() {
    let sandbox = Sandbox::running();
    sandbox.write("~/.memward/run/daemon.log", "x".repeat(200_000));
    sandbox.session("s").turn("Fix the okapi export", "a.py", "Fixed the okapi export.");
    sandbox.search("okapi");
    sandbox.stop_daemon();
    let log = sandbox.read("~/.memward/run/daemon.log");
    assert!(log.len() < 1_000 && log.ends_with("stopped\n"), "{log}");
    assert_lacks(log + &sandbox.read("~/.memward/run/daemon.old.log"), "okapi");
}
