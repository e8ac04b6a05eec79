//! The shared folder, as plain files. Whoever carries it can put anything there, so nothing here trusts a name or a size.

use anyhow::{Result, anyhow};
use memward_config::owned;
use nix::errno::Errno;
use nix::fcntl::OFlag;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

/// No file that memward writes comes near this size.
const FILE_BYTES: u64 = 16 * 1024 * 1024;
const EXTENSION: &str = ".age";
const NAME_BYTES: usize = 12;
/// How a file's name begins until it is whole.
const DRAFT: &str = ".memward-draft-";
/// Another machine's draft is taken for abandoned at this age.
const DRAFT_LIFE: Duration = Duration::from_secs(3600);
/// Operating systems and Syncthing leave these in folders, beside their files that begin with a dot.
const LITTER: &[&str] = &["desktop.ini", "Thumbs.db", "Icon\r", "lost+found", "System Volume Information"];
const SYNCTHING_DRAFT: &str = "~syncthing~";

pub struct Folder {
    pub path: PathBuf,
    /// It marks this machine's drafts.
    writer: String,
}

/// The two kinds of file that memward writes.
#[derive(Clone, Copy)]
pub enum Kind {
    Key,
    Segment,
}

impl Kind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Key => "key-",
            Self::Segment => "",
        }
    }

    /// A name is random, so it tells nothing and no two machines ever write the same file.
    pub fn new_name(self) -> String {
        format!("{}{}{EXTENSION}", self.prefix(), hex::encode(memward_protocol::random::<NAME_BYTES>()))
    }

    pub fn has_name(self, name: &str) -> bool {
        let random = name.strip_prefix(self.prefix()).and_then(|rest| rest.strip_suffix(EXTENSION));
        random.is_some_and(|random| hex::decode(random).is_ok_and(|bytes| bytes.len() == NAME_BYTES))
    }
}

/// Whether a carrier could have made this name from one of memward's, as it does for a conflict copy.
pub fn may_be_a_copy(name: &str) -> bool {
    name.contains(EXTENSION)
}

/// What shows, without reading a file, that it is as it was.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    pub modified: i64,
}

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self { bytes: file.len(), modified: file.mtime().wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec()) }
    }
}

#[derive(Default)]
pub struct Listing {
    pub files: BTreeMap<String, Stamp>,
    /// Folders, links and whatever else is not a regular file.
    pub others: Vec<String>,
}

impl Listing {
    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &String> {
        self.files.keys().filter(move |name| kind.has_name(name))
    }
}

impl Folder {
    pub fn new(path: PathBuf, writer: &str) -> Self {
        Self { path, writer: writer.into() }
    }

    /// Lists all but the carrier's own files. A folder that is not there is empty.
    pub fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        let entries = match fs::read_dir(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(listing),
            entries => entries.map_err(owned::failed("read", &self.path))?,
        };
        for entry in entries {
            let entry = entry.map_err(owned::failed("read", &self.path))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') || name.starts_with(SYNCTHING_DRAFT) || LITTER.contains(&name.as_str()) {
                continue;
            }
            match entry.metadata() {
                Ok(found) if found.is_file() => {
                    listing.files.insert(name, Stamp::of(&found));
                }
                Ok(_) => listing.others.push(name),
                // The carrier has just removed it.
                Err(_) => {}
            }
        }
        Ok(listing)
    }

    /// A file that is too long is cut, and so fails its check.
    pub fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
        let file = OpenOptions::new().read(true).custom_flags(flags.bits()).open(self.path.join(name))?;
        let mut bytes = Vec::new();
        file.take(FILE_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The file appears whole or not at all, and is on disk when this returns.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<Stamp> {
        let write = || {
            let mut draft = tempfile::NamedTempFile::with_prefix_in(self.own_drafts(), &self.path)?;
            draft.write_all(bytes)?;
            flush_to_disk(draft.as_file())?;
            let file = draft.persist(self.path.join(name))?;
            flush_to_disk(&File::open(&self.path)?)?;
            Ok(Stamp::of(&file.metadata()?))
        };
        Ok(write().map_err(owned::failed("write in", &self.path))?)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(anyhow!(owned::failed("remove", &path)(cause))),
            _ => Ok(()),
        }
    }

    /// Removes what a killed sync left, since it may hold text that is forgotten later.
    pub fn remove_drafts(&self) -> Result<()> {
        for entry in fs::read_dir(&self.path).map_err(owned::failed("read", &self.path))?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            let is_abandoned = name.starts_with(DRAFT) && age().is_some_and(|age| age > DRAFT_LIFE);
            if is_abandoned || name.starts_with(&self.own_drafts()) {
                self.remove(&name)?;
            }
        }
        Ok(())
    }

    fn own_drafts(&self) -> String {
        format!("{DRAFT}{}-", self.writer)
    }
}

/// Some network and cloud file systems have no such call, above all for a folder.
fn flush_to_disk(file: &File) -> io::Result<()> {
    let is_unsupported = |errno| matches!(Errno::from_raw(errno), Errno::EINVAL | Errno::ENOTSUP | Errno::ENOSYS);
    match file.sync_all() {
        Err(cause) if cause.raw_os_error().is_some_and(is_unsupported) => Ok(()),
        outcome => outcome,
    }
}
