//! The code tools. Their names and parameters are claude-mem's, and `memward-code` does their work.
//!
//! Each call has a process of its own, so a parser that crashes or hangs costs that call alone. The request goes
//! through a pipe because other users can read a command line. `code/src/request.rs` defines it.

use super::{Definition, Number, Session, arguments};
use crate::connection::launch;
use crate::worktree::{Exclusion, Workspace};
use anyhow::{Context, anyhow, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// The program stops a search after 10 s and a parse after 5 s by itself. This ends one that fails to.
const CALL_DEADLINE: Duration = Duration::from_secs(20);
const DEFAULT_RESULTS: u32 = 20;

pub const TOOLS: &[Definition] = &[
    Definition {
        name: "smart_search",
        description: "Find functions, classes and types in this project by words of their name, signature or path. Best first.",
        read_only: true,
        properties: || {
            json!({
                "query": {"type": "string"},
                "path": {"type": "string", "description": "Folder to search. Default: the project"},
                "max_results": {"type": "integer", "description": "Default 20"},
                "file_pattern": {"type": "string", "description": "Part of a path"},
            })
        },
        required: &["query"],
        run: search,
    },
    Definition {
        name: "smart_outline",
        description: "A source file's signatures with line ranges, far cheaper than reading it. Rust, Python, JS, TS, Go, Java, C, C++, Ruby.",
        read_only: true,
        properties: || json!({"file_path": {"type": "string"}}),
        required: &["file_path"],
        run: outline,
    },
    Definition {
        name: "smart_unfold",
        description: "The full source of one symbol in a file, with its comments.",
        read_only: true,
        properties: || {
            json!({
                "file_path": {"type": "string"},
                "symbol_name": {"type": "string", "description": "name, Class.method or Type::method"},
            })
        },
        required: &["file_path", "symbol_name"],
        run: unfold,
    },
];

fn search(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        query: String,
        path: Option<String>,
        max_results: Option<Number>,
        file_pattern: Option<String>,
    }
    let Arguments { query, path, max_results, file_pattern } = arguments(given)?;
    let search = json!({
        "query": query,
        "path": path.as_deref().unwrap_or("."),
        "file_pattern": file_pattern.unwrap_or_default(),
        "max_results": max_results.map_or(DEFAULT_RESULTS, |Number(count)| count),
    });
    ask(session, json!({"search": search}))
}

fn outline(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: String,
    }
    let Arguments { file_path } = arguments(given)?;
    ask(session, json!({"outline": {"path": file_path}}))
}

fn unfold(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: String,
        symbol_name: String,
    }
    let Arguments { file_path, symbol_name } = arguments(given)?;
    ask(session, json!({"unfold": {"path": file_path, "symbol": symbol_name}}))
}

/// `memward-code`, which is installed beside the other programs.
pub fn program() -> PathBuf {
    launch::daemon_program().with_file_name("memward-code")
}

/// Makes the launch folder the server's current one, and returns its absolute path with any links left in.
///
/// Every call's process inherits the folder itself and not its name, so no later change of a link can move the root.
pub fn enter(launch_folder: &Path) -> anyhow::Result<PathBuf> {
    let failed = || format!("cannot open {}: start the agent again, in a project", launch_folder.display());
    let absolute = std::path::absolute(launch_folder).with_context(failed)?;
    std::env::set_current_dir(launch_folder).with_context(failed)?;
    Ok(absolute)
}

/// Has `call` answered under the rules of the moment, which can change between two calls.
fn ask(session: &Session, call: Value) -> anyhow::Result<String> {
    let launch_folder = session.launch_folder.as_ref().map_err(|refusal| anyhow!("{refusal:#}"))?;
    let exclusion = Exclusion::load(&session.home).context("no code is served until it is known what is excluded")?;
    let excluded_folders: Vec<_> = exclusion.folders().iter().map(|folder| folder.as_os_str()).collect();
    // A repository's ignore files count even where it is not the project.
    let folders = Workspace::folders(&session.workspace.root);
    let confinement = json!({
        "launch_folder": launch_folder.as_os_str(),
        "repository": {"root": folders.worktree.as_os_str(), "folder": folders.repository.to_string_lossy()},
        "excluded_folders": excluded_folders,
    });
    run(json!({"confinement": confinement, "call": call}))
}

fn run(request: Value) -> anyhow::Result<String> {
    const REMEDY: &str = "search the text, or read the file another way";
    let program = program();
    let spawned = Command::new(&program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|cause| {
        anyhow!("cannot run {}: {cause}: install memward again, which brings all its programs", program.display())
    })?;
    let stdin = child.stdin.take().expect("stdin is piped");
    let stdout = child.stdout.take().expect("stdout is piped");
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(exchange(&request, stdin, stdout)));

    let Ok(reply) = receiver.recv_timeout(CALL_DEADLINE) else {
        child.kill()?;
        // A process that waits on a dead network share does not end at once, even when it is killed.
        std::thread::spawn(move || child.wait());
        bail!("memward-code gave no answer in {} s and was stopped: {REMEDY}", CALL_DEADLINE.as_secs());
    };
    let status = child.wait()?;
    if !status.success() {
        bail!("memward-code crashed on this call ({status}): {REMEDY}");
    }
    let reply = reply?;
    match serde_json::from_str::<Result<String, String>>(&reply) {
        Ok(answer) => answer.map_err(anyhow::Error::msg),
        Err(_) => bail!("the answer of {} cannot be read: install memward again", program.display()),
    }
}

/// `stdin` stays open until the reply is whole, because the program takes its closing to mean that the server is gone.
fn exchange(request: &Value, mut stdin: ChildStdin, mut stdout: ChildStdout) -> io::Result<String> {
    stdin.write_all(format!("{request}\n").as_bytes())?;
    let mut reply = String::new();
    stdout.read_to_string(&mut reply)?;
    Ok(reply)
}
