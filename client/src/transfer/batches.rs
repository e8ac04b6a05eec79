//! Sends imported records in requests that stay within the body limit.

use crate::api::Api;
use anyhow::{Result, ensure};
use memward_protocol::project::{Placement, Project};
use memward_protocol::transfer::{Import, Imported, Portable};
use memward_protocol::{limits, private, text::counted};

/// Hooks wait for the store while it takes a batch.
const RECORDS_PER_BATCH: usize = 500;
const ROOM: usize = limits::REQUEST_BYTES - 2 * limits::PATH_BYTES;

pub struct Batches {
    api: Api,
    batch: Import,
    bytes: usize,
    done: Imported,
}

/// A record that is within the limits and has lost its private text, with its size as JSON.
pub struct Fit(pub Portable, usize);

impl Fit {
    pub fn new(mut record: Portable) -> Result<Self> {
        record.check().map_err(anyhow::Error::msg)?;
        let content = &mut record.content;
        let texts = [&mut content.title, &mut content.narrative].into_iter().chain(&mut content.facts);
        for text in texts.chain(content.summary.texts_mut()) {
            *text = private::strip(text).into_owned();
        }
        if record.check().is_err() {
            record.content.title = "(private)".into();
        }
        // The project's name may yet be changed for another.
        let bytes = serde_json::to_vec(&record)?.len() + limits::LABEL_BYTES;
        ensure!(bytes <= ROOM, "as JSON a record may have {ROOM} bytes: split it");
        Ok(Self(record, bytes))
    }
}

impl Batches {
    /// `terms` has no records.
    pub fn new(api: Api, terms: Import) -> Self {
        Self { api, batch: terms, bytes: 0, done: Imported::default() }
    }

    /// Gives `folder` a project, of this name if it can, and returns the name that it has.
    pub fn place(&mut self, name: &str, folder: &str) -> Result<String> {
        if self.batch.dry_run {
            return Ok(name.into());
        }
        Ok(self.api.post::<Project>("/v1/projects", &Placement { name: name.into(), folder: folder.into() })?.name)
    }

    pub fn add(&mut self, Fit(record, bytes): Fit) -> Result<()> {
        if self.bytes + bytes > ROOM || self.batch.records.len() == RECORDS_PER_BATCH {
            self.send()?;
        }
        self.bytes += bytes;
        self.batch.records.push(record);
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let Imported { added, skipped } = self.api.post("/v1/import", &self.batch)?;
        self.done = Imported { added: self.done.added + added, skipped: self.done.skipped + skipped };
        (self.batch.records, self.bytes) = (vec![], 0);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Imported> {
        self.send()?;
        Ok(self.done)
    }
}

pub fn tell(Imported { added, skipped }: &Imported, dry_run: bool) -> String {
    format!("{} {}; {skipped} already here or forgotten.", super::verb(dry_run), counted(*added, "record"))
}
