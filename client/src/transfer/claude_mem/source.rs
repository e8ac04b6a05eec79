//! The rows of claude-mem's database or of its JSON export, one at a time.

use super::rows::Table;
use crate::connection::launch;
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub enum Source {
    Database(PathBuf),
    Export(PathBuf),
}

/// Takes a row, or the reason why some cannot be read.
type Take<'a> = &'a mut dyn FnMut(Table, Result<Value>) -> Result<()>;

impl Source {
    pub fn at(path: &Path) -> Result<Self> {
        ensure!(path.is_file(), "there is no file at {}: name claude-mem's database or its export", path.display());
        let is_database = open(path)?.fill_buf()?.starts_with(b"SQLite format 3\0");
        Ok(if is_database { Self::Database(path.into()) } else { Self::Export(path.into()) })
    }

    pub fn each(&self, take: Take) -> Result<()> {
        match self {
            Self::Database(path) => from_database(path, take),
            Self::Export(path) => from_export(path, take),
        }
    }
}

fn open(path: &Path) -> Result<BufReader<File>> {
    Ok(BufReader::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?))
}

/// The client knows no SQL, so `memwardd` reads the database in a process of its own and prints its rows.
fn from_database(path: &Path, take: Take) -> Result<()> {
    let program = launch::daemon_program();
    let mut reader = Command::new(&program);
    reader
        .arg("read-claude-mem")
        .arg(path)
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut reader =
        reader.spawn().with_context(|| format!("cannot run {}: install memward again", program.display()))?;
    let printed = reader.stdout.take().expect("it is piped");
    let taken = take_printed_rows(BufReader::new(printed), take);
    // The reader's pipe is closed by now, so it ends even if rows are left.
    let ended = reader.wait_with_output()?;
    taken?;
    ensure!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr).trim());
    Ok(())
}

fn take_printed_rows(printed: impl BufRead, take: Take) -> Result<()> {
    for line in printed.lines() {
        let mut line: Value = serde_json::from_str(&line?)?;
        let table = line["table"].as_str().unwrap_or_default().parse()?;
        let row = match line["damage"].as_str() {
            Some(damage) => Err(anyhow!("{damage}")),
            None => Ok(line["row"].take()),
        };
        take(table, row)?;
    }
    Ok(())
}

fn from_export(path: &Path, take: Take) -> Result<()> {
    let mut file = open(path)?;
    if file.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        file.consume(BYTE_ORDER_MARK.len());
    }
    let mut export = Export { take, table: None, stopped: None, has_observations: false };
    let read = (&mut export).deserialize(&mut serde_json::Deserializer::from_reader(file));
    let neither = format!("{} is neither claude-mem's database nor its JSON export in UTF-8", path.display());
    match (export.stopped, read) {
        (Some(fault), _) => Err(fault),
        (None, Err(cause)) => bail!("{neither}: see line {}, column {}", cause.line(), cause.column()),
        (None, Ok(())) if !export.has_observations => bail!("{neither}: it has no list of observations"),
        (None, Ok(())) => Ok(()),
    }
}

/// Walks the export's lists without holding them.
struct Export<'a> {
    take: Take<'a>,
    /// The list that is being read.
    table: Option<Table>,
    /// Why `take` failed.
    stopped: Option<anyhow::Error>,
    has_observations: bool,
}

impl<'de> DeserializeSeed<'de> for &mut Export<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        if self.table.is_some() { input.deserialize_seq(self) } else { input.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for &mut Export<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("claude-mem's export")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            self.table = Table::in_export(&key);
            self.has_observations |= self.table == Some(Table::Observations);
            if self.table.is_some() {
                map.next_value_seed(&mut *self)?
            } else {
                map.next_value::<IgnoredAny>().map(drop)?
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while let Some((row, table)) = rows.next_element()?.zip(self.table) {
            self.stopped = (self.take)(table, Ok(row)).err();
            if self.stopped.is_some() {
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
