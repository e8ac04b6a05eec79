//! The programs that the tests take from npm, at the versions pinned in `tests/agents` and `tests/viewer`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The folder of the pinned agents' commands.
pub fn programs() -> PathBuf {
    pinned_in("agents")
}

/// The commands that this folder of `tests` pins, installed again whenever its lock file changes.
pub fn pinned_in(folder: &str) -> PathBuf {
    let pins = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder);
    fs::create_dir_all(&cache).unwrap();
    let turn = File::create(cache.join("install.lock")).unwrap();
    turn.lock().unwrap();
    let wanted = fs::read(pins.join("package-lock.json")).unwrap();
    // Inside node_modules, which npm clears first, so that an interrupted install leaves no receipt.
    let receipt = cache.join("node_modules/.installed");
    if !fs::read(&receipt).is_ok_and(|installed| installed == wanted) {
        for name in ["package.json", "package-lock.json"] {
            fs::copy(pins.join(name), cache.join(name)).unwrap();
        }
        // npm keeps the developer's environment: it holds their registry and proxy.
        let npm = Command::new("npm").args(["ci", "--no-audit", "--no-fund"]).current_dir(&cache).output();
        let npm = npm.expect("the tests with a real agent need npm: install Node.js, or pass `-- --skip real_`");
        assert!(npm.status.success(), "npm ci failed:\n{}", String::from_utf8_lossy(&npm.stderr));
        fs::write(receipt, wanted).unwrap();
    }
    cache.join("node_modules/.bin")
}
