//! The pieces from which each agent builds a tool call.

use memward_protocol::event::{ToolCall, ToolClass};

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
