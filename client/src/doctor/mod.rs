//! `memward doctor`: checks each link from the agent to the database and back.

mod agents;
mod daemon;
mod installation;
mod instructions;
mod protections;
mod settings;
mod sync;

use std::fmt::Display;

use anyhow::{Result, ensure};
use memward_config::Home;
use memward_protocol::status::Status;
use memward_protocol::{named_enum, text};
use serde_json::json;

use crate::connection::{self, transport::Transport};
use crate::options::Options;

type Check = fn(&Subject) -> Vec<Finding>;

/// The checks run in the order in which one fault causes the next. One that depends on a broken link finds nothing.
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
    ("sync", sync::check),
    ("agents", agents::check),
    ("instructions", instructions::check),
    ("observed", daemon::observed),
];

/// What the checks examine.
struct Subject {
    home: Home,
    /// Where the daemon runs, if that is not here.
    elsewhere: Option<String>,
    /// The daemon's answer to the hooks' token.
    status: connection::Result<Status>,
}

named_enum! {
    Level, "level" { Ok = "ok", Warn = "warn", Fail = "fail" }
}

/// A warning's or a failure's message holds the remedy.
struct Finding {
    level: Level,
    message: String,
}

impl Finding {
    fn new(level: Level, message: impl Display) -> Self {
        Self { level, message: text::one_line(&format!("{message:#}")) }
    }

    fn ok(message: impl Display) -> Self {
        Self::new(Level::Ok, message)
    }

    fn warn(message: impl Display) -> Self {
        Self::new(Level::Warn, message)
    }

    fn fail(message: impl Display) -> Self {
        Self::new(Level::Fail, message)
    }
}

/// Returns `faults`, or if there are none, one finding that says what is in order.
fn or_ok(faults: impl IntoIterator<Item = Finding>, in_order: impl Display) -> Vec<Finding> {
    let faults = Vec::from_iter(faults);
    if faults.is_empty() { vec![Finding::ok(in_order)] } else { faults }
}

pub fn run(options: &Options) -> Result<()> {
    let mut findings = Vec::new();
    let mut protections = None;
    match Home::locate() {
        Ok(home) => {
            let elsewhere = Transport::of(&home).elsewhere();
            let subject = Subject { status: daemon::status(&home), elsewhere, home };
            for &(name, check) in CHECKS {
                findings.extend(check(&subject).into_iter().map(|finding| (name, finding)));
            }
            protections = subject.status.ok().map(|status| status.protections);
        }
        Err(fault) => findings.push(("home", Finding::fail(fault))),
    }
    let mut checks = Vec::new();
    let mut lines = Vec::new();
    for (name, Finding { level, message }) in &findings {
        checks.push(json!({"name": name, "status": level, "message": message}));
        lines.push(format!("{level:<6}{name:<14}{message}"));
    }
    let failures = findings.iter().filter(|(_, finding)| finding.level == Level::Fail).count();
    let version = memward_protocol::version::current();
    let report = json!({"ok": failures == 0, "version": version, "protections": protections, "checks": checks});
    options.report(&report, lines.join("\n"))?;
    ensure!(failures == 0, "{} failed: start with the first", text::counted(failures, "check"));
    Ok(())
}
