//! The `claude` provider. The daemon runs no programs, so this short-lived process leases a batch, runs the user's
//! own Claude Code on it, and hands back what that printed. It never reads Claude Code's login.

use crate::connection::{Api, launch};
use anyhow::{Context, Result, bail};
use hyper::StatusCode;
use memward_agents::claude_code::headless::{self, Batches, Connection, Destination};
use memward_config::provider::default_url;
use memward_config::{Home, Policy, TokenName, owned};
use memward_protocol::compression::{Lease, LeaseRequest, Provider, Question, WorkerReport};
use memward_protocol::text;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, sync::mpsc, thread};

/// This variable is set for Claude Code, whose managed hooks run even in safe mode. A hook that sees it does nothing.
pub const GUARD: &str = "MEMWARD_WORKER";
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);
const PIPE_PATIENCE: Duration = Duration::from_secs(1);
const PRINTED_BYTES: usize = 128 * 1024;
/// Faults in a row after which the worker leaves the rest to a later one.
const MAX_FAULTS: u32 = 4;
/// Claude Code reads and sends the file behind `@path`. A variable turns that off; this holds if the variable changes.
const DEFUSED_AT: &str = "＠";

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

/// Works off every batch in the background.
pub fn start_for_all() -> Result<()> {
    command()?.stderr(Stdio::null()).spawn()?;
    Ok(())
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
    let batches = if somebody_waits { Batches::All } else { Batches::OfTheSession };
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
        let report = ask_claude(&home, batches, question)?;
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

fn is_allowed(connection: &Connection) -> Result<bool> {
    let policy = Policy::load()?;
    Ok(connection.destinations().iter().all(|destination| {
        let url = match destination {
            Destination::Anthropic => default_url(Provider::Anthropic).unwrap_or_default(),
            // The policy has no name for a cloud's own endpoint, so it is allowed only where any address is.
            Destination::Cloud => "",
            Destination::Address(url) => url,
        };
        policy.allows_url(Provider::Claude, url)
    }))
}

fn ask_claude(home: &Home, batches: Batches, question: Question) -> Result<WorkerReport> {
    let Some(program) = memward_agents::environment::on_path("claude").filter(|program| program.is_absolute()) else {
        return Ok(WorkerReport::NotInstalled);
    };
    let connection = Connection::find(batches)?;
    if !is_allowed(&connection)? {
        return Ok(WorkerReport::Forbidden);
    }
    let daemon = launch::running(home)?;
    let mut command = connection.command(&program, &question);
    command.env(GUARD, "1").process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.current_dir(home.run()).spawn().context("cannot run claude")?;

    let mut stdin = child.stdin.take().context("claude has no pipes")?;
    thread::spawn(move || stdin.write_all(question.prompt.replace('@', DEFUSED_AT).as_bytes()));
    let printed = collect(child.stdout.take().context("claude has no pipes")?);
    let complaint = collect(child.stderr.take().context("claude has no pipes")?);

    // Stopping the daemon, as `uninstall` does, ends the call too.
    let finished = wait_while(&mut child, || launch::running(home).is_ok_and(|now| now == daemon));
    // The whole group is killed, even after a clean exit: a child that Claude Code forked may live on.
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    child.wait()?;
    Ok(match printed.recv_timeout(PIPE_PATIENCE) {
        Ok(printed) if finished && printed.trim().is_empty() => {
            WorkerReport::Complained(complaint.recv_timeout(PIPE_PATIENCE).unwrap_or_default())
        }
        Ok(printed) if finished => WorkerReport::Printed(printed.replace(DEFUSED_AT, "@")),
        _ => WorkerReport::TimedOut,
    })
}

/// Reads a pipe to its end in the background, and keeps the start.
fn collect(mut pipe: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, collected) = mpsc::channel();
    thread::spawn(move || -> io::Result<()> {
        let mut bytes = Vec::new();
        pipe.by_ref().take(PRINTED_BYTES as u64).read_to_end(&mut bytes)?;
        io::copy(&mut pipe, &mut io::sink())?;
        let printed = headless::without_credentials(&String::from_utf8_lossy(&bytes));
        let _ = sender.send(text::head(&printed, PRINTED_BYTES).into());
        Ok(())
    });
    collected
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
