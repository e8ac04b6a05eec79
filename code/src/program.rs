//! One run of `memward-code`: a request on standard input, and `{"Ok": text}` or `{"Err": text}` on standard output.

use crate::outline::outline;
use crate::request::{Call, Request};
use crate::root::Root;
use crate::unfold::unfold;
use anyhow::{Context, Result};
use clap::Parser;
use memward_protocol::version;
use nix::sys::resource::{Resource, setrlimit};
use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::thread;

/// tree-sitter frees the branches of an ambiguous parse recursively. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;

/// Answers one call of memward's code tools. `memward mcp` runs it.
#[derive(Parser)]
#[command(name = "memward-code", version = version::current())]
struct Arguments {}

pub fn main() -> ExitCode {
    Arguments::parse();
    let reply = serve().map_err(|error| format!("{error:#}"));
    match writeln!(io::stdout(), "{}", serde_json::json!(reply)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn serve() -> Result<String> {
    // A parser's crash would otherwise leave a core file in the project.
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let request = serde_json::from_str(&line).context(
        "memward-code cannot read the request of this server: start the agent again, then run `memward doctor`",
    )?;
    thread::spawn(exit_when_the_server_is_gone);
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(|| answer(request))?;
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The server holds standard input open until it has the reply. Without the server, nothing would stop a hung parser.
fn exit_when_the_server_is_gone() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    process::exit(1);
}

fn answer(request: Request) -> Result<String> {
    let root = Root::open(request.confinement)?;
    match request.call {
        Call::Outline { path } => outline(&root.source(&path)?),
        Call::Unfold { path, symbol } => unfold(&root.source(&path)?, &symbol),
        Call::Search(search) => search.run(&root),
    }
}
