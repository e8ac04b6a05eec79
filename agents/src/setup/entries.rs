//! memward's entries in an agent's settings: its hooks, its MCP server, and permission for the tools that only read.

use anyhow::{Context, Result, ensure};
use memward_config::Home;
use serde_json::{Map, Value, json};

use super::invocation::{Invocation, is_memward};
use crate::fields::items;
use crate::settings_file::SettingsFile;

pub(crate) const SERVER: &str = "memward";

/// What an agent's settings should hold.
#[derive(Clone)]
pub struct Entries<'a> {
    /// How the agent is to start memward. Without one, the entries are removed.
    pub invocation: Option<&'a Invocation>,
    /// The MCP tools that the agent may call without asking.
    pub read_only_tools: Vec<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Hook {
    pub event: &'static str,
    /// The timeout is in the agent's own unit.
    pub timeout: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Present,
    Absent,
}

#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    Groups,
    Flat,
}

/// Where an agent lists the tools that need no approval, and how it spells ours.
pub(crate) struct Permissions {
    /// The top-level member of the settings.
    pub member: &'static str,
    /// The list inside that member.
    pub list: &'static str,
    /// What comes before a tool's name.
    pub prefix: &'static str,
}

impl Entries<'_> {
    /// Edits hooks that stand in groups under each event, as Claude Code's do.
    pub(crate) fn edit_hooks(&self, file: &mut SettingsFile, agent_id: &str, wanted: &[Hook]) -> Result<()> {
        self.edit_handlers(file, agent_id, wanted, Nesting::Groups)
    }

    /// Edits hooks that stand directly under each event, in a file that needs a `version`.
    pub(crate) fn edit_flat_hooks(&self, file: &mut SettingsFile, agent_id: &str, wanted: &[Hook]) -> Result<()> {
        if self.invocation.is_some() && file.get("version")?.is_null() {
            file.edit("version", "the version of the file's format".into(), |version| {
                *version = json!(1);
                Ok(())
            })?;
        }
        self.edit_handlers(file, agent_id, wanted, Nesting::Flat)
    }

    fn edit_handlers(&self, file: &mut SettingsFile, agent_id: &str, wanted: &[Hook], nesting: Nesting) -> Result<()> {
        let Some(invocation) = self.invocation else {
            return file.edit("hooks", "memward's hooks".into(), |hooks| {
                let had_hooks = !hooks.is_null();
                remove_handlers(hooks, |_, handler| our_invocation(handler, agent_id).is_some());
                // The flat kind of file is not valid without the member.
                if had_hooks && hooks.is_null() && nesting == Nesting::Flat {
                    *hooks = json!({});
                }
                Ok(())
            });
        };
        let command = invocation.hook_command(agent_id);
        let description = format!("hooks for {} events: {command}", wanted.len());
        file.edit("hooks", description, |hooks| set_handlers(hooks, agent_id, &command, wanted, nesting))
    }

    /// The rules that allow the read-only tools, as the agent spells them.
    pub(crate) fn rules(&self, place: &Permissions) -> Vec<String> {
        self.read_only_tools.iter().map(|tool| format!("{}{tool}", place.prefix)).collect()
    }

    pub(crate) fn edit_permissions(&self, file: &mut SettingsFile, place: &Permissions) -> Result<()> {
        let wanted = if self.invocation.is_some() { Wanted::Present } else { Wanted::Absent };
        let change = format!("permission for the read-only tools: {}", self.read_only_tools.join(", "));
        edit_rules(file, place, &self.rules(place), wanted, change)
    }

    /// `member` is the top-level member that holds the agent's MCP servers.
    pub(crate) fn edit_server(&self, file: &mut SettingsFile, member: &str) -> Result<()> {
        self.edit_server_like(file, member, json!({"command": "memward", "args": ["mcp"]}))
    }

    /// `fresh` is a new entry in the agent's own shape. Its `command` is the program, or a list that starts with it.
    pub(crate) fn edit_server_like(&self, file: &mut SettingsFile, member: &str, fresh: Value) -> Result<()> {
        let Some(invocation) = self.invocation else {
            return file.edit(member, format!("the MCP server \"{SERVER}\""), |servers| {
                prune_object(servers, |name, server| name == SERVER && is_our_server(server));
                Ok(())
            });
        };
        file.edit(member, format!("the MCP server \"{SERVER}\": {} mcp", invocation.program), |servers| {
            let server = object(servers, member)?.entry(SERVER).or_insert(fresh);
            ensure!(is_our_server(server), "another MCP server is named \"{SERVER}\": rename or remove it");
            let variables = if server["command"].is_array() {
                server["command"][0] = json!(invocation.program);
                "environment"
            } else {
                server["command"] = json!(invocation.program);
                "env"
            };
            if let Some(home) = &invocation.home {
                object(&mut server[variables], variables)?.insert(Home::VARIABLE.into(), json!(home));
            } else if let Some(variables) = server.get_mut(variables).and_then(Value::as_object_mut) {
                variables.shift_remove(Home::VARIABLE);
            }
            Ok(())
        })
    }
}

