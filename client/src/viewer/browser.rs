//! Opening the link in a browser. Other users can read a program's arguments, so the browser is given a private file
//! that leads to the link.

use memward_config::{Home, owned};
use std::process::{Command, Stdio};

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// Returns whether the opener started.
pub fn open(home: &Home, link: &str) -> bool {
    let page = format!(
        r#"<!doctype html><title>memward</title><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open memward</a>"#
    );
    let written = home.prepare().and_then(|()| owned::write(&home.viewer_link(), page.as_bytes())).ok();
    let started = written.and_then(|()| {
        let mut opener = Command::new(OPENER);
        // Its own group, or Ctrl-C would close a browser that it started.
        std::os::unix::process::CommandExt::process_group(&mut opener, 0);
        opener.arg(home.viewer_link()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
    });
    started.map(|mut opener| std::thread::spawn(move || opener.wait())).is_some()
}

pub fn withdraw(home: &Home) {
    let _ = std::fs::remove_file(home.viewer_link());
}
