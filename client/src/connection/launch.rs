//! Starting and stopping the daemon.

use super::{Api, ApiError, Result, client_setting};
use memward_config::{Home, TABLE, TokenName, owned};
use memward_protocol::{
    status::{Service, Status},
    text, version,
};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(2);
/// How long a daemon gets to finish before it is killed. What it acknowledged is on disk either way.
const GRACE: Duration = Duration::from_secs(5);

const NETWORK_VARIABLES: &[&str] = &["HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];

#[derive(Clone, Copy, PartialEq)]
pub enum Inherit {
    /// A hook's environment holds the agent's own keys.
    Nothing,
    /// The variables that are settings, proxies or certificates.
    Settings,
}

/// `memwardd` beside this program. PATH is not searched: a project can put a folder of its own there.
pub fn daemon_program() -> PathBuf {
    let client = std::env::current_exe().unwrap_or_default();
    client.canonicalize().unwrap_or(client).with_file_name("memwardd")
}

/// Guards against replacing a daemon with itself, again and again, where only the client was upgraded.
pub fn has_newer_daemon_than(running: &str) -> bool {
    let output = Command::new(daemon_program()).arg("--version").env_clear().output();
    output.is_ok_and(|output| {
        version::is_newer(String::from_utf8_lossy(&output.stdout).trim_start_matches("memwardd "), running)
    })
}

/// Starts the daemon, or waits for the client that is doing so, until `dial` gets through.
pub fn start<T>(
    home: &Home,
    inherit: Inherit,
    deadline: Instant,
    mut dial: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    home.prepare()?;
    if home.service() == Service::User {
        return await_service(deadline, dial);
    }
    let (mut turn, mut child) = (None, None::<Child>);
    let outcome = loop {
        match dial() {
            Ok(None) if Instant::now() < deadline => {}
            other => break other.and_then(|stream| stream.ok_or(ApiError::Silent)),
        }
        if turn.is_none() {
            turn = owned::try_lock(&home.start_lock())?;
        } else {
            match child.as_mut().map(|child| child.try_wait().ok().flatten()) {
                None => child = Some(spawn(home, inherit)?),
                // It found the lock taken: the last daemon is still on its way out.
                Some(Some(status)) if status.success() => {
                    child = None;
                    sleep(5 * POLL);
                }
                Some(Some(status)) => return Err(failure(child, status)),
                Some(None) => {}
            }
        }
        sleep(if turn.is_some() { POLL } else { 4 * POLL });
    };
    // A long-lived client, such as the MCP server, would otherwise keep a stopped daemon as a zombie.
    if let Some(mut child) = child {
        std::thread::spawn(move || child.wait());
    }
    outcome
}

/// Waits for the daemon that a service manager starts. systemd holds the socket open, so there is nothing to wait for.
/// launchd starts a daemon that ended within a second.
fn await_service<T>(deadline: Instant, mut dial: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let patience = if cfg!(target_os = "macos") { Duration::from_secs(3) } else { Duration::ZERO };
    let deadline = deadline.min(Instant::now() + patience);
    loop {
        if let Some(stream) = dial()? {
            return Ok(stream);
        }
        if Instant::now() >= deadline {
            return Err(ApiError::unreachable(
                "memward's service is not listening: run `memward service install` again, or `memward service uninstall`",
            ));
        }
        sleep(10 * POLL);
    }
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
        let settings = TABLE.iter().filter(|spec| !spec.follows_the_client());
        let names = settings.flat_map(|spec| [spec.variable()].into_iter().chain(spec.claude_mem.map(String::from)));
        let names = names.chain(NETWORK_VARIABLES.iter().flat_map(|name| [name.to_string(), name.to_lowercase()]));
        command.envs(names.filter_map(|name| Some((name.clone(), std::env::var_os(name)?))));
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().map_err(|cause| {
        ApiError::Unreachable(format!(
            "cannot run {}: {cause}: install memward again, which brings all its programs",
            program.display()
        ))
    })
}

fn failure(child: Option<Child>, status: std::process::ExitStatus) -> ApiError {
    let mut said = String::new();
    if let Some(stderr) = child.and_then(|child| child.stderr) {
        let _ = stderr.take(2_000).read_to_string(&mut said);
    }
    let cause = if said.trim().is_empty() { format!("{status}: install memward again") } else { text::one_line(&said) };
    ApiError::Unreachable(format!("the daemon cannot start: {cause}"))
}

/// Runs `memward unlock` if a command gives the passphrase, and returns whether that succeeded in time. It may go on
/// after the deadline, while a password manager asks its own question.
pub fn unlock(home: &Home, deadline: Instant) -> bool {
    // A hook in mid-session spools instead, or each would put the same question.
    let worth_trying = deadline > Instant::now() + Duration::from_secs(1)
        && client_setting(home, "key.passphrase_command").is_ok_and(|command| command.is_some());
    let spawn = |program| {
        Command::new(program)
            .arg("unlock")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .ok()
    };
    let Some(mut child) = std::env::current_exe().ok().filter(|_| worth_trying).and_then(spawn) else { return false };
    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));
    let patience = deadline.saturating_duration_since(Instant::now()).saturating_sub(Duration::from_millis(300));
    ended.recv_timeout(patience).is_ok_and(|status| status.is_ok_and(|status| status.success()))
}

/// The daemon's process. It needs no token and no answer, so it finds a frozen daemon too. The socket's peer would not
/// do: under socket activation that is systemd.
pub fn running(home: &Home) -> Result<Option<Pid>> {
    Ok(owned::claimant(&home.daemon_lock())?)
}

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
    wait_until(deadline, || running(home).is_ok_and(|now| now != Some(pid))).then_some(()).ok_or(ApiError::Silent)
}

/// Returns once the process is gone, and whether there was one.
pub fn stop(home: &Home) -> Result<bool> {
    let Some(pid) = running(home)? else { return Ok(false) };
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let _ = kill(pid, signal).and_then(|()| kill(pid, Signal::SIGCONT));
        if wait_until(Instant::now() + GRACE, || has_ended(pid)) {
            // Its parent, usually init, has yet to collect it; in some containers nothing ever does.
            wait_until(Instant::now() + Duration::from_secs(2), || kill(pid, None).is_err());
            // A worker ends its call and leaves when it finds the daemon gone.
            wait_until(Instant::now() + GRACE, || !matches!(owned::try_lock(&home.worker_lock()), Ok(None)));
            return Ok(true);
        }
    }
    Err(ApiError::Unreachable(format!("the daemon (pid {pid}) does not end even when killed: check its disk")))
}

fn has_ended(pid: Pid) -> bool {
    kill(pid, None).is_err()
        || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "))
}