/// Adds the rules to one of the agent's lists, or takes them out of it.
pub(crate) fn edit_rules(
    file: &mut SettingsFile,
    place: &Permissions,
    rules: &[String],
    wanted: Wanted,
    change: String,
) -> Result<()> {
    let Permissions { member, list, .. } = *place;
    file.edit(member, change, |permissions| {
        if wanted == Wanted::Absent {
            let is_ours = |rule: &mut Value| rules.iter().any(|ours| rule == ours);
            prune_object(permissions, |key, listed| key == list && prune_array(listed, is_ours));
            return Ok(());
        }
        for rule in rules {
            let listed = array(object(permissions, member)?.entry(list).or_insert(Value::Null), list)?;
            if !listed.iter().any(|present| present == rule) {
                listed.push(rule.as_str().into());
            }
        }
        Ok(())
    })
}

/// Leaves exactly one of our handlers on each wanted event, in the place of the first that was there.
fn set_handlers(hooks: &mut Value, agent_id: &str, command: &str, wanted: &[Hook], nesting: Nesting) -> Result<()> {
    let handler_for = |hook: Hook| json!({"type": "command", "command": command, "timeout": hook.timeout});
    let mut missing = wanted.to_vec();
    remove_handlers(hooks, |event, handler| {
        if our_invocation(handler, agent_id).is_none() {
            return false;
        }
        let Some(index) = missing.iter().position(|hook| hook.event == event) else { return true };
        *handler = handler_for(missing.remove(index));
        false
    });
    for hook in missing {
        let groups = object(hooks, "hooks")?.entry(hook.event).or_insert(Value::Null);
        let handler = handler_for(hook);
        array(groups, hook.event)?.push(if nesting == Nesting::Flat { handler } else { json!({"hooks": [handler]}) });
    }
    Ok(())
}

/// `should_remove` is given each handler with its event, and may change a handler that it keeps.
fn remove_handlers(hooks: &mut Value, mut should_remove: impl FnMut(&str, &mut Value) -> bool) {
    prune_object(hooks, |event, groups| {
        prune_array(groups, |group| {
            let Some(handlers) = group.get_mut("hooks") else { return should_remove(event, group) };
            prune_array(handlers, |handler| should_remove(event, handler))
        })
    });
}

/// What the hooks that setup registered in `file` run.
pub(crate) fn registered_hooks(file: &SettingsFile, agent_id: &str) -> Result<Option<Invocation>> {
    Ok(our_hooks_in(&file.get("hooks")?, agent_id))
}

pub(crate) fn our_hooks_in(hooks: &Value, agent_id: &str) -> Option<Invocation> {
    let groups = hooks.as_object().into_iter().flat_map(Map::values).filter_map(Value::as_array).flatten();
    let mut handlers =
        groups.flat_map(|group| group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice));
    handlers.find_map(|handler| our_invocation(handler, agent_id))
}

pub(crate) fn our_invocation(handler: &Value, agent_id: &str) -> Option<Invocation> {
    Invocation::from_hook_command(handler["command"].as_str()?, agent_id)
}

fn is_our_server(server: &Value) -> bool {
    let command = &server["command"];
    let words = Vec::from_iter(
        command.as_array().map_or(std::slice::from_ref(command), Vec::as_slice).iter().chain(items(&server["args"])),
    );
    matches!(words[..], [program, subcommand] if program.as_str().is_some_and(is_memward) && subcommand == "mcp")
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

/// Removes the items that `should_remove` picks, and returns whether that emptied the list. A list that was empty
/// before belongs to the user.
fn prune_array(value: &mut Value, mut should_remove: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(items) = value.as_array_mut().filter(|items| !items.is_empty()) else { return false };
    items.retain_mut(|item| !should_remove(item));
    items.is_empty()
}

/// Removes the members that `should_remove` picks, and the object itself if that emptied it.
fn prune_object(value: &mut Value, mut should_remove: impl FnMut(&str, &mut Value) -> bool) {
    let Some(members) = value.as_object_mut().filter(|members| !members.is_empty()) else { return };
    members.retain(|key, member| !should_remove(key, member));
    if members.is_empty() {
        *value = Value::Null;
    }
}
