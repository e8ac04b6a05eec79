//! The programs and the home.

use std::env;
use std::path::Path;
use std::process::Command;

use memward_config::{TokenName, owned};
use memward_protocol::version;

use super::{Finding, Subject, or_ok};
use crate::{launch, mcp};
use memward_agents::environment::on_path;

pub fn programs(_: &Subject) -> Vec<Finding> {
    let daemon = launch::daemon_program();
    let release = version::current();
    let folder = daemon.parent().unwrap_or(&daemon).display();
    let faults = [&daemon, &mcp::code::program()].map(|program| fault_of(program));
    let this = env::current_exe().and_then(|path| path.canonicalize()).ok();
    let warning = match on_path("memward") {
        None => Some(format!("memward is not on the PATH: add {folder} to run it by name")),
        Some(first) if first.canonicalize().ok() != this => {
            Some(format!("the PATH leads to another copy, {}: remove one of the two", first.display()))
        }
        Some(_) => None,
    };
    let failures = faults.into_iter().flatten().map(Finding::fail);
    let findings = failures.chain(warning.map(Finding::warn));
    or_ok(findings, format_args!("memward, memwardd and memward-code {release} in {folder}"))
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
    Some(format!("{} {fault}: run packaging/install.sh again", program.display()))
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
