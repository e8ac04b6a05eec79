//! An earlier release, made from this one.

use std::fs;
use std::path::PathBuf;

use super::{PROGRAMS, Sandbox};

impl Sandbox {
    /// Copies the programs with every digit of their version set to 0, and returns that client.
    pub fn older_release(&self) -> PathBuf {
        let mark = concat!("memward-version/", env!("CARGO_PKG_VERSION"));
        let older = mark.replace(char::is_numeric, "0");
        let folder = self.root.join("older");
        fs::create_dir(&folder).unwrap();
        for name in PROGRAMS {
            let mut bytes = fs::read(self.bin.join(name)).unwrap();
            let places: Vec<usize> = memchr::memmem::find_iter(&bytes, mark).collect();
            assert!(!places.is_empty(), "{name} does not hold {mark}");
            places.into_iter().for_each(|at| bytes[at..at + mark.len()].copy_from_slice(older.as_bytes()));
            // Installed by a child: a file open for writing here leaks into other threads' forks (ETXTBSY).
            fs::write(folder.join("patched"), bytes).unwrap();
            self.run("install").args(["patched", name]).cwd(&folder).text();
            if cfg!(target_os = "macos") {
                self.run("codesign").args(["--force", "--sign", "-", name]).cwd(&folder).text();
            }
        }
        folder.join("memward")
    }
}
