//! memward's entries in an agent's settings. All three agents give hooks and MCP servers the same shape.

use anyhow::{Context, Result, bail};
use memward_config::Home;
use serde_json::{Map, Value, json};

use super::file::SettingsFile;
use super::invocation::{Invocation, is_memward};
use crate::hook::Agent;

const SERVER: &str = "memward";

/// With no `invocation`, each of these functions removes what it would add.
pub fn hooks(
    file: &mut SettingsFile,
    agent: Agent,
    events: &[(&str, u32)],
    invocation: Option<&Invocation>,
) -> Result<()> {
    let Some(invocation) = invocation else {
        return file.edit("hooks", "memward's hooks".into(), |hooks| {
            remove_hooks(hooks, |_, handler| our_invocation(handler, agent).is_some());
            Ok(())
        });
    };
    let command = invocation.hook_command(agent);
    let wanted = |timeout| json!({"type": "command", "command": command, "timeout": timeout});
    // Leaves exactly one of our handlers on each event, in the place of the first that was there.
    file.edit("hooks", format!("hooks for {} events: {command}", events.len()), |hooks| {
        let mut missing = events.to_vec();
        remove_hooks(hooks, |event, handler| {
            if our_invocation(handler, agent).is_none() {
                return false;
            }
            let Some(index) = missing.iter().position(|(name, _)| *name == event) else { return true };
            *handler = wanted(missing.remove(index).1);
            false
        });
        for (event, timeout) in missing {
            array(object(hooks, "hooks")?.entry(event).or_insert(Value::Null), event)?
                .push(json!({"hooks": [wanted(timeout)]}));
        }
        Ok(())
    })
}

fn remove_hooks(hooks: &mut Value, mut goes: impl FnMut(&str, &mut Value) -> bool) {
    prune_object(hooks, |event, groups| {
        prune_array(groups, |group| {
            group.get_mut("hooks").is_some_and(|handlers| prune_array(handlers, |handler| goes(event, handler)))
        })
    });
}

/// What the hooks that setup registered in `file` run.
pub fn registered(file: &SettingsFile, agent: Agent) -> Result<Option<Invocation>> {
    let hooks = file.get("hooks")?;
    let groups = hooks.as_object().into_iter().flat_map(Map::values).filter_map(Value::as_array).flatten();
    Ok(groups
        .filter_map(|group| group["hooks"].as_array())
        .flatten()
        .find_map(|handler| our_invocation(handler, agent)))
}

pub fn our_invocation(handler: &Value, agent: Agent) -> Option<Invocation> {
    Invocation::from_hook_command(handler["command"].as_str()?, agent)
}

/// Lets the agent use the tools that only read without asking, by the rules `prefix` + name in `member.list`.
pub fn permissions(
    file: &mut SettingsFile,
    [member, list]: [&str; 2],
    prefix: &str,
    invocation: Option<&Invocation>,
) -> Result<()> {
    let tools = Vec::from_iter(crate::mcp::read_only_tools());
    let rules = Vec::from_iter(tools.iter().map(|tool| json!(format!("{prefix}{tool}"))));
    file.edit(member, format!("permission for the read-only tools: {}", tools.join(", ")), |permissions| {
        if invocation.is_some() {
            let allowed = array(object(permissions, member)?.entry(list).or_insert(Value::Null), list)?;
            allowed.extend(rules.into_iter().filter(|rule| !allowed.contains(rule)).collect::<Vec<_>>());
        } else {
            prune_object(permissions, |key, allowed| key == list && prune_array(allowed, |rule| rules.contains(rule)));
        }
        Ok(())
    })
}

pub fn server(file: &mut SettingsFile, member: &str, invocation: Option<&Invocation>) -> Result<()> {
    let Some(invocation) = invocation else {
        return file.edit(member, format!("the MCP server \"{SERVER}\""), |servers| {
            prune_object(servers, |name, server| name == SERVER && is_our_server(server));
            Ok(())
        });
    };
    file.edit(member, format!("the MCP server \"{SERVER}\": {} mcp", invocation.program), |servers| {
        let fresh = || json!({"command": invocation.program, "args": ["mcp"]});
        let server = object(servers, member)?.entry(SERVER).or_insert_with(fresh);
        if !is_our_server(server) {
            bail!("another MCP server is named \"{SERVER}\": rename or remove it");
        }
        server["command"] = json!(invocation.program);
        if let Some(home) = &invocation.home {
            object(&mut server["env"], "env")?.insert(Home::VARIABLE.into(), json!(home));
        } else if let Some(variables) = server.get_mut("env").and_then(Value::as_object_mut) {
            variables.shift_remove(Home::VARIABLE);
        }
        Ok(())
    })
}

fn is_our_server(server: &Value) -> bool {
    server["command"].as_str().is_some_and(is_memward) && server["args"] == json!(["mcp"])
}

fn object<'a>(value: &'a mut Value, key: &str) -> Result<&'a mut Map<String, Value>> {
    if value.is_null() {
        *value = json!({});
    }
    value.as_object_mut().with_context(|| format!("\"{key}\" is not an object: correct it"))
}

fn array<'a>(value: &'a mut Value, key: &str) -> Result<&'a mut Vec<Value>> {
    if value.is_null() {
        *value = json!([]);
    }
    value.as_array_mut().with_context(|| format!("\"{key}\" is not a list: correct it"))
}

/// Removes the items that `goes` picks and says whether that emptied the list. One that was empty before is the user's.
fn prune_array(value: &mut Value, mut goes: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(items) = value.as_array_mut().filter(|items| !items.is_empty()) else { return false };
    items.retain_mut(|item| !goes(item));
    items.is_empty()
}

/// Removes the members that `goes` picks, and the object itself if that emptied it.
fn prune_object(value: &mut Value, mut goes: impl FnMut(&str, &mut Value) -> bool) {
    let Some(members) = value.as_object_mut().filter(|members| !members.is_empty()) else { return };
    members.retain(|key, member| !goes(key, member));
    if members.is_empty() {
        *value = Value::Null;
    }
}
