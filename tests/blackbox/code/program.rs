//! The code tools run in a program of their own, whose failure costs one call.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::{outline, unfold};
use crate::harness::{Mcp, Sandbox, assert_has, eventually};

const SOURCE: &str = "def total(): pass\n";

fn code_processes(sandbox: &Sandbox) -> Vec<Pid> {
    sandbox.processes().filter(|(_, program)| program.ends_with("memward-code")).map(|(pid, _)| pid).collect()
}

/// Starts a call that never ends by itself, because git's settings are a FIFO, and returns the process that has it.
fn start_a_stuck_call(sandbox: &Sandbox, mcp: &mut Mcp) -> Pid {
    sandbox.write("cart.py", SOURCE);
    nix::unistd::mkfifo(&sandbox.path("~/.gitconfig"), Mode::S_IRWXU).unwrap();
    let call = json!({"name": "smart_outline", "arguments": {"file_path": "cart.py"}});
    mcp.send(json!({"jsonrpc": "2.0", "id": "stuck", "method": "tools/call", "params": call}));
    eventually("the program runs", || !code_processes(sandbox).is_empty());
    code_processes(sandbox)[0]
}

#[track_caller]
fn assert_only_that_call_failed(sandbox: &Sandbox, mcp: &mut Mcp, reply: Value, cause: &str) {
    assert_eq!(reply["id"], "stuck");
    assert_eq!(reply["result"]["isError"], true);
    assert_has(&reply, cause);
    assert_has(&reply, "read the file another way");
    eventually("the program is gone", || code_processes(sandbox).is_empty());
    fs::remove_file(sandbox.path("~/.gitconfig")).unwrap();
    assert_has(outline(mcp, "cart.py"), "def total()");
}

#[test]
fn a_crash_costs_one_call() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let program = start_a_stuck_call(&sandbox, &mut mcp);
    // A grammar whose assertion fails raises this signal.
    kill(program, Signal::SIGABRT).unwrap();
    let reply = mcp.receive();
    assert_only_that_call_failed(&sandbox, &mut mcp, reply, "crashed on this call (signal: 6");
}

#[test]
fn a_hang_costs_one_call_and_keeps_no_other_waiting() {
    let sandbox = Sandbox::running();
    let mut mcp = sandbox.mcp();
    start_a_stuck_call(&sandbox, &mut mcp);
    mcp.call("remember", json!({"text": "The ibex eats at dawn."}));
    let reply = mcp.receive();
    assert_only_that_call_failed(&sandbox, &mut mcp, reply, "no answer in 20 s");
}

#[test]
fn a_hung_program_does_not_outlive_its_server() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    start_a_stuck_call(&sandbox, &mut mcp);
    drop(mcp);
    eventually("the program is gone", || code_processes(&sandbox).is_empty());
}

#[test]
fn a_missing_program_is_named_with_its_remedy() {
    let sandbox = Sandbox::new();
    sandbox.write("cart.py", SOURCE);
    fs::remove_file(sandbox.bin.join("memward-code")).unwrap();
    let mut mcp = sandbox.mcp();
    let error = unfold(&mut mcp, "cart.py", "total").unwrap_err();
    assert_has(&error, "bin/memward-code");
    assert_has(&error, "install memward again");
    sandbox.install();
    assert_has(outline(&mut mcp, "cart.py"), "def total()");
}

#[test]
fn the_root_stays_when_its_name_comes_to_mean_another_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("cart.py", SOURCE);
    sandbox.write("~/other/cart.py", "def okapi(): pass\n");
    let mut mcp = Mcp::spawn(sandbox.memward(&["mcp"]).cwd(&sandbox.home).env("CLAUDE_PROJECT_DIR", &sandbox.shop));
    mcp.initialize("2025-11-25");
    fs::rename(&sandbox.shop, sandbox.path("~/moved")).unwrap();
    std::os::unix::fs::symlink("other", &sandbox.shop).unwrap();
    assert_has(outline(&mut mcp, "cart.py"), "def total()");
}
