//! The pieces from which each agent builds a tool call.

use memward_protocol::event::{Outcome, ToolCall, ToolClass};
use serde_json::Value;

use crate::fields::flatten;
use crate::outcome;

/// A call that succeeded and names no server and no file.
pub fn call(name: &str, class: ToolClass, input: String, output: String) -> ToolCall {
    ToolCall {
        name: name.into(),
        class,
        server: None,
        input,
        output,
        failed: false,
        ending: None,
        task: None,
        outside: false,
        files: Default::default(),
    }
}

/// The server in a tool name of the form `mcp__SERVER__TOOL`.
pub fn mcp_server(name: &str) -> Option<String> {
    let rest = name.strip_prefix("mcp__")?;
    rest.split("__").next().map(String::from)
}

/// Calls to our own MCP server are not recorded, because their answers are memory already.
pub fn is_our_server(server: &str) -> bool {
    server == "memward" || server.starts_with("plugin_memward_")
}

/// A call that read or changed one file.
pub fn on_file(mut call: ToolCall, path: &str) -> ToolCall {
    if !path.is_empty() {
        call.files.insert(path.into(), None);
    }
    call
}

/// Returns `None` for a call to memward itself.
pub fn mcp_call(name: &str, server: &str, input: &Value, output: String) -> Option<ToolCall> {
    let call = ToolCall { server: Some(server.into()), ..call(name, ToolClass::Mcp, flatten(input), output) };
    (!is_our_server(server)).then_some(call)
}

/// Gives a command the outcome that its exit code and its output show.
pub fn settle(call: &mut ToolCall, exit_code: i64) {
    let outcome = outcome::of_exit_code(exit_code);
    call.ending = (outcome == Outcome::Interrupted).then_some(outcome);
    call.failed = outcome != Outcome::Worked || outcome::hides_failure(&call.input, &call.output);
}

/// Makes it a call that failed. An edit's error may go on to quote text from the file, so only its first line is kept.
pub fn fail(call: &mut ToolCall, error: &str) {
    call.failed = true;
    call.output = if call.class == ToolClass::Edit { error.lines().next().unwrap_or_default() } else { error }.into();
}
