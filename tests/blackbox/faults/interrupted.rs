//! Kills in the middle of a restore and of a migration. Each has a home of its own, which is checked here.

use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};

use super::trouble::Stage;
use crate::harness::{Sandbox, released};

/// After this many kills the job is left to finish, and the next ones strike at a new home.
const KILLS_PER_HOME: usize = 5;
const BACKUP_RECORDS: usize = 1_200;

fn kill_daemons(sandbox: &Sandbox) -> bool {
    sandbox.daemons().into_iter().filter(|daemon| kill(*daemon, Signal::SIGKILL).is_ok()).count() > 0
}

fn sorted(mut records: Vec<Value>) -> Vec<Value> {
    records.sort_by_cached_key(|record| record["uid"].to_string());
    records
}

/// The daemon or the importing client is killed, and the import is run again until it ends.
pub fn restore(stage: &mut Stage) -> Result<(), &'static str> {
    let source = Sandbox::running();
    source.import(
        (0..BACKUP_RECORDS).map(|n| json!({"title": format!("okapi {n}"), "narrative": "word ".repeat(n % 50)})),
    );
    for turn in 0..3 {
        source.session("s").turn(&format!("Fix export {turn}"), "export.rs", "Fixed the export of the orders.");
    }
    let expected = sorted(source.records());
    let file = source.write("~/backup.jsonl", source.memward(&["export", "--all-projects"]).text());
    source.stop_daemon();
    let import = |sandbox: &Sandbox| sandbox.memward(&["import", "--own"]).arg(&file);
    let began = Instant::now();
    import(&Sandbox::new()).terminal("").text();
    let whole_time = began.elapsed();

    while stage.struck < stage.share(10) {
        let sandbox = Sandbox::new();
        for _ in 0..KILLS_PER_HOME {
            let terminal = nix::pty::openpty(None, None).unwrap();
            let mut command = import(&sandbox).into_command();
            let mut client = command.stdin(terminal.slave).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            sleep(whole_time.mul_f64(stage.random.f64() / 2.0));
            if client.try_wait().unwrap().is_none() && (stage.random.u8(..4) == 0 || !kill_daemons(&sandbox)) {
                client.kill().unwrap();
            }
            stage.struck += usize::from(!client.wait().unwrap().success());
        }
        import(&sandbox).terminal("").text();
        assert!(sorted(sandbox.records()) == expected, "the restore differs from its backup");
        sandbox.assert_intact();
    }
    Ok(())
}

/// The daemon is killed while it upgrades the home of release 0.1.0 or indexes it again.
pub fn migration(stage: &mut Stage) -> Result<(), &'static str> {
    let padded = || {
        let sandbox = Sandbox::released();
        sandbox.pad_released();
        sandbox
    };
    let contents = |sandbox: &Sandbox| {
        let found = sandbox.memward(&["search", "whole cents", "--all-projects", "--json"]).list("results");
        assert!(
            !found.is_empty()
                && sandbox.memward(&["show", &released::id("rule").to_string()]).outcome().code == Some(0)
        );
        sorted(sandbox.records())
    };
    let undisturbed = padded();
    let began = Instant::now();
    undisturbed.status();
    let migration_time = began.elapsed();
    let expected = contents(&undisturbed);
    drop(undisturbed);

    while stage.struck < stage.share(5) {
        let sandbox = padded();
        for _ in 0..KILLS_PER_HOME {
            let mut daemon =
                sandbox.run(sandbox.bin.join("memwardd")).into_command().stderr(Stdio::null()).spawn().unwrap();
            sleep(migration_time.mul_f64(stage.random.f64()) + Duration::from_millis(1));
            daemon.kill().unwrap();
            daemon.wait().unwrap();
            stage.struck += 1;
        }
        assert!(contents(&sandbox) == expected, "the migration differs from an undisturbed one");
        sandbox.assert_intact();
    }
    Ok(())
}
