//! The agent's side of `memward mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::{PATIENCE, Run, Sandbox, run::parse};

pub struct Mcp {
    server: Child,
    lines: Receiver<String>,
    last_id: u64,
}

impl Sandbox {
    /// An initialised MCP session in the project.
    pub fn mcp(&self) -> Mcp {
        let mut mcp = Mcp::spawn(self.memward(&["mcp"]));
        mcp.initialize("2025-11-25");
        mcp
    }
}

impl Mcp {
    /// Starts a server and says nothing to it yet.
    pub fn spawn(server: Run) -> Self {
        let mut server = server.into_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { server, lines, last_id: 0 }
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    pub fn initialize(&mut self, version: &str) -> Value {
        let client = json!({"name": "test", "version": "1"});
        let reply =
            self.ask("initialize", json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}));
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        reply["result"].clone()
    }

    pub fn send(&mut self, line: impl ToString) {
        self.server.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        parse(&self.lines.recv_timeout(PATIENCE).expect("the MCP server answers"))
    }

    /// Sends a request and returns the whole reply.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        let reply = self.receive();
        assert_eq!(reply["id"], self.last_id, "{reply}");
        reply
    }

    /// Calls a tool: its text, or the error, whether the tool or the protocol reported it.
    #[track_caller]
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        if reply.get("error").is_some() || reply["result"]["isError"] == true {
            return Err(reply.to_string());
        }
        Ok(reply["result"]["content"].as_array().unwrap().iter().filter_map(|part| part["text"].as_str()).collect())
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).unwrap()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
