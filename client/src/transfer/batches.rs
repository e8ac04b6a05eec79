//! Sends imported records in requests that stay within the body limit.

use crate::connection::Api;
use anyhow::{Result, ensure};
use memward_agents::shell::quote;
use memward_protocol::project::{Placement, Project};
use memward_protocol::transfer::{Fingerprints, Import, Imported, Portable};
use memward_protocol::{limits, private, text::counted};

/// Hooks wait for the store while it takes a batch.
const RECORDS_PER_BATCH: usize = 500;
/// What the records of one request may take. The rest is left for the project and the folder.
const BATCH_BYTES: usize = limits::REQUEST_BYTES - 2 * limits::PATH_BYTES;
/// A record that outgrows a batch is sent alone.
const LONE_RECORD_BYTES: usize = limits::LONE_RECORD_REQUEST_BYTES - 2 * limits::PATH_BYTES;

pub struct Batches {
    api: Api,
    batch: Import,
    bytes: usize,
    done: Imported,
}

/// A record that is within the limits and has lost its private text.
pub struct CheckedRecord {
    pub record: Portable,
    /// Its size as JSON.
    bytes: usize,
}

impl CheckedRecord {
    pub fn new(mut record: Portable) -> Result<Self> {
        record.check().map_err(anyhow::Error::msg)?;
        let content = &mut record.content;
        let texts = [&mut content.title, &mut content.narrative].into_iter().chain(&mut content.facts);
        for text in texts.chain(content.summary.texts_mut()) {
            *text = private::strip(text).into_owned();
        }
        // A record that passed before fails now only if its whole text was private.
        if record.check().is_err() {
            record.content.title = "(private)".into();
        }
        // The project's name may yet be changed for another.
        let bytes = serde_json::to_vec(&record)?.len() + limits::LABEL_BYTES;
        let most = if record.is_exported() { LONE_RECORD_BYTES } else { BATCH_BYTES };
        ensure!(bytes <= most, "as JSON a record may have {most} bytes: split it");
        Ok(Self { record, bytes })
    }
}

impl Batches {
    /// Every batch is sent with the options of `terms`, which has no records.
    pub fn new(api: Api, terms: Import) -> Self {
        Self { api, batch: terms, bytes: 0, done: Imported::default() }
    }

    /// The project that records of `name` go to.
    pub fn place(&mut self, name: &str, folder: Option<&String>, source: Option<&str>) -> Result<Project> {
        if self.batch.dry_run {
            return Ok(Project {
                name: name.into(),
                folders: folder.cloned().into_iter().collect(),
                records: 0,
                repositories: Vec::new(),
            });
        }
        let placement = Placement { name: name.into(), folder: folder.cloned(), source: source.map(String::from) };
        Ok(self.api.place_project(&placement)?)
    }

    pub fn restore(&mut self, fingerprints: &Fingerprints) -> Result<()> {
        if !self.batch.dry_run {
            self.done.forgotten += self.api.add_fingerprints(fingerprints)?.forgotten;
        }
        Ok(())
    }

    pub fn add(&mut self, CheckedRecord { record, bytes }: CheckedRecord) -> Result<()> {
        if self.bytes + bytes > BATCH_BYTES || self.batch.records.len() == RECORDS_PER_BATCH {
            self.send()?;
        }
        self.bytes += bytes;
        self.batch.records.push(record);
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let Imported { added, skipped, changed, forgotten: _ } = self.api.import(&self.batch)?;
        self.done.added += added;
        self.done.skipped += skipped;
        self.done.changed += changed;
        self.batch.records.clear();
        self.bytes = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Imported> {
        self.send()?;
        Ok(self.done)
    }
}

/// The line that ends an import.
pub fn outcome(Imported { added, skipped, changed, forgotten }: &Imported, dry_run: bool) -> String {
    let mut line =
        format!("{} {}; {skipped} already here or forgotten.", super::verb(dry_run), counted(*added, "record"));
    if *changed > 0 {
        line += &format!(" Brought {} up to date.", counted(*changed, "record"));
    }
    if *forgotten > 0 {
        line += &format!(" Erased {} that had been forgotten before the backup.", counted(*forgotten, "record"));
    }
    line
}

/// Where a project's records are recalled.
pub fn whereabouts(Project { name, folders, .. }: &Project) -> String {
    match folders.first() {
        Some(folder) => format!("  {name}: {folder}"),
        None if name == memward_protocol::project::PERSONAL => format!("  {name}: every project"),
        None => format!("  {name} has no folder yet. In its folder, run `memward project link {}`", quote(name)),
    }
}
