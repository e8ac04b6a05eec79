//! Edits to a settings file that belongs to another program. Whatever is not edited keeps its spelling.

mod commented_json;
mod json;
mod toml;

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Format {
    name: &'static str,
    /// A top-level member of the text, or `Null` without one.
    get: fn(&str, &str) -> Result<Value>,
    /// The text with that member set, or without it for `Null`.
    set: fn(&str, &str, &Value) -> Result<String>,
}

pub const JSON: Format = Format { name: "a valid JSON object", get: json::get, set: json::set };
pub const COMMENTED_JSON: Format =
    Format { name: "a valid JSON object", get: commented_json::get, set: commented_json::set };
pub const LENIENT_JSON: Format =
    Format { name: "a valid JSON object", get: commented_json::get_lenient, set: commented_json::set };
pub const TOML: Format = Format { name: "valid TOML", get: toml::get, set: toml::set };

/// A file on disk, with edits that are not yet saved.
pub struct SettingsFile {
    path: PathBuf,
    format: Format,
    original: String,
    /// The edited text, without its byte-order mark.
    text: String,
    is_removed: bool,
    /// What the edits add, as a file of its own.
    additions: String,
    changes: Vec<String>,
}

impl SettingsFile {
    /// A missing or blank file has no members.
    pub(crate) fn read(path: &Path, format: Format) -> Result<Self> {
        let original = read_or_empty(path)?;
        let text = original.trim_start_matches(BYTE_ORDER_MARK).into();
        Ok(Self {
            path: path.to_owned(),
            format,
            original,
            text,
            is_removed: false,
            additions: String::new(),
            changes: Vec::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What saving would do, in words. The list is empty when the file is already as wanted.
    pub fn changes(&self) -> &[String] {
        &self.changes
    }

    /// What a person must add who edits the file by hand. It quotes nothing that was there, which may hold keys.
    pub fn additions(&self) -> &str {
        &self.additions
    }

    /// A top-level member, or `Null` without one.
    pub(crate) fn get(&self, key: &str) -> Result<Value> {
        (self.format.get)(&self.text, key).map_err(|cause| {
            anyhow!("{} is not {} ({cause}) and was left alone: correct it", self.path.display(), self.format.name)
        })
    }

    /// Lets `edit` change a top-level member, where `Null` stands for none. `change` describes the edit.
    pub(crate) fn edit(
        &mut self,
        key: &str,
        change: String,
        edit: impl FnOnce(&mut Value) -> Result<()>,
    ) -> Result<()> {
        let before = self.get(key)?;
        let mut after = before.clone();
        edit(&mut after).map_err(|error| anyhow!("{} was left alone: {error}", self.path.display()))?;
        if after != before {
            self.text = (self.format.set)(&self.text, key, &after)?;
            if let Some(added) = added(&before, &after) {
                self.additions = (self.format.set)(&self.additions, key, &added)?;
            }
            self.changes.push(change);
        }
        Ok(())
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Gives new text to a file that is all memward's. Without any text, saving removes it.
    pub(crate) fn replace(&mut self, text: String, change: String) {
        if text != self.text {
            self.is_removed = text.is_empty();
            self.additions.clone_from(&text);
            self.text = text;
            self.changes.push(change);
        }
    }

    /// Replaces the file in one step, keeping its mode, its owner and any symbolic link that leads to it.
    pub fn save(&self) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        let failed = || format!("cannot write {}: make it and its folder writable", self.path.display());
        // Its folder may allow replacing it, but whoever made it read-only would not want that.
        ensure!(!fs::metadata(&self.path).is_ok_and(|file| file.permissions().readonly()), "{}", failed());
        if self.is_removed {
            return fs::remove_file(&self.path).with_context(failed);
        }
        let target = link_target(&self.path);
        let folder = target.parent().with_context(failed)?;
        fs::create_dir_all(folder).with_context(failed)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder).with_context(failed)?;
        if let Ok(old) = fs::metadata(&target) {
            // Only root may give a file away, and only under root does the owner differ.
            let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
            draft.as_file().set_permissions(old.permissions()).with_context(failed)?;
        }
        let mark = if self.original.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        write!(draft, "{mark}{}", self.text).with_context(failed)?;
        draft.as_file().sync_all().with_context(failed)?;
        if read_or_empty(&self.path)? != self.original {
            bail!("another program changed {} just now, so it was left alone: try again", self.path.display());
        }
        draft.persist(&target).with_context(failed)?;
        Ok(())
    }
}

/// The members and items of `after` that `before` lacks.
fn added(before: &Value, after: &Value) -> Option<Value> {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            let in_member = |(key, value): (&String, &Value)| {
                Some((key.clone(), added(old.get(key).unwrap_or(&Value::Null), value)?))
            };
            let members = serde_json::Map::from_iter(new.iter().filter_map(in_member));
            (!members.is_empty()).then_some(Value::Object(members))
        }
        (Value::Array(old), Value::Array(new)) => {
            let items = Vec::from_iter(new.iter().filter(|item| !old.contains(item)).cloned());
            (!items.is_empty()).then_some(Value::Array(items))
        }
        _ => (before != after && !after.is_null()).then(|| after.clone()),
    }
}

fn read_or_empty(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.with_context(|| format!("cannot read {}, so it was left alone", path.display())),
    }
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
