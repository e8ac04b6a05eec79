//! Setup's offer of the rules that have an agent ask before it touches memward itself.

use anyhow::Result;
use memward_agents::setup::Wanted;
use memward_agents::{Agent, SettingsFile};
use memward_config::Home;

use crate::terminal::{agrees, say};

#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    Given,
    ToBeAsked,
    /// An earlier run may have asked, so this one only says how to get the rules.
    AskedBefore,
}

/// The agent's settings with the rules, if it has such rules and lacks some.
fn plan(agent: &dyn Agent) -> Result<Option<SettingsFile>> {
    let file = agent.safeguards(&Home::locate()?, Wanted::Present).transpose()?;
    Ok(file.filter(|file| !file.changes().is_empty()))
}

fn describe(agent: &dyn Agent, file: &SettingsFile) -> Result<()> {
    say(format_args!("For {}, memward offers {}.", agent.name(), file.changes().join(", and ")))
}

pub fn show(agents: &[&dyn Agent]) -> Result<()> {
    for &agent in agents {
        if let Some(file) = plan(agent)? {
            describe(agent, &file)?;
        }
    }
    Ok(())
}

pub fn offer(agent: &dyn Agent, consent: Consent) -> Result<()> {
    let Some(file) = plan(agent)? else { return Ok(()) };
    describe(agent, &file)?;
    if consent != Consent::Given && !(consent == Consent::ToBeAsked && agrees("Add them?")?) {
        return say(format_args!("`memward setup --agent {}` asks for them.", agent.id()));
    }
    // They are planned afresh, because a running agent may have rewritten the file while the question stood.
    let Some(file) = plan(agent)? else { return Ok(()) };
    match file.save() {
        Ok(()) => say("They are added."),
        Err(fault) => say(format_args!("Warning: {fault:#}. Or add these by hand:\n{}", file.additions())),
    }
}
