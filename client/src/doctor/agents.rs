//! Whether each installed agent's settings lead to this memward.

use anyhow::{Result, bail, ensure};

use super::{Finding, Level, Patient};
use crate::{hook::Agent, setup::Invocation};

pub fn check(_: &Patient) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &id in Agent::ALL.iter().filter(|agent| agent.integration().is_installed()) {
        let (agent, name) = (id.integration(), id.integration().name());
        match registration(id) {
            Ok(found) => findings
                .extend([found].into_iter().chain(agent.left_to_the_user(false).map(|step| Level::Warn.because(step)))),
            Err(fault) => findings.push(Level::Fail.because(fault.context(name))),
        }
        let obstacles = agent.obstacles().into_iter();
        findings
            .extend(obstacles.map(|setting| Level::Fail.because(format!("{name} runs no hook: switch off {setting}"))));
    }
    findings.extend(crate::transfer::claude_mem::still_capturing().map(|warning| Level::Warn.because(warning)));
    if findings.is_empty() {
        findings.push(Level::Warn.because("no agent was found: install one, then run `memward setup`"));
    }
    findings
}

fn registration(id: Agent) -> Result<Finding> {
    let agent = id.integration();
    let (name, found, current) = (agent.name(), agent.registration()?, Invocation::current()?);
    let Some(registered) = found.hooks else {
        // Somebody may well want memory in one of their agents and not in another.
        let elsewhere =
            Agent::ALL.iter().any(|other| other.integration().registration().is_ok_and(|found| found.hooks.is_some()));
        if elsewhere && !found.plugin {
            return Ok(Level::Warn
                .because(format_args!("{name}: memward is not registered: run `memward setup --agent {id}`")));
        }
        ensure!(found.plugin, "memward is not registered: run `memward setup`");
        return Ok(Level::Ok.because(format_args!("{name}: the plugin is enabled")));
    };
    let program = &registered.program;
    ensure!(registered.program_exists(), "its hooks run {program}, which is gone: run `memward setup`");
    for file in agent.edits(Some(&registered)) {
        let file = file?;
        if !file.changes().is_empty() {
            bail!("{} lacks {}: run `memward setup`", file.path().display(), file.changes().join(", and "));
        }
    }
    let command = registered.hook_command(id);
    Ok(if registered == current {
        Level::Ok.because(format_args!("{name}: hooks, MCP server and permissions are registered"))
    } else {
        Level::Warn
            .because(format_args!("{name} uses another program or home (`{command}`): run `memward setup` to switch"))
    })
}
