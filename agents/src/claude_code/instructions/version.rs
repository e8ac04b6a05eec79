//! Claude Code's version, and what it means for AGENTS.md.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use memward_protocol::{named_enum, version::is_newer};

use super::witness::Session;
use crate::environment::on_path;

const READS_AGENTS_MD: &str = "2.1.277";
const READS_IT_EVERYWHERE: &str = "2.1.281";
const TIMEOUT: Duration = Duration::from_secs(10);
const OUTPUT_BYTES: u64 = 256;

named_enum! {
    Evidence, "evidence" { Installed = "installed", LastSession = "last-session" }
}

pub struct Version {
    pub number: String,
    pub evidence: Evidence,
}

impl Version {
    /// Asks the `claude` on the PATH, unless a relative entry would have that be the working tree's.
    pub(super) fn installed() -> Option<Self> {
        let program = on_path("claude").filter(|path| path.is_absolute())?;
        // The output goes to a file, because a pipe that a wrapper's child kept open would never end.
        let mut output = tempfile::tempfile().ok()?;
        let mut command = Command::new(program);
        command.arg("--version").stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null());
        let mut child = command.spawn().ok()?;
        let started = Instant::now();
        while matches!(child.try_wait(), Ok(None)) && started.elapsed() < TIMEOUT {
            std::thread::sleep(Duration::from_millis(10));
        }
        // Neither call does anything to a child that has ended.
        let _ = child.kill();
        let _ = child.wait();
        let mut text = String::new();
        output.rewind().ok()?;
        output.take(OUTPUT_BYTES).read_to_string(&mut text).ok()?;
        Self::parse(&text, Evidence::Installed)
    }

    /// A session shows the version of a Claude Code that is not on the PATH, such as an editor's.
    pub(super) fn seen_in(session: &Session) -> Option<Self> {
        Self::parse(session.version.as_deref()?, Evidence::LastSession)
    }

    fn parse(text: &str, evidence: Evidence) -> Option<Self> {
        let number = text.trim_start().split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        is_newer(number, "0.0.0").then(|| Self { number: number.into(), evidence })
    }

    pub fn predates_agents_md(&self) -> bool {
        is_newer(READS_AGENTS_MD, &self.number)
    }

    pub fn warning(&self) -> Option<String> {
        let fault = if self.predates_agents_md() {
            format!("is too old to read AGENTS.md, which needs {READS_AGENTS_MD}")
        } else if is_newer(READS_IT_EVERYWHERE, &self.number) {
            format!(
                "reads no AGENTS.md on Bedrock, Vertex or Foundry, behind a gateway or with telemetry off, which needs \
                 {READS_IT_EVERYWHERE}"
            )
        } else {
            return None;
        };
        Some(format!("Claude Code {} {fault}: run `claude update`", self.number))
    }
}
