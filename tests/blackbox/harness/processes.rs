//! The processes that run a sandbox's own copy of the binaries. A daemon detaches from whatever started it,
//! and a frozen one cannot be asked for its pid, so they are found by the path of their executable.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{PATIENCE, Sandbox, eventually};

impl Sandbox {
    /// A sandbox whose daemon has started, for tests that are not about the first start.
    pub fn running() -> Self {
        let sandbox = Self::new();
        sandbox.memward(&["daemon", "start"]).text();
        sandbox
    }

    /// Starts the daemon unless it runs already.
    pub fn start_daemon(&self) -> Pid {
        self.memward(&["daemon", "start"]).text();
        Pid::from_raw(self.status()["pid"].as_i64().unwrap().try_into().unwrap())
    }

    pub fn stop_daemon(&self) {
        self.memward(&["daemon", "stop"]).text();
    }

    pub fn is_listening(&self) -> bool {
        std::os::unix::net::UnixStream::connect(self.state("run/daemon.sock")).is_ok()
    }

    pub fn daemons(&self) -> Vec<Pid> {
        // Linux appends " (deleted)" to the name of an executable that was replaced.
        let is_daemon = |program: &PathBuf| program.file_name().unwrap().to_string_lossy().starts_with("memwardd");
        self.processes().filter(|(_, program)| is_daemon(program)).map(|(pid, _)| pid).collect()
    }

    /// Stops the daemon and makes every start fail, until [`Self::install`] is called.
    pub fn break_daemon(&self) {
        self.stop_daemon();
        std::fs::remove_file(self.bin.join("memwardd")).unwrap();
        std::os::unix::fs::symlink("/usr/bin/false", self.bin.join("memwardd")).unwrap();
    }

    /// Signals the running daemon. After SIGKILL, waits until it is gone.
    pub fn signal_daemon(&self, signal: Signal) {
        let daemons = self.daemons();
        assert!(!daemons.is_empty(), "no daemon is running");
        daemons.iter().for_each(|&pid| kill(pid, signal).unwrap());
        if signal == Signal::SIGKILL {
            eventually("the daemon is gone", || !self.daemons().iter().any(|pid| daemons.contains(pid)));
            eventually("its socket is closed", || daemons.iter().all(|&pid| have_threads_ended(pid)));
        }
    }

    /// Runs while a test unwinds, so it must not panic.
    pub(super) fn kill_processes(&self) {
        let start = Instant::now();
        while self.processes().filter(|(pid, _)| kill(*pid, Signal::SIGKILL).is_ok()).count() > 0
            && start.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn processes(&self) -> impl Iterator<Item = (Pid, PathBuf)> {
        executables().into_iter().filter(|(_, program)| program.starts_with(&self.root))
    }
}

/// On Linux a killed process loses its program's name while its other threads still hold its files.
fn have_threads_ended(pid: Pid) -> bool {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let mut states = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok());
    states.all(|status| status.contains("State:\tZ"))
}

#[cfg(target_os = "linux")]
fn executables() -> Vec<(Pid, PathBuf)> {
    let describe = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        // Only root can follow `exe` of a process that has turned core dumps off.
        let program = entry.path().join("exe").read_link().ok().or_else(|| {
            std::fs::read_to_string(entry.path().join("cmdline")).ok()?.split('\0').next().map(PathBuf::from)
        });
        Some((Pid::from_raw(pid), program?))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect()
}

#[cfg(not(target_os = "linux"))]
fn executables() -> Vec<(Pid, PathBuf)> {
    let describe = |line: &str| {
        let (pid, program) = line.trim_start().split_once(' ')?;
        Some((Pid::from_raw(pid.parse().ok()?), PathBuf::from(program.trim_start())))
    };
    let listing = std::process::Command::new("ps").args(["-Aww", "-o", "pid=", "-o", "comm="]).output();
    String::from_utf8_lossy(&listing.map(|done| done.stdout).unwrap_or_default()).lines().filter_map(describe).collect()
}
