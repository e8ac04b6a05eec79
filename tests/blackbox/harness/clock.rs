//! A wall clock for the sandbox's processes alone, through libfaketime.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use super::{Sandbox, eventually};

pub struct Clock {
    library: PathBuf,
    offset: PathBuf,
}

impl Clock {
    /// `None` where libfaketime is not installed.
    pub fn of(sandbox: &Sandbox) -> Option<Self> {
        let folders =
            [format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH), "/usr/lib64".into(), "/usr/lib".into()];
        let mut places = folders.iter().map(|folder| PathBuf::from(folder).join("faketime/libfaketimeMT.so.1"));
        // The confined daemon can read only its own folders.
        let clock = Self { library: places.find(|place| place.exists())?, offset: sandbox.state("data/clock") };
        fs::DirBuilder::new().recursive(true).mode(0o700).create(sandbox.state("data")).unwrap();
        clock.set(0);
        Some(clock)
    }

    /// Puts the clock this many hours from the true time, in running processes too.
    pub fn set(&self, hours: i64) {
        let draft = self.offset.with_extension("next");
        fs::write(&draft, format!("{hours:+}h\n")).and_then(|()| fs::rename(&draft, &self.offset)).unwrap();
    }

    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("LD_PRELOAD", self.library.display().to_string()),
            ("FAKETIME_TIMESTAMP_FILE", self.offset.display().to_string()),
            ("FAKETIME_NO_CACHE", "1".into()),
            // A real jump leaves the monotonic clock alone.
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
            ("NO_FAKE_STAT", "1".into()),
        ]
    }

    /// Starts the daemon on this clock. A client would start it with a cleared environment.
    pub fn start_daemon(&self, sandbox: &Sandbox) {
        sandbox.stop_daemon();
        let daemon = self.env().iter().fold(sandbox.run("memwardd"), |run, (name, value)| run.env(name, value));
        let mut daemon = daemon.into_command().stderr(std::process::Stdio::null()).spawn().unwrap();
        let pid = daemon.id();
        std::thread::spawn(move || daemon.wait());
        eventually("the daemon listens", || sandbox.is_listening());
        // The confined daemon cannot remove these, and they would fail the next process that has its number.
        for name in ["faketime_shm", "sem.faketime_sem"] {
            let _ = fs::remove_file(format!("/dev/shm/{name}_{pid}"));
        }
    }
}
