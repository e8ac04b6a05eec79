//! What the steps of one sync share: the daemon, the folder, the keys and the state.
//!
//! Every step acts first and notes it in the state afterwards. A kill between the two only repeats the act.

use super::coverage::Range;
use super::folder::{Folder, Kind};
use super::keys::Keyring;
use super::segment::{self, Author, LaterFormat, Segment};
use super::state::{KnownFile, State};
use crate::connection::Api;
use crate::terminal;
use anyhow::Result;
use indicatif::ProgressBar;
use memward_protocol::sync::{Batch, SyncStep};
use std::io::ErrorKind;

pub struct Replica<'a> {
    pub api: &'a mut Api,
    pub state: State,
    pub folder: Folder,
    progress: ProgressBar,
    keyring: Keyring,
    saved: String,
}

/// What came of reading a file.
pub enum Opened {
    Segment {
        segment: Segment,
        digest: String,
    },
    Gone,
    /// It is half copied, altered or foreign, or its key has not arrived.
    Unreadable,
    LaterFormat,
}

impl<'a> Replica<'a> {
    /// `saved` is the state as the daemon has it, so that a sync with nothing to do writes nothing.
    pub fn new(api: &'a mut Api, state: State, saved: String, folder: Folder) -> Self {
        let keyring = Keyring::new(&state.keys);
        Self { api, state, folder, progress: terminal::progress("Syncing files", None), keyring, saved }
    }

    pub fn save(&mut self) -> Result<()> {
        let json = self.state.to_json()?;
        if json != self.saved {
            self.api.sync_step(&SyncStep { state: Some(json.clone()), ..SyncStep::default() })?;
            self.saved = json;
        }
        Ok(())
    }

    pub fn author(&self) -> Author {
        let host = nix::sys::utsname::uname().map(|system| system.nodename().to_string_lossy().into_owned());
        let name = host.unwrap_or_default();
        let home = memward_protocol::uid(&[&name, &self.api.home.root().to_string_lossy()]);
        Author { id: self.state.own.author_id.clone(), home, name }
    }

    pub fn open(&self, name: &str) -> Opened {
        self.progress.inc(1);
        let file = match self.folder.read(name) {
            Ok(file) => file,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Opened::Gone,
            Err(_) => return Opened::Unreadable,
        };
        let Some(plain) = self.keyring.decrypt(&file) else { return Opened::Unreadable };
        match Segment::parse(&plain) {
            Ok(segment) => Opened::Segment { segment, digest: segment::digest(&plain) },
            Err(LaterFormat) => Opened::LaterFormat,
        }
    }

    /// Writes changes from this machine's own feed.
    pub fn write_own(&mut self, covers: Vec<Range>, batches: Vec<Batch>) -> Result<()> {
        let segment = Segment::new(self.author(), covers, batches);
        self.write(&segment, true)?;
        // The time is set even if it goes back, or a clock that was once ahead would silence this machine.
        self.state.heard.remove(&segment.author.id);
        self.state.hear(&segment.author, segment.written_at);
        Ok(())
    }

    /// Writes a new file, unless the folder has this very segment.
    pub fn write(&mut self, segment: &Segment, is_own: bool) -> Result<()> {
        let plain = segment.to_bytes();
        let digest = segment::digest(&plain);
        if self.state.has_segment(&digest) {
            return Ok(());
        }
        self.progress.inc(1);
        let name = Kind::Segment.new_name();
        let stamp = self.folder.write(&name, &self.keyring.encrypt(&plain)?)?;
        let author_id = segment.author.id.clone();
        let file = KnownFile { stamp, digest, author_id, covers: segment.covers.clone(), is_own, needs_check: false };
        self.state.files.insert(name, file);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.folder.remove(name)?;
        self.state.files.remove(name);
        Ok(())
    }
}
