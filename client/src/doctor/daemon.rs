//! The daemon, the way to it, and what it has seen.

use std::time::{Duration, Instant};

use memward_config::{Home, TokenName};
use memward_protocol::{status::Status, text::counted, version};

use super::{Finding, Subject, or_ok};
use crate::clock;
use crate::connection::{self, Api, ApiError, spool, troubles};

/// This is longer than any hook waits, and short enough that a frozen daemon does not make doctor look frozen too.
const TIMEOUT: Duration = Duration::from_secs(10);

pub fn api(home: &Home, token: TokenName) -> Api {
    let mut api = Api::new(home.clone(), token);
    api.until(Instant::now() + TIMEOUT);
    api
}

pub fn status(home: &Home) -> connection::Result<Status> {
    api(home, TokenName::Agent).status()
}

fn is_token_refusal(fault: &ApiError) -> bool {
    matches!(fault, ApiError::Refused(problem) if matches!(problem.status, 401 | 403))
}

pub fn answers(subject: &Subject) -> Vec<Finding> {
    let status = match &subject.status {
        Ok(status) => status,
        Err(fault) if is_token_refusal(fault) => return vec![Finding::ok("answers")],
        Err(fault) => return vec![Finding::fail(fault)],
    };
    let Status { version: running, pid, .. } = status;
    let mut findings = Vec::new();
    if version::is_newer(version::current(), running) {
        let remedy = if subject.elsewhere.is_some() { "upgrade it where it runs" } else { "run `memward daemon stop`" };
        findings.push(Finding::warn(format!("release {running} is older than this program: {remedy}")));
    } else {
        findings.push(Finding::ok(format!("release {running} answers (pid {pid})")));
    }
    findings.extend(status.troubles.iter().map(|trouble| Finding::fail(&trouble.message)));
    findings
}

pub fn tokens(Subject { home, status, elsewhere }: &Subject) -> Vec<Finding> {
    if status.as_ref().is_err_and(|fault| !is_token_refusal(fault)) {
        return Vec::new();
    }
    if elsewhere.is_some() {
        return vec![match status {
            Ok(_) => Finding::ok("the daemon accepts the agent's, which is all that hooks and MCP need"),
            Err(_) => Finding::fail(format_args!(
                "the daemon refuses the token in {}: make another with `memward token create` where it runs",
                home.token(TokenName::Agent).display()
            )),
        }];
    }
    let mut faults = Vec::new();
    for &name in TokenName::ALL {
        match api(home, name).status() {
            Ok(_) => {}
            Err(fault) if is_token_refusal(&fault) => faults.push(Finding::fail(format!(
                "the daemon refuses the token in {}: run `memward daemon stop` to have it issued again",
                home.token(name).display()
            ))),
            Err(fault) => faults.push(Finding::fail(fault)),
        }
    }
    or_ok(faults, "the daemon accepts the agent's and the administrator's")
}

pub fn spool(subject: &Subject) -> Vec<Finding> {
    let remedy = if subject.status.is_ok() { "run `memward flush`" } else { "mend the failures above" };
    // No flush delivers a later version's files. The check of capture names those, with their own remedy.
    let from_later_version = spool::from_later_version(&subject.home).len();
    vec![match spool::waiting(&subject.home).len().saturating_sub(from_later_version) {
        0 if from_later_version > 0 => Finding::ok("no event of this version waits to be delivered"),
        0 => Finding::ok("no event waits to be delivered"),
        count => Finding::warn(format_args!("{} not delivered yet: {remedy}", counted(count, "event"))),
    }]
}

pub fn capture(subject: &Subject) -> Vec<Finding> {
    // Sync has a check of its own.
    let of_sync = troubles::failing_sync(&subject.home);
    let troubles = troubles::local(&subject.home).into_iter().filter(|trouble| Some(trouble) != of_sync.as_ref());
    or_ok(troubles.map(|trouble| Finding::warn(trouble.message)), "not paused, and no loss is noted")
}

pub fn observed(subject: &Subject) -> Vec<Finding> {
    let Some(status) = subject.status.as_ref().ok().filter(|status| !status.locked) else { return Vec::new() };
    let Some(event) = status.last_event_at else {
        return vec![Finding::warn("no event has arrived from an agent yet: start a new session, then look again")];
    };
    let injection = match status.last_injection_at {
        Some(at) => Finding::ok(format_args!("context was last injected {}", clock::moment(at))),
        None => Finding::warn("no context has been injected yet: start a second session in a project you worked in"),
    };
    vec![Finding::ok(format_args!("an event last arrived {}", clock::moment(event))), injection]
}
