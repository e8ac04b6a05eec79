//! The faults. Each shows that it took hold, and then ends.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::{Plan, crowd::Crowd, interrupted};
use crate::harness::provider::{chat, finding};
use crate::harness::{Clock, Reply, Sandbox, Volume, assert_has, eventually};

/// Fails with what this machine lacks for it.
type Fault = fn(&mut Stage) -> Result<(), &'static str>;

pub const FAULTS: [(&str, Fault); 11] = [
    ("kills", kills),
    ("vanishing files", vanishing_files),
    ("replaced files", replaced_files),
    ("kills during restore", interrupted::restore),
    ("kills during migration", interrupted::migration),
    ("full data disk", full_data_disk),
    ("full home disk", full_home_disk),
    ("read-only data folder", read_only_folder),
    ("jumping clock", jumping_clock),
    ("upgrade", upgrade),
    ("hanging provider", hanging_provider),
];

pub struct Stage<'a> {
    pub sandbox: &'a Sandbox,
    pub crowd: &'a Crowd<'a>,
    /// Under `~/.memward`, and under its `data`.
    pub disks: &'a Option<[Volume<'a>; 2]>,
    pub plan: Plan,
    pub random: Rng,
    /// How many kills, deletions and replacements there have been.
    pub struck: usize,
}

impl<'a> Stage<'a> {
    fn disks(&self) -> Result<&'a [Volume<'a>; 2], &'static str> {
        self.disks.as_ref().ok_or("root, for private mounts")
    }

    /// The sessions work before the fault, through it and after it.
    fn with_sessions(&mut self, fault: impl FnOnce(&mut Self)) {
        self.crowd.during(self.random.fork(), || {
            self.work();
            fault(self);
            self.work();
        });
    }

    fn work(&self) {
        self.crowd.wait_for(self.plan.events_per_step);
    }

    /// Only the hooks bring a daemon back. A third of the kills aim at one that is still starting.
    fn kill(&mut self) {
        let (serving, delay) = match self.random.u8(..3) {
            0 => (false, self.random.u64(..30)),
            _ => (true, self.random.u64(..500)),
        };
        eventually("there is a daemon to kill", || {
            let daemon = self.sandbox.daemons().pop().filter(|_| !serving || self.sandbox.is_listening());
            daemon.is_some_and(|daemon| {
                std::thread::sleep(Duration::from_millis(delay));
                let killed = kill(daemon, Signal::SIGKILL).is_ok();
                eventually("the daemon is gone", || !self.sandbox.daemons().contains(&daemon));
                killed
            })
        });
        self.struck += 1;
    }

    /// This many of each hundred of the plan's faults.
    pub fn share(&self, percent: usize) -> usize {
        (self.plan.faults * percent).div_ceil(100)
    }

    /// Harms the files of a daemon that is serving, and waits until it has given way.
    fn displace(&mut self, harm: impl FnOnce(&Sandbox, Pid)) {
        let mut daemon = None;
        eventually("one daemon serves", || {
            let status = self.sandbox.memward(&["status", "--json"]).outcome().stdout;
            let pid = serde_json::from_str::<Value>(&status).ok().and_then(|status| status["pid"].as_i64());
            daemon = pid.map(|pid| Pid::from_raw(pid as i32));
            daemon.is_some()
        });
        let daemon = daemon.unwrap();
        std::thread::sleep(Duration::from_millis(self.random.u64(..200)));
        harm(self.sandbox, daemon);
        eventually("the daemon has given way", || !self.sandbox.daemons().contains(&daemon));
        self.struck += 1;
    }

    /// The WAL is written over in place, so a full disk takes a while to show.
    fn write_until_refused(&self) -> String {
        self.sandbox.start_daemon();
        (0..1_000).find_map(|_| self.crowd.post_large_event()).expect("the daemon runs out of space")
    }
}

fn kills(stage: &mut Stage) -> Result<(), &'static str> {
    stage.with_sessions(|stage| (0..stage.share(60)).for_each(|_| stage.kill()));
    Ok(())
}

/// Nothing that goes here is the only copy of an event, except the WAL, which the daemon still has open.
fn vanishing_files(stage: &mut Stage) -> Result<(), &'static str> {
    stage.with_sessions(|stage| {
        for round in 0..stage.share(15) {
            stage.displace(|sandbox, _| {
                match ["data/memward.db-wal", "run/daemon.sock", "run/daemon.lock", "run"][round % 4] {
                    "run" => {
                        let aside = sandbox.state(&format!("run.{round}"));
                        fs::rename(sandbox.state("run"), &aside).unwrap();
                        // A hook may be writing its bookmark there just now.
                        eventually("the folder is gone", || fs::remove_dir_all(&aside).is_ok());
                    }
                    file => fs::remove_file(sandbox.state(file)).unwrap(),
                }
            });
        }
    });
    Ok(())
}

