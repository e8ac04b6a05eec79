//! Two accounts on one machine. Only root can act as a second account, so for anyone else these are skipped.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::harness::{HookOutput, OTHER_USER as OTHER, Run, Sandbox, assert_has};

fn can_switch_user() -> bool {
    let root = nix::unistd::geteuid().is_root();
    if !root {
        eprintln!("skipped: acting as a second user needs root");
    }
    root
}

/// Runs as the other account, in a home of its own.
fn as_other(sandbox: &Sandbox, run: Run) -> Run {
    sandbox.as_user(OTHER, run)
}

#[test]
fn another_user_is_refused_even_with_the_token() {
    if !can_switch_user() {
        return;
    }
    let sandbox = Sandbox::running();
    sandbox.memward(&["remember", "The okapi feed is daily"]).text();
    // With the modes out of the way, only the check of the peer's uid is left.
    for path in ["", "run", "run/daemon.sock"] {
        fs::set_permissions(sandbox.state(path), Permissions::from_mode(0o777)).unwrap();
    }
    let search = || {
        let header = format!("Authorization: Bearer {}", sandbox.token("admin"));
        let url = "http://localhost/v1/search?query=feed&project=shop";
        sandbox.run("curl").args(["-sS", "-H", &header, url, "--unix-socket"]).arg(sandbox.state("run/daemon.sock"))
    };

    assert_has(search().text(), "okapi");
    as_other(&sandbox, sandbox.run("test").arg("-w").arg(sandbox.state("run/daemon.sock"))).text();
    assert_eq!(as_other(&sandbox, search()).outcome().stdout, "");
}

#[test]
fn nothing_is_sent_to_a_stranger_who_holds_the_socket_path() {
    if !can_switch_user() {
        return;
    }
    let sandbox = Sandbox::new();
    let memward = |args: &[&str]| as_other(&sandbox, sandbox.memward(args));
    memward(&["daemon", "start"]).text();
    memward(&["daemon", "stop"]).text();
    // The test is the stranger. The socket file is the victim's, so only the peer's uid gives it away.
    let socket = sandbox.root.join(format!("{OTHER}/.memward/run/daemon.sock"));
    let _ = fs::remove_file(&socket);
    let stranger = UnixListener::bind(&socket).unwrap();
    chown(&socket, Some(OTHER), Some(OTHER)).unwrap();

    let agent = sandbox.session("s");
    let fire = |event, fields| {
        HookOutput::of(as_other(&sandbox, agent.hook()).stdin(agent.payload(event, fields).to_string()), event)
    };
    fire("UserPromptSubmit", json!({"prompt": "Fix the okapi export"}));
    assert_eq!(fire("SessionStart", json!({"source": "startup"})).message.lines().count(), 1);
    memward(&["search", "okapi"]).outcome();

    stranger.set_nonblocking(true).unwrap();
    let mut connections = 0;
    while let Ok((mut stream, _)) = stranger.accept() {
        let mut received = String::new();
        stream.read_to_string(&mut received).unwrap();
        assert_eq!(received, "");
        connections += 1;
    }
    assert!(connections > 0, "the client never tried the socket");

    drop(stranger);
    memward(&["flush"]).text();
    assert_has(memward(&["export"]).text(), "okapi");
}

#[test]
fn two_users_in_one_project_each_have_their_own_memory() {
    if !can_switch_user() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "The okapi feed is daily"]).text();
    as_other(&sandbox, sandbox.memward(&["remember", "The gazelle feed is weekly"])).text();

    let mine = sandbox.memward(&["search", "feed"]).text();
    let theirs = as_other(&sandbox, sandbox.memward(&["search", "feed"])).text();
    assert!(mine.contains("okapi") && !mine.contains("gazelle"), "{mine}");
    assert!(theirs.contains("gazelle") && !theirs.contains("okapi"), "{theirs}");
    as_other(&sandbox, sandbox.memward(&["search", "feed"])).env("MEMWARD_HOME", sandbox.state("")).fails();
}
