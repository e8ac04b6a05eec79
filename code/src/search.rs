//! The symbols in a folder that best fit a few words. There is no index: nothing to go stale, and nothing on disk.

use crate::language::{Kind, Language};
use crate::limits;
use crate::name;
use crate::request::Search;
use crate::root::{Folder, Place, Root};
use crate::source::Source;
use crate::symbols::{Symbol, Symbols};
use anyhow::ensure;
use memward_protocol::text::{self, counted};
use std::ffi::OsStr;
use std::time::Instant;

/// Kept free for the closing lines.
const NOTES_BYTES: usize = 600;

/// Better is greater, field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// How many of the query's words it has.
    words: usize,
    points: usize,
}

struct Scan<'a> {
    root: &'a Root,
    words: Vec<String>,
    file_pattern: String,
    /// One more than was asked for, to know whether there are more.
    keep: usize,
    best: Vec<(Rank, String)>,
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
    /// It recurses no deeper than `Root::enter` allows.
    fn folder(&mut self, folder: &Folder) {
        let Ok(entries) = folder.entries() else { return self.skipped += 1 };
        let mut wanted = Vec::new();
        for (name, is_folder) in entries {
            if Instant::now() >= self.deadline {
                return self.stopped = true;
            }
            if (is_folder || self.wants(folder, &name)) && self.root.admit(folder, &name, is_folder).is_ok() {
                wanted.push((is_folder, is_folder && is_vendored(&name), name));
            }
            if wanted.len() > limits::SEARCH_FILES {
                self.stopped = true;
                break;
            }
        }
        wanted.sort();
        for (is_folder, _, name) in wanted {
            if self.files == limits::SEARCH_FILES || Instant::now() >= self.deadline {
                return self.stopped = true;
            }
            let outcome = if is_folder {
                self.root.enter(folder, &name).map(|inner| self.folder(&inner))
            } else {
                self.files += 1;
                self.root.read(folder, &name).and_then(|source| self.source(&source))
            };
            self.skipped += usize::from(outcome.is_err());
        }
    }

    fn wants(&self, folder: &Folder, name: &OsStr) -> bool {
        Language::of(name.as_ref()).is_some()
            && self.root.label(folder, name).to_lowercase().contains(&self.file_pattern)
    }

    fn source(&mut self, source: &Source) -> anyhow::Result<()> {
        // Parsing costs a hundred times more than seeing that a file lacks the words to get on the list.
        let (text, path) = (source.text.to_lowercase(), source.path.to_lowercase());
        let present = self.words.iter().filter(|word| text.contains(*word) || path.contains(*word)).count();
        if present < self.best.get(self.keep - 1).map_or(1, |(worst, _)| worst.words) {
            return Ok(());
        }
        let symbols = Symbols::of(source)?;
        for symbol in &symbols.all {
            let names = symbols.path(symbol);
            let Some(rank) = rank(&self.words, symbol, &names, &path) else { continue };
            let place = self.best.partition_point(|(other, _)| *other >= rank);
            if place < self.keep {
                let owner = &names[..names.len() - 1];
                let owner = if owner.is_empty() { String::new() } else { format!(" (in {})", owner.join(".")) };
                self.best
                    .insert(place, (rank, format!("{}:{} {}{owner}", source.path, symbol.lines(), symbol.signature)));
                self.best.truncate(self.keep);
            }
        }
        Ok(())
    }

    fn answer(self, shown: usize) -> String {
        let mut used = NOTES_BYTES;
        let fits = |line: &String| {
            used += line.len() + 1;
            used <= limits::ANSWER_BYTES
        };
        let (found, files) = (self.best.len(), counted(self.files, "file"));
        let mut lines: Vec<_> = self.best.into_iter().map(|(_, line)| line).take(shown).take_while(fits).collect();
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

/// Searched last, so that other people's code neither wins a tie nor uses up the time.
fn is_vendored(folder: &OsStr) -> bool {
    ["node_modules", "vendor", "third_party"].iter().any(|name| folder == *name)
        || folder.as_encoded_bytes().starts_with(b".")
}

/// `names` ends with the symbol's own, and `path` is in lower case.
fn rank(query: &[String], symbol: &Symbol, names: &[&str], path: &str) -> Option<Rank> {
    let own = name::words(symbol.name());
    let (joined, owners, signature) = (own.concat(), name::words(&names.join(" ")), symbol.signature.to_lowercase());
    let points = |word: &String| {
        let places = [
            (own.contains(word), 100),
            (own.iter().any(|part| part.starts_with(word)), 70),
            (joined.contains(word), 50),
            (owners.contains(word), 40),
            (signature.contains(word), 20),
            (path.contains(word), 15),
        ];
        places.into_iter().find_map(|(found, points)| found.then_some(points))
    };
    let found: Vec<usize> = query.iter().filter_map(points).collect();
    let bonuses = [
        (joined == query.concat() || owners.ends_with(query) && query.ends_with(&own), 200),
        (symbol.kind != Kind::Mention, 8),
        (!symbol.local, 8),
        (!path.contains("test"), 8),
    ];
    let bonus: usize = bonuses.into_iter().filter_map(|(earned, points)| earned.then_some(points)).sum();
    // Of two names that have the words, the one with less besides is more likely meant.
    let brevity = 12usize.saturating_sub(2 * own.len());
    (!found.is_empty()).then(|| Rank { words: found.len(), points: found.iter().sum::<usize>() + bonus + brevity })
}
