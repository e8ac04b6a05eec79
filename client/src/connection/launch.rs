//! Starting and stopping the daemon.

use super::{Api, ApiError, Result, client_setting};
use memward_config::{Home, TABLE, TokenName, host, owned, paths};
use memward_protocol::{
    status::{Service, Status},
    text, version,
};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

pub const LAUNCHD_LABEL: &str = "memward.daemon";
const POLL: Duration = Duration::from_millis(2);
/// How long a daemon gets to finish before it is killed. What it acknowledged is on disk either way.
const GRACE: Duration = Duration::from_secs(5);
/// How long a daemon that has ended gets to be collected by its parent.
const REAPING: Duration = Duration::from_secs(2);
/// A daemon whose lock was deleted cannot be found, and ends by itself within this time.
const LEAVING: Duration = Duration::from_millis(400);
/// How much is read of what a daemon that cannot start has printed.
const COMPLAINT_BYTES: u64 = 2_000;
/// With less time than this left, no passphrase is asked for.
const LEAST_TIME_TO_UNLOCK: Duration = Duration::from_secs(1);
/// The time that is kept for the call that follows an unlock.
const TIME_AFTER_UNLOCK: Duration = Duration::from_millis(300);

const NETWORK_VARIABLES: &[&str] = &["HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];

/// The variables that a new daemon inherits.
#[derive(Clone, Copy, PartialEq)]
pub enum Inherit {
    /// None of them, since a hook's environment holds the agent's own keys.
    Nothing,
    /// The variables that are settings, proxies or certificates.
    Settings,
}

/// `memwardd` beside this program. PATH is not searched: a project can put a folder of its own there.
pub fn daemon_program() -> PathBuf {
    let client = std::env::current_exe().unwrap_or_default();
    client.canonicalize().unwrap_or(client).with_file_name("memwardd")
}

/// One of memward's programs by the link that a package manager keeps through upgrades, if there is one.
pub fn by_stable_link(program: PathBuf) -> std::io::Result<PathBuf> {
    let link = memward_agents::environment::stable_program()?.with_file_name(program.file_name().unwrap_or_default());
    Ok(if paths::is_same_file(&link, &program) { link } else { program })
}

/// Guards against replacing a daemon with itself, again and again, where only the client was upgraded.
pub fn has_newer_daemon_than(running: &str) -> bool {
    let Ok(output) = Command::new(daemon_program()).arg("--version").env_clear().output() else { return false };
    let printed = String::from_utf8_lossy(&output.stdout);
    version::is_newer(printed.trim_start_matches("memwardd "), running)
}

/// Starts the daemon, or waits for the client that is doing so, until `dial` gets through.
pub fn start<T>(
    home: &Home,
    inherit: Inherit,
    deadline: Instant,
    mut dial: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    home.prepare()?;
    host::ensure_not_open_elsewhere(home).map_err(|fault| ApiError::unreachable(fault.to_string()))?;
    if home.service() == Service::User {
        return await_service(home, deadline, dial);
    }
    let mut start_lock = None;
    let mut child = None;
    let outcome = loop {
        match dial() {
            Ok(Some(stream)) => break Ok(stream),
            Ok(None) if Instant::now() < deadline => {}
            Ok(None) => break Err(ApiError::Silent),
            Err(fault) => break Err(fault),
        }
        if start_lock.is_none() {
            start_lock = owned::try_lock(&home.start_lock())?;
        } else if let Some(started) = child.take() {
            child = still_running(started)?;
        } else {
            child = Some(spawn(home, inherit)?);
        }
        sleep(if start_lock.is_some() { POLL } else { 4 * POLL });
    };
    // A long-lived client, such as the MCP server, would otherwise keep a stopped daemon as a zombie.
    if let Some(mut child) = child {
        std::thread::spawn(move || child.wait());
    }
    outcome
}

/// Gives the new daemon back while it runs. `None` if it must be started again, and an error if it cannot start.
fn still_running(mut child: Child) -> Result<Option<Child>> {
    match child.try_wait() {
        Ok(None) | Err(_) => Ok(Some(child)),
        // The new daemon found the lock taken: the last one is still on its way out.
        Ok(Some(status)) if status.success() => {
            sleep(5 * POLL);
            Ok(None)
        }
        Ok(Some(status)) => Err(failure(child, status)),
    }
}

/// Waits for the daemon that a service manager starts. systemd holds the socket open, so there is nothing to wait for.
/// launchd is asked to start it, and takes up to a second if it has only just ended.
fn await_service<T>(home: &Home, deadline: Instant, mut dial: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let mut patience = Duration::ZERO;
    let mut cause = String::new();
    if cfg!(target_os = "macos") {
        let mut kickstart = Command::new("/bin/launchctl");
        kickstart
            .args(["kickstart", &launchd_service()])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if let Ok(mut child) = kickstart.spawn() {
            std::thread::spawn(move || child.wait());
        }
        patience = Duration::from_secs(3);
        cause = format!("look for the cause in {}, then ", home.logs()[0].display());
    }
    let deadline = deadline.min(Instant::now() + patience);
    loop {
        if let Some(stream) = dial()? {
            return Ok(stream);
        }
        if Instant::now() >= deadline {
            return Err(ApiError::unreachable(format!(
                "memward's service is not listening: {cause}run `memward service install` again, or `memward service uninstall`",
            )));
        }
        sleep(10 * POLL);
    }
}

/// The user's service, as `launchctl` names it.
pub fn launchd_service() -> String {
    format!("gui/{}/{LAUNCHD_LABEL}", nix::unistd::geteuid())
}

/// Starts the daemon, unless it runs, with the settings and proxy variables of this process.
pub fn start_with_settings(home: &Home) -> Result<Status> {
    Api::new(home.clone(), TokenName::Agent).starting_with(Inherit::Settings).status()
}

fn spawn(home: &Home, inherit: Inherit) -> Result<Child> {
    let program = daemon_program();
    let mut command = Command::new(&program);
    command.arg("--detach").env_clear().env(Home::VARIABLE, home.root()).current_dir("/");
    if inherit == Inherit::Settings {
        for name in setting_variables() {
            if let Some(value) = std::env::var_os(&name) {
                command.env(name, value);
            }
        }
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().map_err(|cause| {
        ApiError::unreachable(format!(
            "cannot run {}: {cause}: install memward again, which brings all its programs",
            program.display()
        ))
    })
}

/// The names of the variables that `Inherit::Settings` passes on.
fn setting_variables() -> Vec<String> {
    let mut names = Vec::new();
    for spec in TABLE.iter().filter(|spec| !spec.follows_the_client()) {
        names.push(spec.variable());
        names.extend(spec.claude_mem.map(String::from));
    }
    for name in NETWORK_VARIABLES {
        names.push(name.to_string());
        names.push(name.to_lowercase());
    }
    names
}

fn failure(child: Child, status: ExitStatus) -> ApiError {
    let mut said = String::new();
    if let Some(stderr) = child.stderr {
        let _ = stderr.take(COMPLAINT_BYTES).read_to_string(&mut said);
    }
    let cause = if said.trim().is_empty() { format!("{status}: install memward again") } else { text::one_line(&said) };
    ApiError::unreachable(format!("the daemon cannot start: {cause}"))
}

/// Runs `memward unlock` if a command gives the passphrase, and returns whether that succeeded in time. It may go on
/// after the deadline, while a password manager asks its own question.
pub fn unlock(home: &Home, deadline: Instant) -> bool {
    // A hook in mid-session spools instead, or each would put the same question.
    if deadline <= Instant::now() + LEAST_TIME_TO_UNLOCK {
        return false;
    }
    let Ok(Some(_)) = client_setting(home, "key.passphrase_command") else { return false };
    let Ok(program) = std::env::current_exe() else { return false };
    let mut command = Command::new(program);
    command.arg("unlock").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let Ok(mut child) = command.spawn() else { return false };

    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));
    let patience = deadline.saturating_duration_since(Instant::now()).saturating_sub(TIME_AFTER_UNLOCK);
    ended.recv_timeout(patience).is_ok_and(|status| status.is_ok_and(|status| status.success()))
}

