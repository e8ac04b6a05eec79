//! Twenty sessions work through one fault after another, and no acknowledged event is lost or doubled.
//!
//! The test below is the short form. `cargo bench --bench faults` is the full one.

mod crowd;
mod interrupted;
mod ledger;
mod trouble;

use std::time::Instant;

use fastrand::Rng;

use crate::harness::{Sandbox, eventually};
use crowd::Crowd;
use trouble::{FAULTS, Stage};

#[derive(Clone, Copy)]
pub struct Plan {
    /// Decides the order of the faults, the delay before each kill, and what the sessions do.
    pub seed: u64,
    /// How many times the faults that repeat strike in all. The others add a few of their own.
    pub faults: usize,
    /// How many hooks run in each state that a fault goes through.
    pub events_per_step: usize,
}

/// Returns how many faults struck.
pub fn run(plan: Plan) -> usize {
    println!("seed {}", plan.seed);
    let own_machine = Sandbox::on_own_machine();
    let may_mount = own_machine.is_some();
    let sandbox = own_machine.unwrap_or_default();
    let disks = may_mount.then(|| [sandbox.volume(""), sandbox.volume("data")]);
    sandbox.start_daemon();

    let (mut random, mut faults, crowd) = (Rng::with_seed(plan.seed), FAULTS, Crowd::new(&sandbox));
    random.shuffle(&mut faults);
    println!("{:<24}{:>8}{:>14}{:>8}{:>8}{:>9}", "fault", "sent", "acknowledged", "stored", "faults", "seconds");
    let mut total = 0;
    for (name, fault) in faults {
        let started = Instant::now();
        print!("{name:<24}");
        let mut stage =
            Stage { sandbox: &sandbox, crowd: &crowd, disks: &disks, plan, random: random.fork(), struck: 0 };
        match fault(&mut stage) {
            Err(lacking) => println!("skipped: it needs {lacking}"),
            Ok(()) => {
                let [sent, acknowledged, stored] = crowd.ledger().audit(&sandbox, name);
                let seconds = started.elapsed().as_secs();
                let struck = stage.struck;
                total += struck;
                println!("{sent:>8}{acknowledged:>14}{stored:>8}{struck:>8}{seconds:>9}");
            }
        }
    }
    crowd.ledger().audit_records(&sandbox);
    sandbox.assert_intact();
    eventually("no process is left", || sandbox.processes().next().is_none());
    println!(
        "after {total} faults every acknowledged event is stored once, the database is intact, and no process is left"
    );
    total
}

#[test]
fn twenty_sessions_lose_nothing_through_every_fault() {
    run(Plan { seed: 1, faults: 20, events_per_step: 20 });
}
