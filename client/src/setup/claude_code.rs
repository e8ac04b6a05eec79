//! memward's entries in Claude Code's user settings: hooks, the MCP server and its read-only tools.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use memward_config::Home;
use serde_json::{Map, Value, json};

use super::agent::{Agent, Registration};
use super::invocation::{Invocation, is_memward, on_path};
use super::json_file::JsonFile;

const ID: &str = "claude-code";
const SERVER: &str = "memward";
const EVENTS: [&str; 9] = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SessionEnd",
    "SubagentStart",
    "SubagentStop",
    "PostCompact",
];
/// `remember` writes, so Claude Code keeps asking about it.
const READ_ONLY_TOOLS: [&str; 4] = ["search", "timeline", "get_observations", "__IMPORTANT"];
/// A backstop well beyond the hook's own deadline. Claude Code's default is ten minutes.
const TIMEOUT_SECONDS: u32 = 10;

pub struct ClaudeCode;

impl Agent for ClaudeCode {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn is_installed(&self) -> bool {
        on_path("claude").is_some() || Files::locate().is_ok_and(|files| files.folder.is_dir() || files.state.exists())
    }

    fn edits(&self, invocation: Option<&Invocation>) -> Vec<Result<JsonFile>> {
        match Files::locate() {
            Ok(files) => vec![edit_settings(&files, invocation), edit_state(&files, invocation)],
            Err(error) => vec![Err(error)],
        }
    }

    fn registration(&self) -> Result<Registration> {
        let files = Files::locate()?;
        let settings = JsonFile::read(&files.settings)?;
        let plugins = settings.get("enabledPlugins")?;
        let mut plugins = plugins.as_object().into_iter().flatten();
        Ok(Registration {
            hooks: registered_invocation(&settings.get("hooks")?),
            plugin: plugins.any(|(name, enabled)| name.starts_with("memward@") && *enabled == true),
        })
    }

    fn obstacles(&self) -> Vec<String> {
        let Ok(files) = Files::locate() else { return Vec::new() };
        let managed = PathBuf::from(if cfg!(target_os = "macos") {
            "/Library/Application Support/ClaudeCode/managed-settings.json"
        } else {
            "/etc/claude-code/managed-settings.json"
        });
        let project = env::current_dir().unwrap_or_default().join(".claude");
        let flag = |path: &PathBuf, key| JsonFile::read(path).ok()?.get(key).ok()?.as_bool();
        // The first of these files that sets the key decides.
        let by_precedence =
            [&managed, &project.join("settings.local.json"), &project.join("settings.json"), &files.settings];
        let switches = [("disableAllHooks", &by_precedence[..]), ("allowManagedHooksOnly", &by_precedence[..1])];
        let switched_on = switches.into_iter().filter_map(|(key, paths)| {
            let (path, on) = paths.iter().find_map(|path| Some((path, flag(path, key)?)))?;
            on.then(|| format!("\"{key}\" in {}", path.display()))
        });
        switched_on.collect()
    }
}

struct Files {
    folder: PathBuf,
    /// Holds hooks and permissions.
    settings: PathBuf,
    /// Holds the MCP servers of user scope, among much else.
    state: PathBuf,
}

impl Files {
    fn locate() -> Result<Self> {
        let (folder, state_folder) = match env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty()) {
            Some(folder) => (PathBuf::from(&folder), PathBuf::from(folder)),
            None => {
                let home = env::home_dir().context("cannot find Claude Code's settings: set HOME")?;
                (home.join(".claude"), home)
            }
        };
        // Claude Code keeps using the file of its early versions where one exists.
        let early = folder.join(".config.json");
        let state =
            if early.metadata().is_ok_and(|file| file.len() > 0) { early } else { state_folder.join(".claude.json") };
        Ok(Self { settings: folder.join("settings.json"), folder, state })
    }
}

