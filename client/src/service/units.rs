//! What systemd and launchd are given, and how each is told.

use anyhow::{Context, Result};
use memward_config::Home;
use std::path::{Path, PathBuf};

use crate::connection::launch::{LAUNCHD_LABEL, launchd_service};

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Systemd,
    Launchd,
}

fn words(command: &str) -> Vec<String> {
    command.split(' ').map(String::from).collect()
}

fn launchd_domain() -> String {
    format!("gui/{}", nix::unistd::geteuid())
}

impl Manager {
    pub fn of_this_system() -> Self {
        if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd }
    }

    pub fn paths(self) -> Result<Vec<PathBuf>> {
        let user_home = std::env::home_dir().context("cannot find where services go: set HOME")?;
        let config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let units = config.unwrap_or_else(|| user_home.join(".config")).join("systemd/user");
        Ok(match self {
            Self::Systemd => vec![units.join("memward.socket"), units.join("memward.service")],
            Self::Launchd => vec![user_home.join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist"))],
        })
    }

    pub fn files(self, program: &Path, home: &Path) -> Result<Vec<(PathBuf, String)>> {
        let program = self.escape(program)?;
        let home = self.escape(home)?;
        let templates: &[&str] = match self {
            Self::Systemd => &[include_str!("memward.socket"), include_str!("memward.service")],
            Self::Launchd => &[include_str!("memward.daemon.plist")],
        };
        // The template is split first, so that a path which holds a placeholder is not filled in again.
        let fill = |template: &&str| {
            Vec::from_iter(template.split("{home}").map(|part| part.replace("{program}", &program))).join(&home)
        };
        Ok(self.paths()?.into_iter().zip(templates.iter().map(fill)).collect())
    }

    fn escape(self, path: &Path) -> Result<String> {
        // systemd refuses these characters in a program's path however they are written.
        let plain = |text: &&str| !text.contains(|c: char| c.is_control() || "\"'\\$".contains(c));
        let text = path.to_str().filter(plain).with_context(|| {
            format!("a service cannot name {}: move it to a path without quotes, backslashes or $", path.display())
        })?;
        Ok(match self {
            Self::Systemd => text.replace('%', "%%"),
            Self::Launchd => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        })
    }

    /// A command that succeeds if the user has a manager to talk to.
    pub fn probe(self) -> Vec<String> {
        match self {
            Self::Systemd => words("systemctl --user daemon-reload"),
            Self::Launchd => words(&format!("launchctl print {}", launchd_domain())),
        }
    }

    pub fn start(self) -> Result<Vec<Vec<String>>> {
        Ok(match self {
            Self::Systemd => vec![self.probe(), words("systemctl --user enable --now memward.socket")],
            Self::Launchd => {
                let plist = self.paths()?[0].to_string_lossy().into();
                vec![vec!["launchctl".into(), "bootstrap".into(), launchd_domain(), plist]]
            }
        })
    }

    pub fn stop(self) -> Vec<String> {
        match self {
            Self::Systemd => words("systemctl --user disable --now memward.socket memward.service"),
            Self::Launchd => words(&format!("launchctl bootout {}", launchd_service())),
        }
    }

    /// A command that succeeds while the service is still loaded, for a manager whose `stop` returns before that ends.
    pub fn is_loaded(self) -> Option<Vec<String>> {
        (self == Self::Launchd).then(|| words(&format!("launchctl print {}", launchd_service())))
    }

    pub fn log(self, home: &Home) -> String {
        match self {
            Self::Systemd => "journalctl --user -u memward".into(),
            Self::Launchd => home.logs()[0].display().to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_a_path_in_a_property_list() {
        let files = Manager::Launchd.files("/a&b/{home}/memwardd".as_ref(), "/<x>/{program}".as_ref()).unwrap();
        assert!(files[0].1.contains("<string>/a&amp;b/{home}/memwardd</string>"));
        assert!(files[0].1.contains("<string>/&lt;x&gt;/{program}</string>"));
    }
}
