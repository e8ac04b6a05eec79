//! `memward doctor`: checks each link from the agent to the database and back.

mod agents;
mod daemon;
mod installation;
mod instructions;
mod protections;
mod settings;

use anyhow::{Result, ensure};
use memward_config::Home;
use memward_protocol::status::Status;
use memward_protocol::{named_enum, text};
use serde_json::json;

use crate::api;
use crate::options::Options;

type Check = fn(&Patient) -> Vec<Finding>;

/// In the order in which one fault causes the next. A check that depends on a broken link finds nothing.
const CHECKS: &[(&str, Check)] = &[
    ("programs", installation::programs),
    ("home", installation::home),
    ("policy", protections::policy),
    ("settings", settings::check),
    ("daemon", daemon::answers),
    ("service", protections::service),
    ("tokens", daemon::tokens),
    ("sandbox", protections::check),
    ("spool", daemon::spool),
    ("capture", daemon::capture),
    ("agents", agents::check),
    ("instructions", instructions::check),
    ("observed", daemon::observed),
];

/// What the checks share.
struct Patient {
    home: Home,
    /// The daemon's answer to the hooks' token.
    status: api::Result<Status>,
}

named_enum! {
    Level, "level" { Ok = "ok", Warn = "warn", Fail = "fail" }
}

/// A warning's or a failure's message holds the remedy.
struct Finding {
    level: Level,
    message: String,
}

impl Level {
    fn because(self, message: impl std::fmt::Display) -> Finding {
        Finding { level: self, message: text::one_line(&format!("{message:#}")) }
    }
}

/// `faults`, or if there are none, one finding that says what is well.
fn or_well(faults: impl IntoIterator<Item = Finding>, well: impl std::fmt::Display) -> Vec<Finding> {
    let faults = Vec::from_iter(faults);
    if faults.is_empty() { vec![Level::Ok.because(well)] } else { faults }
}

pub fn run(options: &Options) -> Result<()> {
    let mut protections = None;
    let findings = match Home::locate() {
        Ok(home) => {
            let patient = Patient { status: daemon::status(&home), home };
            protections = patient.status.as_ref().ok().map(|status| status.protections.clone());
            CHECKS.iter().flat_map(|(name, check)| check(&patient).into_iter().map(|found| (*name, found))).collect()
        }
        Err(fault) => vec![("home", Level::Fail.because(fault))],
    };
    let failures = findings.iter().filter(|(_, found)| found.level == Level::Fail).count();
    let checks =
        findings.iter().map(|(name, found)| json!({"name": name, "status": found.level, "message": found.message}));
    let lines = findings.iter().map(|(name, found)| format!("{:<6}{name:<14}{}", found.level, found.message));
    let (version, checks) = (memward_protocol::version::current(), Vec::from_iter(checks));
    options.report(
        &json!({"ok": failures == 0, "version": version, "protections": protections, "checks": checks}),
        Vec::from_iter(lines).join("\n"),
    )?;
    ensure!(failures == 0, "{} failed: start with the first", text::counted(failures, "check"));
    Ok(())
}
