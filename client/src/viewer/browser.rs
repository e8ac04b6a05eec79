//! Opening the link in a browser. Other users can read a program's arguments, so the browser is given a private file
//! that leads to the link.

use memward_config::{Home, owned};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// Returns whether the opener started.
pub fn open(home: &Home, link: &str) -> bool {
    let page = format!(
        r#"<!doctype html><title>memward</title><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open memward</a>"#
    );
    if home.prepare().is_err() || owned::write(&home.viewer_link(), page.as_bytes()).is_err() {
        return false;
    }
    let mut command = Command::new(OPENER);
    command.arg(home.viewer_link()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The opener gets its own process group, or Ctrl-C would close a browser that it started.
    command.process_group(0);
    let Ok(mut opener) = command.spawn() else { return false };
    std::thread::spawn(move || opener.wait());
    true
}

/// Removes the private file.
pub fn withdraw(home: &Home) {
    let _ = std::fs::remove_file(home.viewer_link());
}
