//! One home that two hosts mount.
#![cfg(target_os = "linux")]

use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::Signal;

use crate::harness::{Sandbox, assert_has};

/// A sandbox whose thread, and whatever that starts, has a host name of its own.
fn on_host(name: &str) -> Option<Sandbox> {
    let sandbox = Sandbox::on_own_machine()?;
    unshare(CloneFlags::CLONE_NEWUTS).unwrap();
    move_to(name);
    Some(sandbox)
}

fn move_to(host: &str) {
    nix::unistd::sethostname(host).unwrap();
}

/// The home's files, through FUSE. As on a network, each mount has locks and sockets of its own.
struct Mount<'a>(&'a Sandbox, &'static str);

impl<'a> Mount<'a> {
    fn at(sandbox: &'a Sandbox, folder: &'static str) -> Option<Self> {
        let mount =
            sandbox.run("sh").args(["-c", r#"mkdir -p -m 700 ~/server ~/"$0" && bindfs ~/server ~/"$0""#, folder]);
        if mount.outcome().code != Some(0) {
            eprintln!("skipped: it needs bindfs and FUSE");
            return None;
        }
        Some(Self(sandbox, folder))
    }

    fn memward(&self, arguments: &[&str]) -> crate::harness::Run {
        move_to(self.1);
        self.0.memward(arguments).env("MEMWARD_HOME", self.0.home.join(self.1))
    }
}

impl Drop for Mount<'_> {
    fn drop(&mut self) {
        self.0.run("umount").arg("--lazy").arg(self.0.home.join(self.1)).outcome();
    }
}

#[test]
fn the_second_host_opens_nothing_is_told_what_to_do_and_loses_no_event() {
    let Some(sandbox) = on_host("alpha") else { return };
    let (Some(alpha), Some(beta)) = (Mount::at(&sandbox, "alpha"), Mount::at(&sandbox, "beta")) else { return };
    alpha.memward(&["remember", "Deploys need the VPN"]).text();

    for arguments in [&["status"][..], &["daemon", "start"], &["daemon", "stop"]] {
        assert_has(beta.memward(arguments).fails(), "is open on the host alpha");
    }
    assert_has(sandbox.run("memwardd").env("MEMWARD_HOME", sandbox.home.join("beta")).fails(), "host alpha");
    let start = sandbox.session("s").payload("SessionStart", serde_json::json!({"source": "startup"}));
    assert_has(beta.memward(&["hook", "claude-code"]).stdin(start.to_string()).text(), "`memward daemon stop` there");
    assert_eq!(sandbox.daemons().len(), 1);

    alpha.memward(&["daemon", "stop"]).text();
    crate::harness::eventually("the other mount sees the change", || {
        beta.memward(&["flush"]).outcome().code == Some(0)
    });
    assert_has(beta.memward(&["search", "deploys"]).text(), "VPN");
    assert_eq!(beta.memward(&["status", "--json"]).json()["events"]["captured"], 1);
}

#[test]
fn on_a_local_disk_a_new_host_name_locks_nobody_out() {
    let Some(sandbox) = on_host("office") else { return };
    sandbox.start_daemon();
    move_to("home");
    sandbox.stop_daemon();

    sandbox.start_daemon();
    sandbox.signal_daemon(Signal::SIGKILL);
    move_to("cafe");
    assert_has(sandbox.memward(&["remember", "Deploys need the VPN"]).text(), "Saved");
}
