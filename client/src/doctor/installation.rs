//! The programs and the home.

use std::env;
use std::path::Path;
use std::process::Command;

use memward_agents::environment::on_path;
use memward_config::{TokenName, owned};
use memward_protocol::version;

use super::{Finding, Subject, or_ok};
use crate::connection::launch;
use crate::mcp;

pub fn programs(subject: &Subject) -> Vec<Finding> {
    let daemon = launch::daemon_program();
    let folder = daemon.parent().unwrap_or(&daemon);
    let mut findings = Vec::new();
    let runs_daemon = subject.elsewhere.is_none();
    if runs_daemon {
        findings.extend(fault_of(&daemon).map(Finding::fail));
    }
    findings.extend(fault_of(&mcp::code::program()).map(Finding::fail));
    findings.extend(path_warning(folder).map(Finding::warn));
    let names = if runs_daemon { "memward, memwardd and memward-code" } else { "memward and memward-code" };
    or_ok(findings, format!("{names} {} in {}", version::current(), folder.display()))
}

/// Why `program` is not a working one of this release, with the remedy.
fn fault_of(program: &Path) -> Option<String> {
    let release = version::current();
    let expected = format!("{} {release}", program.file_name().unwrap_or_default().display());
    let fault = match Command::new(program).arg("--version").env_clear().output() {
        Ok(output) if output.stdout.trim_ascii() == expected.as_bytes() => return None,
        Ok(output) if output.status.success() => format!("is not of release {release}"),
        Ok(output) => format!("fails ({})", String::from_utf8_lossy(&output.stderr).trim()),
        Err(cause) => format!("cannot be run ({cause})"),
    };
    Some(format!("{} {fault}: install memward again, for example with packaging/install.sh", program.display()))
}

/// Warns unless the name `memward` leads to this program, which is installed in `folder`.
fn path_warning(folder: &Path) -> Option<String> {
    let Some(first) = on_path("memward") else {
        return Some(format!("memward is not on the PATH: add {} to run it by name", folder.display()));
    };
    let this = env::current_exe().and_then(|path| path.canonicalize()).ok();
    if first.canonicalize().ok() == this {
        return None;
    }
    Some(format!("the PATH leads to another copy, {}: remove one of the two", first.display()))
}

pub fn home(Subject { home, .. }: &Subject) -> Vec<Finding> {
    if let Err(fault) = home.prepare() {
        return vec![Finding::fail(fault)];
    }
    let mut files = vec![home.database(), home.database_key(), home.token_hashes(), home.spool_key()];
    files.extend(TokenName::ALL.iter().map(|name| home.token(*name)));
    let faults = files.iter().filter_map(|file| owned::open(file).err()).map(Finding::fail);
    or_ok(faults, format_args!("{} is yours and closed to other users", home.root().display()))
}