/// The daemon's process. The lock needs no token and no answer, so it shows a frozen daemon too. The socket's peer would not
/// do: under socket activation that is systemd.
pub fn running(home: &Home) -> Result<Option<Pid>> {
    // Another host's process number would name some other process here.
    host::ensure_not_open_elsewhere(home).map_err(|fault| ApiError::unreachable(fault.to_string()))?;
    Ok(owned::claimant(&home.daemon_lock())?)
}

/// Returns whether `done` came true in time.
fn wait_until(deadline: Instant, done: impl Fn() -> bool) -> bool {
    while !done() && Instant::now() < deadline {
        sleep(POLL);
    }
    done()
}

/// Returns once the daemon has let go of its lock.
pub fn ask_to_stop(home: &Home, deadline: Instant) -> Result<()> {
    let Some(pid) = running(home)? else { return Ok(()) };
    let _ = kill(pid, Signal::SIGTERM);
    let has_let_go = || running(home).is_ok_and(|holder| holder != Some(pid));
    if wait_until(deadline, has_let_go) { Ok(()) } else { Err(ApiError::Silent) }
}

/// Returns once the process is gone, and whether there was one.
pub fn stop(home: &Home) -> Result<bool> {
    if !home.daemon_lock().exists() {
        sleep(LEAVING);
    }
    let Some(pid) = running(home)? else { return Ok(false) };
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let _ = kill(pid, signal);
        // A suspended process takes SIGTERM only once it runs again.
        let _ = kill(pid, Signal::SIGCONT);
        if wait_until(Instant::now() + GRACE, || has_ended(pid)) {
            // The daemon's parent, usually init, has yet to collect it; in some containers nothing ever does.
            wait_until(Instant::now() + REAPING, || kill(pid, None).is_err());
            // A worker and a sync each leave when they find the daemon gone.
            for lock in [home.worker_lock(), home.sync_queue_lock(), home.sync_lock()] {
                wait_until(Instant::now() + GRACE, || !lock.exists() || !matches!(owned::try_lock(&lock), Ok(None)));
            }
            return Ok(true);
        }
    }
    Err(ApiError::unreachable(format!("the daemon (pid {pid}) does not end even when killed: check its disk")))
}

fn has_ended(pid: Pid) -> bool {
    let is_zombie = || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    kill(pid, None).is_err() || is_zombie()
}
