//! The `claude` provider. The daemon runs no programs, so this short-lived process leases a batch, runs the user's
//! own Claude Code on it, and hands back what that printed. It never reads Claude Code's login.

use crate::api::{Api, ApiError, Done};
use crate::launch;
use anyhow::{Context, Result, bail};
use memward_config::{Home, Policy, TokenName, owned};
use memward_protocol::compression::{Lease, LeaseWish, Provider, Question, WorkerReport};
use memward_protocol::text;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, sync::mpsc, thread};

/// Set for Claude Code, whose managed hooks run even in safe mode. A hook that sees it does nothing.
pub const GUARD: &str = "MEMWARD_WORKER";
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);
const PRINTED_BYTES: u64 = 128 * 1024;
/// Faults in a row after which the worker leaves the rest to a later one.
const MOST_FAULTS: u32 = 4;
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

/// In a process group of its own, so that it outlives an interrupted caller and still cleans up after Claude Code.
fn command() -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg("worker").process_group(0).current_dir("/").stdin(Stdio::null()).stdout(Stdio::null());
    Ok(command)
}

/// A session's variables may name a gateway for its own project, so its worker takes no other project's batches.
pub fn start_for(folder: &str) {
    // If it fails, the batches wait for the next turn, and `status` shows their age.
    let _ = command().map(|mut command| command.arg(format!("--folder={folder}")).stderr(Stdio::null()).spawn());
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
    let give_up = Instant::now() + if somebody_waits { 5 * TIMEOUT } else { Duration::from_secs(2) };
    let _only_worker = loop {
        match owned::try_lock(&home.worker_lock())? {
            Some(lock) => break lock,
            None if Instant::now() < give_up => thread::sleep(POLL),
            None => bail!("another worker is still at it: try again later"),
        }
    };
    let mut api = Api::new(home.clone(), TokenName::Admin);
    api.never_start();
    let (mut wish, mut faults) = (LeaseWish { folder, test, insist: somebody_waits }, 0);
    while let Lease { question: Some(question), id } = api.post("/v1/leases", &wish)? {
        match api.post::<Done>(&format!("/v1/leases/{id}"), &ask_claude(&home, question)?) {
            Ok(_) if test => break,
            Ok(_) => faults = 0,
            // An unusable answer costs only its own batch, so somebody who waits gets through them all.
            Err(ApiError::Refused(problem))
                if problem.status == 503 && !test && (faults < MOST_FAULTS || somebody_waits) =>
            {
                faults += 1
            }
            Err(fault) => return Err(fault.into()),
        }
        wish.insist = false;
    }
    Ok(())
}

/// Where Claude Code would send a request, going by the variables that it inherits. Empty for a cloud's own endpoint.
fn destinations() -> Vec<String> {
    let variable =
        |name: &str| env::var(name).ok().filter(|value| !matches!(value.to_lowercase().as_str(), "" | "0" | "false"));
    let clouds = Vec::from_iter(
        CLOUDS
            .iter()
            .filter(|(switch, _)| variable(switch).is_some())
            .map(|(_, url)| variable(url).unwrap_or_default()),
    );
    let direct = || variable("ANTHROPIC_BASE_URL").or(Provider::Anthropic.default_url().map(String::from));
    if clouds.is_empty() { Vec::from_iter(direct()) } else { clouds }
}

fn ask_claude(home: &Home, question: Question) -> Result<WorkerReport> {
    let Some(program) = memward_agents::environment::on_path("claude").filter(|program| program.is_absolute()) else {
        return Ok(WorkerReport::NotInstalled);
    };
    let policy = Policy::load()?;
    if !destinations().iter().all(|url| policy.allows_url(Provider::Claude, url)) {
        return Ok(WorkerReport::Forbidden);
    }
    let mut command = Command::new(program);
    command
        .args([
            "-p",
            "--safe-mode",
            "--setting-sources",
            "",
            "--tools",
            "",
            "--strict-mcp-config",
            "--disable-slash-commands",
        ])
        .args(["--no-session-persistence", "--effort", "low", "--output-format", "json", "--model", &question.model])
        .args(["--system-prompt", &question.system, "--json-schema", &question.schema.to_string()])
        .envs([
            (GUARD, "1"),
            ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
            ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", &question.max_output_tokens.to_string()),
        ]);
    for name in SESSION_VARIABLES {
        command.env_remove(name);
    }
    let daemon = launch::running(home)?;
    let mut child = command
        .current_dir(home.run())
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot run claude")?;

    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("claude has no pipes")?;
    thread::spawn(move || stdin.write_all(question.prompt.replace('@', DEFUSED_AT).as_bytes()));
    let (sender, printed) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        stdout.take(PRINTED_BYTES).read_to_end(&mut bytes).map(|_| sender.send(bytes))
    });

    let (deadline, mut finished) = (Instant::now() + TIMEOUT, false);
    // Stopping the daemon, as `uninstall` does, ends the call too.
    while !finished && Instant::now() < deadline && launch::running(home).is_ok_and(|now| now == daemon) {
        thread::sleep(POLL);
        finished = !matches!(child.try_wait(), Ok(None));
    }
    // The whole group, even after a clean exit: a child that it forked may live on.
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    child.wait()?;
    Ok(match printed.recv_timeout(Duration::from_secs(1)) {
        Ok(bytes) if finished => WorkerReport::Printed(
            text::head(&String::from_utf8_lossy(&bytes), PRINTED_BYTES as usize).replace(DEFUSED_AT, "@"),
        ),
        _ => WorkerReport::TimedOut,
    })
}
