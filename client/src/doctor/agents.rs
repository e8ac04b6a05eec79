//! Whether each installed agent's settings lead to this memward.

use anyhow::{Result, bail, ensure};
use memward_agents::setup::{Entries, Invocation};
use memward_agents::{AGENTS, Agent};
use memward_protocol::text::counted;

use super::{Finding, Subject};
use crate::hook::unreadable;
use crate::setup;
use crate::transfer::claude_mem;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let current = match Invocation::current() {
        Ok(current) => current,
        Err(fault) => return vec![Finding::fail(fault)],
    };
    let mut findings = Vec::new();
    for &agent in AGENTS.iter().filter(|agent| agent.is_installed()) {
        let name = agent.name();
        match registration(agent, &current) {
            Ok(finding) => {
                findings.push(finding);
                if !agent.manual_step_is_taken() {
                    findings.extend(agent.manual_step().map(Finding::warn));
                }
            }
            Err(fault) => findings.push(Finding::fail(fault.context(name))),
        }
        for obstacle in agent.obstacles(&current) {
            findings.push(Finding::fail(format!("{name} {obstacle}")));
        }
    }
    for (name, count) in unreadable::recent(&subject.home) {
        findings.push(Finding::warn(format!(
            "{name}: {} could not be read in the last {} days, and went unrecorded: upgrade memward, then run \
             `memward setup`, which starts the count again",
            counted(count, "hook payload"),
            unreadable::DAYS
        )));
    }
    findings.extend(claude_mem::still_capturing().map(Finding::warn));
    if findings.is_empty() {
        findings.push(Finding::warn("no agent was found: install one, then run `memward setup`"));
    }
    findings
}

fn registration(agent: &dyn Agent, current: &Invocation) -> Result<Finding> {
    let name = agent.name();
    let found = agent.registration()?;
    if found.by_administrator {
        return Ok(Finding::ok(format!("{name}: an administrator has registered its hooks")));
    }
    let Some(registered) = found.hooks else {
        if found.plugin {
            return Ok(Finding::ok(format!("{name}: the plugin is enabled")));
        }
        // Somebody may well want memory in one of their agents and not in another.
        ensure!(any_agent_has_hooks(), "memward is not registered: run `memward setup`");
        let id = agent.id();
        return Ok(Finding::warn(format!("{name}: memward is not registered: run `memward setup --agent {id}`")));
    };
    ensure!(registered.program_exists(), "its hooks run {}, which is gone: run `memward setup`", registered.program);
    let without_permissions = Entries { invocation: Some(&registered), read_only_tools: Vec::new() };
    if let Some(lack) = first_lack(agent, &without_permissions)? {
        bail!("{lack}");
    }
    // Without its permissions memory still works, and the agent only asks more often.
    if let Some(lack) = first_lack(agent, &setup::entries(Some(&registered)))? {
        return Ok(Finding::warn(format!("{name}: {lack}")));
    }
    if registered.is_same_as(current) {
        return Ok(Finding::ok(format!("{name}: its hooks and the MCP server are registered")));
    }
    let command = registered.hook_command(agent.id());
    Ok(Finding::warn(format!("{name} uses another program or home (`{command}`): run `memward setup` to switch")))
}

fn first_lack(agent: &dyn Agent, entries: &Entries) -> Result<Option<String>> {
    for file in agent.edits(entries) {
        let file = file?;
        if !file.changes().is_empty() {
            return Ok(Some(format!(
                "{} needs {}: run `memward setup`",
                file.path().display(),
                file.changes().join(", and ")
            )));
        }
    }
    Ok(None)
}

fn any_agent_has_hooks() -> bool {
    let mut registrations = AGENTS.iter().flat_map(|agent| agent.registration());
    registrations.any(|found| found.hooks.is_some() || found.plugin || found.by_administrator)
}
