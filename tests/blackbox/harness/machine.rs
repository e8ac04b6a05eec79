//! A private `/etc` and `/run`, for tests of what an administrator sets up. The machine's own are never written.

use std::fs;
use std::os::unix::fs::chown;

use super::{Run, Sandbox};

/// An account that no machine has.
pub const OTHER_USER: u32 = 54_321;

impl Sandbox {
    /// A sandbox whose thread, and whatever that starts, has its own mounts. `None` where that takes more rights.
    #[cfg(target_os = "linux")]
    pub fn on_own_machine() -> Option<Self> {
        use nix::mount::{MsFlags, mount};
        if nix::sched::unshare(nix::sched::CloneFlags::CLONE_NEWNS).is_err() {
            eprintln!("skipped: private mounts need root");
            return None;
        }
        let none = None::<&str>;
        mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none).unwrap();
        mount(Some("tmpfs"), "/run", Some("tmpfs"), MsFlags::empty(), Some("mode=755")).unwrap();
        ["/run/etc", "/run/work"].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let layers = "lowerdir=/etc,upperdir=/run/etc,workdir=/run/work";
        mount(Some("overlay"), "/etc", Some("overlay"), MsFlags::empty(), Some(layers)).unwrap();
        let _ = fs::remove_dir_all("/etc/memward");
        fs::create_dir_all("/etc/memward/users").unwrap();
        Some(Self::new())
    }

    #[cfg(not(target_os = "linux"))]
    pub fn on_own_machine() -> Option<Self> {
        None
    }

    /// Runs as the account `uid`, in a home of its own. Only root can.
    pub fn as_user(&self, uid: u32, run: Run) -> Run {
        let home = self.root.join(uid.to_string());
        fs::create_dir_all(&home).unwrap();
        chown(&home, Some(uid), Some(uid)).unwrap();
        run.user(uid).env("HOME", home)
    }

    /// `memwardd`, as a service manager starts it once `socket` has a caller.
    pub fn activate(&self, socket: &std::os::unix::net::UnixListener, prepare: impl FnOnce(Run) -> Run) {
        let pass_it = r#"exec 3<&0; LISTEN_PID=$$ LISTEN_FDS=1 exec memwardd "$@""#;
        let mut command = prepare(self.run("sh").args(["-c", pass_it, "sh"])).into_command();
        let socket = std::os::fd::OwnedFd::from(socket.try_clone().unwrap());
        let mut daemon = command.stdin(socket).stderr(std::process::Stdio::null()).spawn().unwrap();
        std::thread::spawn(move || daemon.wait());
    }
}
