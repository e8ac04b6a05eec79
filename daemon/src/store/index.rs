//! The search index: FTS5 as a store of posting lists, with everything that BM25 needs packed into the rowid.
//!
//! FTS5's own `bm25()` looks up each matching row's length, one page decryption after another, and takes word
//! frequencies from all projects at once. Instead a record is several rows, one for each weight that its terms
//! have, and the rowid is `project | is a prompt | record id | length | weight`. A term's postings in one project
//! are then a single range scan that touches nothing else.
//!
//! A row is deleted by giving its terms again, so a change to `terms` or to this layout needs a migration
//! that rebuilds the index.

use super::{Db, ProjectId, Reach, Result, sql_count};
use memward_memory::languages::Languages;
use memward_memory::record::RecordId;
use memward_memory::search::Term;
use memward_memory::search::rank::{Posting, Postings};
use memward_memory::terms;
use memward_protocol::record::{Content, Kind};

const WEIGHT_BITS: u32 = 3;
const LENGTH_BITS: u32 = 7;
const ID_SHIFT: u32 = WEIGHT_BITS + LENGTH_BITS;
const PROMPT_SHIFT: u32 = ID_SHIFT + 32;
const PROJECT_SHIFT: u32 = PROMPT_SHIFT + 1;
/// BM25 flattens out, so large counts need no precision.
const WEIGHTS: [u32; 1 << WEIGHT_BITS] = [1, 2, 3, 4, 6, 9, 14, 24];
/// Lengths are kept as logarithms, to within 5%.
const LENGTH_STEPS: f32 = 10.0;

/// Prompts are indexed apart, since a search leaves them out unless asked.
#[derive(Clone, Copy, PartialEq)]
pub enum Partition {
    Knowledge,
    Prompts,
}

impl Partition {
    pub fn of(kind: Kind) -> Self {
        if kind == Kind::Prompt { Self::Prompts } else { Self::Knowledge }
    }
}

/// The part of the index to read.
#[derive(Clone, Copy)]
pub struct Range {
    pub reach: Reach,
    pub partition: Partition,
    /// Only so many of a term's postings, the newest. It is for one project alone.
    pub most: Option<usize>,
}

fn posting_of(rowid: i64) -> Posting {
    let length_step = (rowid >> WEIGHT_BITS) & ((1 << LENGTH_BITS) - 1);
    Posting {
        id: RecordId((rowid >> ID_SHIFT) & 0xffff_ffff),
        frequency: WEIGHTS[rowid as usize % WEIGHTS.len()] as f32,
        length: (length_step as f32 / LENGTH_STEPS).exp(),
    }
}

fn partition_of(rowid: i64) -> Partition {
    if (rowid >> PROMPT_SHIFT) & 1 == 1 { Partition::Prompts } else { Partition::Knowledge }
}

fn first_rowid(project: ProjectId, partition: Partition) -> i64 {
    project.0 << PROJECT_SHIFT | i64::from(partition == Partition::Prompts) << PROMPT_SHIFT
}

/// A record's rows.
pub(super) struct Entry {
    project: ProjectId,
    id: RecordId,
    kind: Kind,
    words: u32,
    languages: Languages,
    rows: Vec<(i64, String)>,
}

impl Entry {
    pub(super) fn of(project: ProjectId, id: RecordId, content: &Content) -> Self {
        let (weights, words) = terms::weigh(content);
        let languages = Languages::marked_in(weights.keys().map(String::as_str));
        let length = (((words.max(1) as f32).ln() * LENGTH_STEPS).round() as i64).min((1 << LENGTH_BITS) - 1);
        let base = first_rowid(project, Partition::of(content.kind)) | id.0 << ID_SHIFT | length << WEIGHT_BITS;
        let mut rows: Vec<(i64, String)> =
            (0..WEIGHTS.len() as i64).map(|level| (base | level, String::new())).collect();
        for (term, weight) in weights {
            let row = &mut rows[WEIGHTS.partition_point(|level| *level <= weight).saturating_sub(1)].1;
            row.push_str(&term);
            row.push(' ');
        }
        rows.retain(|(_, terms)| !terms.is_empty());
        Self { project, id, kind: content.kind, words, languages, rows }
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().flat_map(|(_, terms)| terms.split_terminator(' '))
    }
}

impl Db {
    pub(super) fn index(&self, entries: &[Entry]) -> Result<()> {
        for entry in entries.iter().filter(|entry| entry.languages != Languages::NONE) {
            self.run(
                "UPDATE projects SET languages = languages | ?2 WHERE id = ?1",
                (entry.project, entry.languages.0),
            )?;
        }
        self.apply(entries, 1, "INSERT INTO postings (rowid, terms) VALUES (?1, ?2)")
    }

