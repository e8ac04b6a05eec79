//! The symbols in a folder that best fit a few words. There is no index: nothing to go stale, and nothing on disk.

use crate::ignored::EntryKind;
use crate::language::Language;
use crate::limits;
use crate::name;
use crate::rank::Rank;
use crate::request::Search;
use crate::root::{Folder, Place, Root};
use crate::source::Source;
use crate::symbols::Symbols;
use anyhow::ensure;
use memward_protocol::text::{self, counted};
use std::ffi::{OsStr, OsString};
use std::time::Instant;

/// This much of an answer is kept free for its closing lines.
const NOTES_BYTES: usize = 600;

struct Match {
    rank: Rank,
    line: String,
}

/// The order of the fields is the order in which a folder's entries are searched.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    kind: EntryKind,
    is_vendored: bool,
    name: OsString,
}

struct Scan<'a> {
    root: &'a Root,
    words: Vec<String>,
    file_pattern: String,
    /// One more match is kept than was asked for, to know whether there are more.
    keep: usize,
    best: Vec<Match>,
    deadline: Instant,
    files: usize,
    skipped: usize,
    stopped: bool,
}

impl Search {
    pub fn run(&self, root: &Root) -> anyhow::Result<String> {
        let mut words = name::words(text::head(&self.query, limits::QUERY_BYTES));
        words.truncate(limits::QUERY_WORDS);
        ensure!(!words.is_empty(), "the query has no word: give a symbol's name, or part of one");
        let shown = self.max_results.clamp(1, limits::SEARCH_RESULTS);
        let mut scan = Scan {
            root,
            words,
            file_pattern: self.file_pattern.to_lowercase(),
            keep: shown + 1,
            best: Vec::new(),
            deadline: Instant::now() + limits::SEARCH_DEADLINE,
            files: 0,
            skipped: 0,
            stopped: false,
        };
        match root.find(&self.path)? {
            Place::Folder(folder) => scan.folder(&folder),
            Place::File(..) => {
                scan.files = 1;
                scan.source(&root.source(&self.path)?)?;
            }
        }
        Ok(scan.answer(shown))
    }
}

impl Scan<'_> {
    /// This recurses no deeper than `Root::enter` allows.
    fn folder(&mut self, folder: &Folder) {
        for Entry { kind, name, .. } in self.wanted_entries(folder) {
            if self.files == limits::SEARCH_FILES || Instant::now() >= self.deadline {
                self.stopped = true;
                return;
            }
            let outcome = match kind {
                EntryKind::Folder => self.root.enter(folder, &name).map(|inner| self.folder(&inner)),
                EntryKind::File => {
                    self.files += 1;
                    self.root.read(folder, &name).and_then(|source| self.source(&source))
                }
            };
            if outcome.is_err() {
                self.skipped += 1;
            }
        }
    }

    fn wanted_entries(&mut self, folder: &Folder) -> Vec<Entry> {
        let mut wanted = Vec::new();
        let Ok(entries) = folder.entries() else {
            self.skipped += 1;
            return wanted;
        };
        for (name, kind) in entries {
            let is_folder = kind == EntryKind::Folder;
            if (is_folder || self.wants(folder, &name)) && self.root.admit(folder, &name, kind).is_ok() {
                wanted.push(Entry { kind, is_vendored: is_folder && is_vendored(&name), name });
            }
            if wanted.len() > limits::SEARCH_FILES || Instant::now() >= self.deadline {
                self.stopped = true;
                break;
            }
        }
        wanted.sort();
        wanted
    }

    fn wants(&self, folder: &Folder, name: &OsStr) -> bool {
        Language::of(name.as_ref()).is_some()
            && self.root.label(folder, name).to_lowercase().contains(&self.file_pattern)
    }

    fn source(&mut self, source: &Source) -> anyhow::Result<()> {
        // Parsing costs a hundred times more than seeing that a file lacks the words to get on the list.
        let text = source.text.to_lowercase();
        let path = source.path.to_lowercase();
        let present = self.words.iter().filter(|word| text.contains(*word) || path.contains(*word)).count();
        if present < self.best.get(self.keep - 1).map_or(1, |worst| worst.rank.words) {
            return Ok(());
        }
        let symbols = Symbols::of(source)?;
        for symbol in &symbols.all {
            let names = symbols.path(symbol);
            let Some(rank) = Rank::of(&self.words, symbol, &names, &path) else { continue };
            let place = self.best.partition_point(|other| other.rank >= rank);
            if place < self.keep {
                let owner = &names[..names.len() - 1];
                let owner = if owner.is_empty() { String::new() } else { format!(" (in {})", owner.join(".")) };
                let line = format!("{}:{} {}{owner}", source.path, symbol.lines(), symbol.signature);
                self.best.insert(place, Match { rank, line });
                self.best.truncate(self.keep);
            }
        }
        Ok(())
    }

    fn answer(self, shown: usize) -> String {
        let found = self.best.len();
        let files = counted(self.files, "file");
        let mut lines = Vec::new();
        let mut used = NOTES_BYTES;
        for Match { line, .. } in self.best.into_iter().take(shown) {
            used += line.len() + 1;
            if used > limits::ANSWER_BYTES {
                break;
            }
            lines.push(line);
        }
        if found == 0 {
            lines.push(format!("No symbol matches in {files}. Only names, signatures and paths are searched."));
        } else if found > lines.len() {
            lines.push("More match: add a word, or give path, file_pattern or max_results.".into());
        }
        if self.stopped {
            lines.push(format!("Stopped early, after {files}: give path or file_pattern to search the rest."));
        }
        if self.skipped > 0 {
            let skipped = counted(self.skipped, "path");
            lines.push(format!("Skipped {skipped}: too large, too deep, binary, unreadable or too slow to parse."));
        }
        lines.join("\n")
    }
}

/// Such folders are searched last, so that other people's code neither wins a tie nor uses up the time.
fn is_vendored(folder: &OsStr) -> bool {
    ["node_modules", "vendor", "third_party"].iter().any(|name| folder == *name)
        || folder.as_encoded_bytes().starts_with(b".")
}
