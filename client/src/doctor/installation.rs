//! The programs and the home.

use std::env;
use std::process::Command;

use memward_config::{TokenName, owned};
use memward_protocol::version;

use super::{Finding, Level, Patient, or_well};
use crate::launch;
use crate::setup::on_path;

pub fn programs(_: &Patient) -> Vec<Finding> {
    let (daemon, release) = (launch::daemon_program(), version::current());
    let folder = daemon.parent().unwrap_or(&daemon).display();
    let fault = match Command::new(&daemon).arg("--version").env_clear().output() {
        Ok(output) if output.stdout.trim_ascii() == format!("memwardd {release}").as_bytes() => None,
        Ok(output) if output.status.success() => Some(format!("is not of release {release}")),
        Ok(output) => Some(format!("fails ({})", String::from_utf8_lossy(&output.stderr).trim())),
        Err(cause) => Some(format!("cannot be run ({cause})")),
    };
    let fault = fault.map(|fault| format!("{} {fault}: run packaging/install.sh again", daemon.display()));
    let this = env::current_exe().and_then(|path| path.canonicalize()).ok();
    let warning = match on_path("memward") {
        None => Some(format!("memward is not on the PATH: add {folder} to run it by name")),
        Some(first) if first.canonicalize().ok() != this => {
            Some(format!("the PATH leads to another copy, {}: remove one of the two", first.display()))
        }
        Some(_) => None,
    };
    let findings = [fault.map(|fault| Level::Fail.because(fault)), warning.map(|warning| Level::Warn.because(warning))];
    or_well(findings.into_iter().flatten(), format_args!("memward and memwardd {release} in {folder}"))
}

pub fn home(Patient { home, .. }: &Patient) -> Vec<Finding> {
    if let Err(fault) = home.prepare() {
        return vec![Level::Fail.because(fault)];
    }
    let mut files = vec![home.database(), home.database_key(), home.token_hashes(), home.spool_key()];
    files.extend(TokenName::ALL.iter().map(|name| home.token(*name)));
    let faults = files.iter().filter_map(|file| owned::open(file).err()).map(|fault| Level::Fail.because(fault));
    or_well(faults, format_args!("{} is yours and closed to other users", home.root().display()))
}
