//! Whether each installed agent's settings lead to this memward.

use anyhow::{Result, bail, ensure};

use super::{Finding, Level, Patient};
use crate::setup::{AGENTS, Agent, Invocation};

pub fn check(_: &Patient) -> Vec<Finding> {
    let mut findings = Vec::new();
    for agent in AGENTS.into_iter().filter(|agent| agent.is_installed()) {
        let name = agent.name();
        findings.push(registration(agent).unwrap_or_else(|fault| Level::Fail.because(fault.context(name))));
        let obstacles = agent.obstacles().into_iter();
        findings
            .extend(obstacles.map(|setting| Level::Fail.because(format!("{name} runs no hook: switch off {setting}"))));
    }
    if findings.is_empty() {
        findings.push(Level::Warn.because("no agent was found: install one, then run `memward setup`"));
    }
    findings
}

fn registration(agent: &dyn Agent) -> Result<Finding> {
    let (name, found, current) = (agent.name(), agent.registration()?, Invocation::current()?);
    let Some(registered) = found.hooks else {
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
    let command = registered.hook_command(agent.id());
    Ok(if registered == current {
        Level::Ok.because(format_args!("{name}: hooks, MCP server and permissions are registered"))
    } else {
        Level::Warn
            .because(format_args!("{name} uses another program or home (`{command}`): run `memward setup` to switch"))
    })
}
