//! Edits to a JSON settings file that belongs to another program.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::value::RawValue;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A JSON object on disk, with edits that are not yet saved.
///
/// Members stay raw text until they are edited. A round trip through `Value` would respell numbers, and would
/// refuse the half emoji that JavaScript leaves behind when it cuts a string.
pub struct JsonFile {
    path: PathBuf,
    original: String,
    members: Vec<(String, String)>,
    changes: Vec<String>,
}

impl JsonFile {
    /// A missing or blank file counts as an empty object.
    pub fn read(path: &Path) -> Result<Self> {
        let original = read_or_empty(path)?;
        let members = members(original.trim_start_matches(BYTE_ORDER_MARK)).map_err(|error| {
            anyhow!("{} is not a valid JSON object ({error}) and was left alone: correct it", path.display())
        })?;
        Ok(Self { path: path.to_owned(), original, members, changes: Vec::new() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What saving would do, in words. Empty when the file is already as wanted.
    pub fn changes(&self) -> &[String] {
        &self.changes
    }

    /// A top-level member, or `Null` without one.
    pub fn get(&self, key: &str) -> Result<Value> {
        let Some((_, text)) = self.members.iter().find(|(name, _)| name == key) else { return Ok(Value::Null) };
        serde_json::from_str(text).with_context(|| format!("cannot read \"{key}\" in {}", self.path.display()))
    }

    /// Lets `edit` change a top-level member, where `Null` stands for none. `change` describes the edit.
    pub fn edit(&mut self, key: &str, change: String, edit: impl FnOnce(&mut Value) -> Result<()>) -> Result<()> {
        let before = self.get(key)?;
        let mut after = before.clone();
        edit(&mut after).map_err(|error| anyhow!("{} was left alone: {error}", self.path.display()))?;
        if after == before {
            return Ok(());
        }
        let text = self.render(&after)?;
        match self.members.iter().position(|(name, _)| name == key) {
            Some(index) if after.is_null() => drop(self.members.remove(index)),
            Some(index) => self.members[index].1 = text,
            None => self.members.push((key.to_owned(), text)),
        }
        self.changes.push(change);
        Ok(())
    }

    /// Replaces the file in one step, keeping its mode, its owner and any symbolic link that leads to it.
    pub fn save(&self) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        let failed = || format!("cannot write {}: make it and its folder writable", self.path.display());
        let target = link_target(&self.path);
        let folder = target.parent().with_context(failed)?;
        fs::create_dir_all(folder).with_context(failed)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder).with_context(failed)?;
        if let Ok(old) = fs::metadata(&target) {
            // Only root may give a file away, and only under root does the owner differ.
            let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
            draft.as_file().set_permissions(old.permissions()).with_context(failed)?;
        }
        draft.write_all(self.text().as_bytes()).and_then(|()| draft.as_file().sync_all()).with_context(failed)?;
        if read_or_empty(&self.path)? != self.original {
            bail!("another program changed {} just now, so it was left alone: try again", self.path.display());
        }
        draft.persist(&target).map(drop).with_context(failed)
    }

    fn text(&self) -> String {
        let (indent, newline) = (self.indent(), self.newline());
        let lines: Vec<_> = self
            .members
            .iter()
            .map(|(key, text)| format!("{newline}{indent}{}: {text}", Value::from(&**key)))
            .collect();
        let last_break = if lines.is_empty() { "" } else { newline };
        let start = if self.original.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let end = self.original.rsplit_once('}').map_or(newline, |(_, end)| end);
        format!("{start}{{{}{last_break}}}{end}", lines.join(","))
    }

    fn render(&self, member: &Value) -> Result<String> {
        let (indent, mut text) = (self.indent(), Vec::new());
        member
            .serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(indent.as_bytes())))?;
        Ok(String::from_utf8(text)?.replace('\n', &format!("{}{indent}", self.newline())))
    }

    fn indent(&self) -> &str {
        let mut indents = self.original.lines().filter_map(|line| Some(line.split_once('"')?.0));
        indents.find(|indent| !indent.is_empty() && indent.trim_matches([' ', '\t']).is_empty()).unwrap_or("  ")
    }

    fn newline(&self) -> &'static str {
        if self.original.contains("\r\n") { "\r\n" } else { "\n" }
    }
}

fn read_or_empty(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.with_context(|| format!("cannot read {}, so it was left alone", path.display())),
    }
}

fn members(text: &str) -> serde_json::Result<Vec<(String, String)>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut members: Vec<_> = serde_json::from_str::<HashMap<String, &RawValue>>(text)?.into_iter().collect();
    // Each raw value borrows from the text, so addresses give the file's order.
    members.sort_by_key(|(_, raw)| raw.get().as_ptr());
    Ok(members.into_iter().map(|(key, raw)| (key, raw.get().to_owned())).collect())
}

/// Unlike `canonicalize`, this follows a link whose target does not exist yet. Reading has ruled out a loop.
fn link_target(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    path
}
