//! Where the model's files come from. They stay in memory until they have been checked, so a bad one leaves nothing.

use crate::connection::launch;
use crate::terminal;
use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use memward_config::Policy;
use memward_protocol::embeddings::{FILES, MODEL, ModelFile, REPOSITORY, REVISION, TOTAL_BYTES};
use memward_protocol::text;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const HUB: &str = "https://huggingface.co";
/// Hugging Face's own programs take a mirror's address from this variable.
const MIRROR_VARIABLE: &str = "HF_ENDPOINT";
const DOWNLOAD_REMEDY: &str = "check the network, HTTPS_PROXY and HF_ENDPOINT and try again, or use --from FOLDER";

pub enum Source {
    Hub(String),
    Folder(PathBuf),
}

impl Source {
    pub fn choose(from: Option<PathBuf>, policy: &Policy) -> Result<Self> {
        if let Some(objection) = policy.objection_to_embeddings() {
            bail!(objection);
        }
        if let Some(folder) = from.or_else(|| policy.rules.embeddings_folder.clone()) {
            return Ok(Self::Folder(folder));
        }
        let mirror = std::env::var(MIRROR_VARIABLE).ok().filter(|mirror| !mirror.is_empty());
        Ok(Self::Hub(mirror.as_deref().unwrap_or(HUB).trim_end_matches('/').into()))
    }

    pub fn is_download(&self) -> bool {
        matches!(self, Self::Hub(_))
    }

    pub fn describe(&self) -> String {
        let place = match self {
            Self::Hub(hub) => format!("downloaded from {}/{REPOSITORY}", without_password(hub)),
            Self::Folder(folder) => format!("copied from {}", folder.display()),
        };
        let megabytes = TOTAL_BYTES.div_ceil(1_000_000);
        format!(
            "The model {MODEL} ({megabytes} MB, Apache-2.0, for English) is {place}.\n\
             It runs on this machine, and nothing of your memory is sent anywhere."
        )
    }

    /// The checked files, laid end to end.
    pub fn read(&self) -> Result<Vec<u8>> {
        let progress = terminal::progress("Fetching the model", Some(TOTAL_BYTES as u64));
        let mut files = Vec::with_capacity(TOTAL_BYTES);
        for file in &FILES {
            files.extend(match self {
                Self::Hub(hub) => download(hub, file, &progress)?,
                Self::Folder(folder) => copy(folder, file)?,
            });
        }
        Ok(files)
    }
}

fn without_password(address: &str) -> String {
    match (address.split_once("://"), address.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, place))) => format!("{scheme}://{place}"),
        (None, Some((_, place))) => place.into(),
        (_, None) => address.into(),
    }
}

/// Reads one byte more than the file should have, which is enough to refuse a longer one.
fn read_at_most(from: impl Read, file: &ModelFile) -> std::io::Result<Vec<u8>> {
    let mut content = Vec::new();
    from.take(file.bytes as u64 + 1).read_to_end(&mut content)?;
    Ok(content)
}

fn download(hub: &str, file: &ModelFile, progress: &ProgressBar) -> Result<Vec<u8>> {
    let name = file.name();
    let program = launch::daemon_program();
    let mut command = Command::new(&program);
    command.arg("download").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.spawn().with_context(|| format!("cannot run {}: install memward again", program.display()))?;
    write!(child.stdin.take().expect("it is piped"), "{hub}/{REPOSITORY}/resolve/{REVISION}/{}", file.path)?;
    let content = read_at_most(progress.wrap_read(child.stdout.take().expect("it is piped")), file)?;
    let is_too_long = content.len() > file.bytes;
    if is_too_long {
        child.kill()?;
    }
    let ended = child.wait_with_output()?;
    if !ended.status.success() && !is_too_long {
        let complaint = String::from_utf8_lossy(&ended.stderr);
        bail!("cannot download {name} ({}), so nothing was kept: {DOWNLOAD_REMEDY}", text::one_line(&complaint));
    }
    ensure!(
        file.matches(&content),
        "the download of {name} was cut off or changed (its SHA-256 is wrong), so nothing was kept: {DOWNLOAD_REMEDY}"
    );
    Ok(content)
}

/// The folder is a copy of the repository, or holds the files side by side.
fn copy(folder: &Path, file: &ModelFile) -> Result<Vec<u8>> {
    let remedy = format!("get it from {HUB}/{REPOSITORY}/resolve/{REVISION}/{}", file.path);
    let Some(path) = [file.path, file.name()].map(|path| folder.join(path)).into_iter().find(|path| path.is_file())
    else {
        bail!("{} has no {}: {remedy}", folder.display(), file.name());
    };
    let content = File::open(&path).and_then(|opened| read_at_most(opened, file));
    let content = content.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        file.matches(&content),
        "{} is cut off or changed (its SHA-256 is wrong), so nothing was kept: {remedy}",
        path.display()
    );
    Ok(content)
}