fn edit_settings(files: &Files, invocation: Option<&Invocation>) -> Result<JsonFile> {
    let mut file = JsonFile::read(&files.settings)?;
    let rules = READ_ONLY_TOOLS.map(|tool| json!(format!("mcp__{SERVER}__{tool}")));
    let tools = READ_ONLY_TOOLS.join(", ");
    if let Some(invocation) = invocation {
        let command = invocation.hook_command(ID);
        let change = format!("hooks for {} events: {command}", EVENTS.len());
        file.edit("hooks", change, |hooks| add_hooks(hooks, &command))?;
        file.edit("permissions", format!("permission for the read-only tools: {tools}"), |permissions| {
            let allowed = array(object(permissions, "permissions")?.entry("allow").or_insert(Value::Null), "allow")?;
            allowed.extend(rules.into_iter().filter(|rule| !allowed.contains(rule)).collect::<Vec<_>>());
            Ok(())
        })?;
    } else {
        file.edit("hooks", "memward's hooks".into(), |hooks| {
            remove_hooks(hooks, |_, handler| our_invocation(handler).is_some());
            Ok(())
        })?;
        file.edit("permissions", format!("permission for {tools}"), |permissions| {
            prune_object(permissions, |key, list| key == "allow" && prune_array(list, |rule| rules.contains(rule)));
            Ok(())
        })?;
    }
    Ok(file)
}

fn edit_state(files: &Files, invocation: Option<&Invocation>) -> Result<JsonFile> {
    let mut file = JsonFile::read(&files.state)?;
    if let Some(invocation) = invocation {
        let change = format!("the MCP server \"{SERVER}\": {} mcp", invocation.program);
        file.edit("mcpServers", change, |servers| add_server(servers, invocation))?;
    } else {
        file.edit("mcpServers", format!("the MCP server \"{SERVER}\""), |servers| {
            prune_object(servers, |name, server| name == SERVER && is_our_server(server));
            Ok(())
        })?;
    }
    Ok(file)
}

/// Leaves exactly one of our handlers on each event, in the place of the first that was there.
fn add_hooks(hooks: &mut Value, command: &str) -> Result<()> {
    let wanted = json!({"type": "command", "command": command, "timeout": TIMEOUT_SECONDS});
    let mut missing = EVENTS.to_vec();
    remove_hooks(hooks, |event, handler| {
        if our_invocation(handler).is_none() {
            return false;
        }
        let Some(index) = missing.iter().position(|name| *name == event) else { return true };
        missing.remove(index);
        *handler = wanted.clone();
        false
    });
    for event in missing {
        array(object(hooks, "hooks")?.entry(event).or_insert(Value::Null), event)?.push(json!({"hooks": [wanted]}));
    }
    Ok(())
}

fn remove_hooks(hooks: &mut Value, mut goes: impl FnMut(&str, &mut Value) -> bool) {
    prune_object(hooks, |event, groups| {
        prune_array(groups, |group| {
            group.get_mut("hooks").is_some_and(|handlers| prune_array(handlers, |handler| goes(event, handler)))
        })
    });
}

fn registered_invocation(hooks: &Value) -> Option<Invocation> {
    let groups = hooks.as_object()?.values().filter_map(Value::as_array).flatten();
    groups.filter_map(|group| group["hooks"].as_array()).flatten().find_map(our_invocation)
}

fn our_invocation(handler: &Value) -> Option<Invocation> {
    Invocation::from_hook_command(handler["command"].as_str()?, ID)
}

fn add_server(servers: &mut Value, invocation: &Invocation) -> Result<()> {
    let fresh = || json!({"type": "stdio", "command": invocation.program, "args": ["mcp"]});
    let server = object(servers, "mcpServers")?.entry(SERVER).or_insert_with(fresh);
    if !is_our_server(server) {
        bail!("another MCP server is named \"{SERVER}\": rename it, or run `claude mcp remove --scope user {SERVER}`");
    }
    server["command"] = json!(invocation.program);
    if let Some(home) = &invocation.home {
        object(&mut server["env"], "env")?.insert(Home::VARIABLE.into(), json!(home));
    } else if let Some(variables) = server.get_mut("env").and_then(Value::as_object_mut) {
        variables.shift_remove(Home::VARIABLE);
    }
    Ok(())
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
