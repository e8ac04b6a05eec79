//! The `claude` provider. The daemon runs no programs, so this short-lived process leases a batch, runs the user's
//! own Claude Code on it, and hands back what that printed. It never reads Claude Code's login.

use crate::connection::{Api, launch};
use anyhow::{Context, Result, bail};
use hyper::StatusCode;
use memward_config::{Home, Policy, TokenName, owned};
use memward_protocol::compression::{Lease, LeaseRequest, Provider, Question, WorkerReport};
use memward_protocol::text;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, sync::mpsc, thread};

/// This variable is set for Claude Code, whose managed hooks run even in safe mode. A hook that sees it does nothing.
pub const GUARD: &str = "MEMWARD_WORKER";
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);
const PRINTED_BYTES: u64 = 128 * 1024;
/// Faults in a row after which the worker leaves the rest to a later one.
const MAX_FAULTS: u32 = 4;
/// Claude Code reads and sends the file behind `@path`. A variable turns that off; this holds if the variable changes.
const DEFUSED_AT: &str = "＠";
/// These belong to the session whose hook started the worker.
const SESSION_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SSE_PORT",
];

/// Each variable that turns Claude Code to a cloud, with the one that names its address there.
const CLOUDS: &[(&str, &str)] = &[
    ("CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL"),
    ("CLAUDE_CODE_USE_MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL"),
    ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"),
    ("CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL"),
    ("CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL"),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this project's batches
    #[arg(long)]
    folder: Option<String>,
    /// Make one call with a fixed sample
    #[arg(long)]
    test: bool,
}

/// The worker gets a process group of its own, so that it outlives an interrupted caller and cleans up after Claude Code.
fn command() -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg("worker").process_group(0).current_dir("/").stdin(Stdio::null()).stdout(Stdio::null());
    Ok(command)
}

/// A session's variables may name a gateway for its own project, so its worker takes no other project's batches.
pub fn start_for(folder: &str) {
    // If the worker does not start, the batches wait for the next turn, and `status` shows their age.
    if let Ok(mut command) = command() {
        let _ = command.arg(format!("--folder={folder}")).stderr(Stdio::null()).spawn();
    }
}

/// Works off every batch, or makes the test call, and waits for that.
pub fn run_and_wait(test: bool) -> Result<()> {
    let done = command()?.args(test.then_some("--test")).stderr(Stdio::piped()).output()?;
    if !done.status.success() {
        bail!("{}", String::from_utf8_lossy(&done.stderr).trim().trim_start_matches("memward: "));
    }
    Ok(())
}

pub fn main(Arguments { folder, test }: Arguments) -> Result<()> {
    let home = Home::locate()?;
    let somebody_waits = folder.is_none();
    let patience = if somebody_waits { 5 * TIMEOUT } else { Duration::from_secs(2) };
    let give_up = Instant::now() + patience;
    let _only_worker = loop {
        match owned::try_lock(&home.worker_lock())? {
            Some(lock) => break lock,
            None if Instant::now() < give_up => thread::sleep(POLL),
            None => bail!("another worker is still at it: try again later"),
        }
    };
    let mut api = Api::new(home.clone(), TokenName::Admin);
    api.never_start();
    let mut request = LeaseRequest { folder, test, insist: somebody_waits };
    let mut faults = 0;
    while let Lease { question: Some(question), id } = api.lease(&request)? {
        let report = ask_claude(&home, question)?;
        // An unusable answer costs only its own batch, so somebody who waits gets through them all.
        let may_go_on = !test && (faults < MAX_FAULTS || somebody_waits);
        match api.return_lease(id, &report) {
            Ok(()) if test => break,
            Ok(()) => faults = 0,
            Err(fault) if may_go_on && fault.has_status(StatusCode::SERVICE_UNAVAILABLE) => faults += 1,
            Err(fault) => return Err(fault.into()),
        }
        request.insist = false;
    }
    Ok(())
}

/// Where Claude Code would send a request, going by the variables that it inherits. Empty for a cloud's own endpoint.
fn destinations() -> Vec<String> {
    let chosen_clouds = CLOUDS.iter().filter(|(switch, _)| variable(switch).is_some());
    let clouds: Vec<_> = chosen_clouds.map(|(_, url)| variable(url).unwrap_or_default()).collect();
    if !clouds.is_empty() {
        return clouds;
    }
    let direct =
        variable("ANTHROPIC_BASE_URL").or(memward_config::provider::default_url(Provider::Anthropic).map(String::from));
    direct.into_iter().collect()
}

/// `None` for a variable that is unset or switched off.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !matches!(value.to_lowercase().as_str(), "" | "0" | "false"))
}

fn ask_claude(home: &Home, question: Question) -> Result<WorkerReport> {
    let Some(program) = memward_agents::environment::on_path("claude").filter(|program| program.is_absolute()) else {
        return Ok(WorkerReport::NotInstalled);
    };
    let policy = Policy::load()?;
    if !destinations().iter().all(|url| policy.allows_url(Provider::Claude, url)) {
        return Ok(WorkerReport::Forbidden);
    }
    let daemon = launch::running(home)?;
    let mut command = claude_command(&program, &question);
    let mut child = command.current_dir(home.run()).spawn().context("cannot run claude")?;

    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("claude has no pipes")?;
    thread::spawn(move || stdin.write_all(question.prompt.replace('@', DEFUSED_AT).as_bytes()));
    let (sender, printed) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if stdout.take(PRINTED_BYTES).read_to_end(&mut bytes).is_ok() {
            let _ = sender.send(bytes);
        }
    });

    // Stopping the daemon, as `uninstall` does, ends the call too.
    let finished = wait_while(&mut child, || launch::running(home).is_ok_and(|now| now == daemon));
    // The whole group is killed, even after a clean exit: a child that Claude Code forked may live on.
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    child.wait()?;
    match printed.recv_timeout(Duration::from_secs(1)) {
        Ok(bytes) if finished => {
            let printed = String::from_utf8_lossy(&bytes);
            Ok(WorkerReport::Printed(text::head(&printed, PRINTED_BYTES as usize).replace(DEFUSED_AT, "@")))
        }
        _ => Ok(WorkerReport::TimedOut),
    }
}

/// Claude Code with no tools, settings or session, which reads its prompt from standard input.
fn claude_command(program: &Path, question: &Question) -> Command {
    let mut command = Command::new(program);
    command
        .args(["-p", "--safe-mode"])
        .args(["--setting-sources", ""])
        .args(["--tools", ""])
        .args(["--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"])
        .args(["--effort", "low"])
        .args(["--output-format", "json"])
        .args(["--model", &question.model])
        .args(["--system-prompt", &question.system])
        .args(["--json-schema", &question.schema.to_string()])
        .env(GUARD, "1")
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", question.max_output_tokens.to_string());
    for name in SESSION_VARIABLES {
        command.env_remove(name);
    }
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// Waits for the child while it is `still_wanted`, up to `TIMEOUT`, and returns whether it finished.
fn wait_while(child: &mut Child, still_wanted: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + TIMEOUT;
    while Instant::now() < deadline && still_wanted() {
        thread::sleep(POLL);
        if !matches!(child.try_wait(), Ok(None)) {
            return true;
        }
    }
    false
}
