//! A small disk under a folder of `~/.memward`, to fill up or make read-only. It needs `Sandbox::on_own_machine`.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use super::Sandbox;

const BYTES: usize = 128 << 20;

pub struct Volume<'a> {
    sandbox: &'a Sandbox,
    folder: PathBuf,
}

impl Sandbox {
    /// An empty disk at [`Self::state`]. It goes when it is dropped.
    pub fn volume(&self, path: &str) -> Volume<'_> {
        let folder = self.state(path);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).unwrap();
        self.run("mount").args(["-t", "tmpfs", "-o", &format!("size={BYTES},mode=700"), "tmpfs"]).arg(&folder).text();
        Volume { sandbox: self, folder }
    }
}

impl Volume<'_> {
    pub fn while_full<T>(&self, work: impl FnOnce() -> T) -> T {
        let ballast = self.folder.join("ballast");
        let end = fs::write(&ballast, vec![0; BYTES + 1]).unwrap_err();
        assert_eq!(end.kind(), ErrorKind::StorageFull);
        let outcome = work();
        fs::remove_file(ballast).unwrap();
        outcome
    }

    /// Files that are open stay writable: the kernel would refuse to remount the disk under them, so it is covered.
    pub fn while_read_only(&self, work: impl FnOnce()) {
        self.sandbox.run("mount").args(["--bind", "-o", "ro"]).args([&self.folder; 2]).text();
        let _cover = Volume { sandbox: self.sandbox, folder: self.folder.clone() };
        work();
    }
}

impl Drop for Volume<'_> {
    fn drop(&mut self) {
        self.sandbox.run("umount").arg("--lazy").arg(&self.folder).outcome();
    }
}
