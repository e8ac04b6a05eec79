//! The lines for `devcontainer.json` and `docker run`.

use std::path::{Path, PathBuf};

use memward_agents::shell::quote;
use memward_config::Home;
use nix::unistd::{getegid, geteuid};
use serde_json::{Value, json};

const EXCLUDE_VARIABLE: &str = "MEMWARD_CAPTURE_EXCLUDE";
/// Where `docker run` is told to mount the working tree.
const WORKSPACE: &str = "/workspace";

pub struct Bind {
    pub source: PathBuf,
    pub target: PathBuf,
}

pub struct Recipe {
    /// What is mounted read-only.
    pub binds: Vec<Bind>,
    pub worktree: PathBuf,
    /// The excluded folders, relative to the working tree.
    pub excluded: Vec<PathBuf>,
    /// This program on the host.
    pub client: PathBuf,
    /// The host's memward home, unless it is the default one.
    pub custom_home: Option<PathBuf>,
}

impl Recipe {
    pub fn devcontainer(&self) -> Value {
        let read_only = |bind: &Bind| mount_option(&from_local_home(&bind.source), &bind.target) + ",readonly";
        let mut start = Vec::new();
        if let Some(home) = &self.custom_home {
            start.extend(["env".into(), format!("{}={}", Home::VARIABLE, from_local_home(home))]);
        }
        start.extend([from_local_home(&self.client), "daemon".into(), "start".into()]);
        let mut members = json!({
            "mounts": Vec::from_iter(self.binds.iter().map(read_only)),
            "initializeCommand": start,
            "postCreateCommand": "memward setup --yes",
        });
        if !self.excluded.is_empty() {
            members["containerEnv"] = json!({EXCLUDE_VARIABLE: self.excluded_under("${containerWorkspaceFolder}")});
        }
        members
    }

    pub fn docker_run(&self) -> String {
        let mount = |source: &Path, target: &Path, mode: &str| {
            let option = mount_option(&source.to_string_lossy(), target) + mode;
            // The shell takes commas and equals signs as they are, and the line reads better without quotes.
            let is_plain = quote(&option.replace([',', '='], "")) == option.replace([',', '='], "");
            format!("--mount {}", if is_plain { option } else { quote(&option) })
        };
        let mut parts = vec![format!("docker run -it --user {}:{}", geteuid(), getegid())];
        parts.extend(self.binds.iter().map(|bind| mount(&bind.source, &bind.target, ",readonly")));
        parts.push(mount(&self.worktree, Path::new(WORKSPACE), ""));
        if !self.excluded.is_empty() {
            parts.push(format!("--env {EXCLUDE_VARIABLE}={}", quote(&self.excluded_under(WORKSPACE))));
        }
        parts.push(format!("--workdir {WORKSPACE} IMAGE"));
        parts.join(" \\\n    ")
    }

    fn excluded_under(&self, workspace: &str) -> String {
        Vec::from_iter(self.excluded.iter().map(|folder| format!("{workspace}/{}", folder.display()))).join(",")
    }
}

/// Docker reads the value of `--mount` as one line of CSV.
fn mount_option(source: &str, target: &Path) -> String {
    let mut source = format!("source={source}");
    if source.contains([',', '"', '\n']) {
        source = format!("\"{}\"", source.replace('"', "\"\""));
    }
    format!("type=bind,{source},target={}", target.display())
}

/// `devcontainer.json` is often committed, so it does not name the user's home.
fn from_local_home(path: &Path) -> String {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(inside) => format!("${{localEnv:HOME}}/{}", inside.display()),
        None => path.display().to_string(),
    }
}

/// An object's members without its braces, to be pasted into another.
pub fn members(object: &Value) -> String {
    format!("{object:#}").trim_start_matches("{\n").trim_end_matches("\n}").into()
}