/// The files are replaced by their copies, as a sync tool would do it. The daemon is suspended meanwhile, since nothing
/// could save what it acknowledged between the copying and the replacing.
fn replaced_files(stage: &mut Stage) -> Result<(), &'static str> {
    stage.with_sessions(|stage| {
        for _ in 0..stage.share(10) {
            stage.displace(|sandbox, daemon| {
                kill(daemon, Signal::SIGSTOP).unwrap();
                std::thread::sleep(Duration::from_millis(50));
                for name in ["data/memward.db", "data/memward.db-wal"] {
                    fs::copy(sandbox.state(name), sandbox.state("data/copy")).unwrap();
                    fs::rename(sandbox.state("data/copy"), sandbox.state(name)).unwrap();
                }
                kill(daemon, Signal::SIGCONT).unwrap();
            });
        }
    });
    Ok(())
}

/// The spool has room, so nothing may be lost.
fn full_data_disk(stage: &mut Stage) -> Result<(), &'static str> {
    let [_, data] = stage.disks()?;
    stage.with_sessions(|stage| {
        data.while_full(|| {
            assert_has(stage.write_until_refused(), "is full");
            stage.work();
            stage.kill();
            stage.work();
        });
    });
    Ok(())
}

fn full_home_disk(stage: &mut Stage) -> Result<(), &'static str> {
    let [home, data] = stage.disks()?;
    stage.with_sessions(|stage| {
        stage.crowd.between_hooks(|conditions| conditions.may_lose = true);
        home.while_full(|| {
            data.while_full(|| {
                assert_has(stage.write_until_refused(), "is full");
                stage.work();
                stage.kill();
                stage.work();
            });
        });
        stage.crowd.between_hooks(|conditions| conditions.may_lose = false);
    });
    Ok(())
}

fn read_only_folder(stage: &mut Stage) -> Result<(), &'static str> {
    let [_, data] = stage.disks()?;
    stage.with_sessions(|stage| {
        data.while_read_only(|| {
            stage.kill();
            stage.work();
            assert_has(stage.sandbox.memward(&["flush"]).fails(), "writable");
        });
    });
    Ok(())
}

fn jumping_clock(stage: &mut Stage) -> Result<(), &'static str> {
    const YEAR: i64 = 365 * 24;
    let (sandbox, clock) = (stage.sandbox, Clock::of(stage.sandbox).ok_or("libfaketime")?);
    clock.start_daemon(sandbox);
    stage.crowd.between_hooks(|conditions| conditions.env = clock.env());
    let mut jumps = [10 * YEAR, 1, 25, -1, 0];
    stage.random.shuffle(&mut jumps);
    stage.with_sessions(|stage| {
        for hours in jumps.into_iter().chain([-YEAR]) {
            clock.set(hours);
            let note = sandbox.memward(&["remember", &format!("The clock is {hours} hours off"), "--json"]).json();
            let record = sandbox.admin(&format!("GET /v1/records/{}", note["id"])).send().json();
            let daemons_time: Timestamp = record["created_at"].as_str().unwrap().parse().unwrap();
            assert!((daemons_time.duration_since(Timestamp::now()).as_mins() - 60 * hours).abs() < 10, "{record}");
            stage.work();
        }
    });
    stage.crowd.between_hooks(|conditions| conditions.env.clear());
    Ok(())
}

fn upgrade(stage: &mut Stage) -> Result<(), &'static str> {
    let sandbox = stage.sandbox;
    let running_release = || sandbox.admin("GET /v1/status").send().json()["version"].clone();
    sandbox.stop_daemon();
    let older = sandbox.older_release();
    for name in crate::harness::PROGRAMS {
        fs::rename(older.with_file_name(name), sandbox.bin.join(name)).unwrap();
    }
    let old_daemon = sandbox.start_daemon();
    assert_ne!(running_release(), env!("CARGO_PKG_VERSION"));
    stage.with_sessions(|stage| {
        stage.crowd.between_hooks(|_| sandbox.install());
        eventually("the hooks replace the daemon", || {
            !sandbox.daemons().contains(&old_daemon) && sandbox.is_listening()
        });
    });
    assert_eq!(running_release(), env!("CARGO_PKG_VERSION"));
    Ok(())
}

fn hanging_provider(stage: &mut Stage) -> Result<(), &'static str> {
    let (sandbox, hangs) = (stage.sandbox, Arc::new(AtomicBool::new(true)));
    let still_hangs = Arc::clone(&hangs);
    let provider =
        sandbox.provider(
            move |n| if still_hangs.load(SeqCst) { Reply::Hang } else { chat(&finding(&format!("Finding {n}"))) },
        );
    let asked_after = |calls| eventually("the provider is asked", || provider.received().len() > calls);
    stage.with_sessions(|stage| {
        asked_after(0);
        let observations = || sandbox.status()["observations"].as_u64();
        let before = observations();
        stage.work();
        eventually("records are made without the provider", || observations() > before);
        hangs.store(false, SeqCst);
        // The call that hangs would otherwise have to wait out its timeout.
        stage.kill();
    });
    sandbox.flush();
    assert_eq!(sandbox.status()["compression"]["waiting"], 0);
    assert!(!sandbox.search("finding").is_empty());
    sandbox.memward(&["config", "set", "compression.provider", "offline"]).text();
    Ok(())
}