    pub(super) fn unindex(&self, entries: &[Entry]) -> Result<()> {
        self.apply(entries, -1, "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?1, ?2)")
    }

    /// `sign` is 1 for entries that come and -1 for those that go.
    fn apply(&self, entries: &[Entry], sign: i64, sql: &str) -> Result<()> {
        // The rebuild will read these records when it reaches them.
        let unindexed_below = self.unindexed_below()?;
        let entries =
            Vec::from_iter(entries.iter().filter(|entry| unindexed_below.is_none_or(|below| entry.id >= below)));
        for entry in entries.iter().filter(|entry| Partition::of(entry.kind) == Partition::Knowledge) {
            self.run(
                "UPDATE projects SET indexed = indexed + ?2, words = words + ?2 * ?3 WHERE id = ?1",
                (entry.project, sign, entry.words),
            )?;
        }
        // FTS5 writes out a new segment whenever a rowid is lower than the last.
        let mut rows = Vec::from_iter(entries.iter().flat_map(|entry| &entry.rows));
        rows.sort_unstable_by_key(|(rowid, _)| rowid);
        for (rowid, terms) in rows {
            self.run(sql, (rowid, terms))?;
        }
        Ok(())
    }

    /// The records that hold the term in any of its forms.
    pub fn postings_of(&self, term: &Term, range: Range) -> Result<Postings> {
        let mut postings = self.postings(&term.text, term.prefix, range)?;
        for stem in &term.completions {
            postings.merge(self.postings(stem, false, range)?);
        }
        if let Some(stems) = &term.stems {
            for stem in stems.among(self.languages(range.reach)?) {
                postings.merge(self.postings(stem, false, range)?);
            }
        }
        Ok(postings)
    }

    /// The languages other than English whose stems have been indexed.
    fn languages(&self, reach: Reach) -> Result<Languages> {
        let sets: Vec<u32> = self.column("SELECT languages FROM projects WHERE ?1 IS NULL OR id = ?1", [reach])?;
        Ok(sets.into_iter().map(Languages).fold(Languages::NONE, Languages::with))
    }

    /// The records that hold `term`, or with `prefix` any term that starts with it.
    pub fn postings(&self, term: &str, prefix: bool, range: Range) -> Result<Postings> {
        let Range { reach, partition, most } = range;
        let (first, last) = match reach {
            Reach::All => (0, i64::MAX),
            Reach::One(project) => {
                let first = first_rowid(project, partition);
                (first, first + (1 << PROMPT_SHIFT) - 1)
            }
        };
        let phrase = format!("\"{}\"{}", term.replace('"', "\"\""), if prefix { "*" } else { "" });
        let read = |table: &str, order: &str, most: usize| -> Result<Vec<Posting>> {
            let sql = format!(
                "SELECT rowid FROM {table} WHERE {table} MATCH ?1 AND rowid BETWEEN ?2 AND ?3 ORDER BY rowid {order} LIMIT ?4"
            );
            let rowids: Vec<i64> = self.column(&sql, (&phrase, first, last, sql_count(most)))?;
            Ok(rowids.into_iter().filter(|rowid| partition_of(*rowid) == partition).map(posting_of).collect())
        };
        let mut postings = Postings::default();
        if let Some(most) = most {
            postings.found = read("postings", "DESC", most)?;
            postings.found.reverse();
            if let ([from, .., to], true) = (&postings.found[..], postings.found.len() == most) {
                // The term is taken to be as dense among the older records as among those that were read.
                let oldest = read("postings", "ASC", 1)?.first().map_or(from.id, |posting| posting.id);
                postings.unread = most as f32 * (from.id.0 - oldest.0) as f32 / (to.id.0 - from.id.0).max(1) as f32;
            }
        } else {
            postings.found = read("postings", "ASC", usize::MAX)?;
        }
        if let Some(below) = self.unindexed_below()? {
            let old = read("old_postings", "ASC", usize::MAX)?;
            postings.found.splice(0..0, old.into_iter().filter(|posting| posting.id < below));
        }
        postings.found.dedup_by_key(|posting| posting.id);
        Ok(postings)
    }

    /// How many records the partition holds, and the mean length in words of one that is no prompt.
    pub fn partition_size(&self, reach: Reach, partition: Partition) -> Result<(f32, f32)> {
        let sums = self.one(
            "SELECT total(observations + summaries + passages), total(prompts), total(words) / max(total(indexed), 1)
             FROM projects WHERE ?1 IS NULL OR id = ?1",
            [reach],
            |row| <(f32, f32, f32)>::try_from(row),
        )?;
        let (knowledge, prompts, mean_length) = sums.unwrap_or_default();
        Ok((if partition == Partition::Prompts { prompts } else { knowledge }, mean_length.max(1.0)))
    }
}
