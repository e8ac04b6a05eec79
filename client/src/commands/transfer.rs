//! `export` and `import`: records as JSON Lines.

use super::{Options, as_admin};
use crate::{api::Api, terminal, workspace::Workspace};
use anyhow::{Context, Result, anyhow, bail, ensure};
use memward_protocol::record::{ExportPage, Import, Imported, Portable, Within};
use memward_protocol::{limits, private, text::counted};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;

const RECORDS_PER_BATCH: usize = 500;

#[derive(clap::Args)]
pub struct ExportArguments {}

pub fn export(options: &Options, _: ExportArguments) -> Result<()> {
    let (mut api, within, mut out) =
        (as_admin()?, options.within(&Workspace::here()?), BufWriter::new(io::stdout().lock()));
    let mut cursor = Some(0);
    while let Some(after) = cursor {
        let page: ExportPage = api.get("/v1/export", &(&within, serde_json::json!({"after": after})))?;
        for record in &page.records {
            writeln!(out, "{}", terminal::json_line(record)?)?;
        }
        cursor = page.next;
    }
    Ok(out.flush()?)
}

#[derive(clap::Args)]
pub struct ImportArguments {
    /// A record on each line, of which only `title` is required; `-` is standard input
    file: PathBuf,
}

pub fn import(options: &Options, ImportArguments { file }: ImportArguments) -> Result<()> {
    let input: Box<dyn Read> = match file.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(std::fs::File::open(&file).with_context(|| format!("cannot open {}", file.display()))?),
    };
    let mut batches = Batches::new(as_admin()?, options.within(&Workspace::here()?));
    let (mut input, mut line) = (BufReader::new(input), Vec::new());
    for number in 1.. {
        line.clear();
        if input.by_ref().take(2 * limits::REQUEST_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if let Err(cause) = parse(&line).and_then(|record| record.map_or(Ok(()), |record| batches.add(record))) {
            let Imported { added, .. } = batches.finish()?;
            bail!(
                "line {number}: {cause:#}. {} added before it; importing the file again adds only the rest",
                counted(added, "record")
            );
        }
    }
    let done = batches.finish()?;
    options.report(
        &done,
        format_args!("Added {}; {} already here or forgotten.", counted(done.added, "record"), done.skipped),
    )
}

/// `None` for a blank line.
fn parse(line: &[u8]) -> Result<Option<Portable>> {
    ensure!(line.len() < 2 * limits::REQUEST_BYTES, "a record may have {} bytes: split it", limits::RECORD_BYTES);
    let line = std::str::from_utf8(line).map_err(|_| anyhow!("it is not UTF-8: save the file in that encoding"))?;
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.is_empty() {
        return Ok(None);
    }
    ensure!(
        line.starts_with('{') && line.len() > 1,
        "each line must be one whole JSON object, as `memward export` and `jq -c` write them"
    );
    let mut record: Portable =
        serde_json::from_str(line).map_err(|cause| anyhow!(cause.to_string().replace(" at line 1 ", " at ")))?;
    record.check().map_err(anyhow::Error::msg)?;
    let content = &mut record.content;
    for text in [&mut content.title, &mut content.narrative]
        .into_iter()
        .chain(&mut content.facts)
        .chain(content.summary.texts_mut())
    {
        *text = private::strip(text).into_owned();
    }
    if content.title.trim().is_empty() {
        content.title = "(private)".into();
    }
    Ok(Some(record))
}

/// Sends records in requests that stay within the body limit.
struct Batches {
    api: Api,
    batch: Import,
    bytes: usize,
    done: Imported,
}

impl Batches {
    fn new(api: Api, within: Within) -> Self {
        Self { api, batch: Import { within, records: vec![] }, bytes: 0, done: Imported::default() }
    }

    fn add(&mut self, record: Portable) -> Result<()> {
        let (bytes, room) = (serde_json::to_vec(&record)?.len() + 1, limits::REQUEST_BYTES - 2 * limits::PATH_BYTES);
        ensure!(bytes <= room, "as JSON a record may have {room} bytes: split it");
        if self.bytes + bytes > room || self.batch.records.len() == RECORDS_PER_BATCH {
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

    fn finish(mut self) -> Result<Imported> {
        self.send()?;
        Ok(self.done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use memward_protocol::record::Content;
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_exported_line_is_imported_unchanged(
            title in "[a-z][^<]{0,20}", facts in prop::collection::vec("[^<]{0,20}", 0..3),
            uid in prop::option::of("(?s).{0,20}"), millisecond in 0..250_000_000_000_000i64,
        ) {
            let (content, created_at) = (Content { title, facts, ..Content::default() }, jiff::Timestamp::from_millisecond(millisecond).ok());
            let record = Portable { uid, content, created_at, ..Portable::default() };
            prop_assert_eq!(parse(terminal::json_line(&record).unwrap().as_bytes()).unwrap(), Some(record));
        }

        #[test]
        fn a_damaged_line_is_refused_or_gives_a_valid_record(at in 0..100usize, lost in 0..9usize, noise in prop::collection::vec(prop_oneof![4 => 32..127u8, 1 => any::<u8>()], 0..4)) {
            let mut line = br#"{"title":"retry the upload","facts":["twice, then stop"],"type":"bugfix","created_at":"2026-03-31T14:05:00Z"}"#.to_vec();
            line.splice(at..at + lost, noise);
            if let Ok(record) = parse(&line) {
                let record = record.unwrap();
                prop_assert_eq!(record.check(), Ok(()));
                prop_assert_eq!(parse(&serde_json::to_vec(&record).unwrap()).unwrap(), Some(record));
            }
        }

        #[test]
        fn only_a_blank_line_is_passed_over(line in "[ \t\r]{0,3}\\PC{0,8}") {
            prop_assert_eq!(matches!(parse(line.as_bytes()), Ok(None)), line.trim().is_empty());
        }
    }
}
