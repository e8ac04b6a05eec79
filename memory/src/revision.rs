//! How a record's revision follows its changes, and how two machines' revisions of one record merge.
//!
//! A merge takes the greater of each part, so any order and any repetition give the same result. No part is a time,
//! because one wrong clock would then overrule every other machine.

use crate::record::{Head, Maker};
use memward_protocol::record::{Content, Standing};
use memward_protocol::revision::{Revision, TextRevision, TextSource};
use memward_protocol::transfer::Portable;
use std::cmp::Ordering;

/// All of a record that its revision follows.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    hash: String,
    source: TextSource,
    standing: Standing,
    replaced_by: Option<String>,
}

impl Snapshot {
    /// `replaced_by` is a uid.
    pub fn of(head: &Head, content: &Content, replaced_by: Option<String>) -> Self {
        let unmarked = with_marks(head.standing, &Revision::default());
        let text = (content, unmarked, head.created_at, head.maker, &head.quoted_by, head.corrected_through);
        let source = match head.maker {
            Maker::Import => TextSource::Import,
            Maker::Backup => TextSource::Backup,
            Maker::Extractor | Maker::Model | Maker::Note => TextSource::Original,
        };
        let json = serde_json::to_string(&text).expect("a record has string keys only");
        Self { hash: memward_protocol::uid(&[&json]), source, standing: head.standing, replaced_by }
    }

    /// The revision of a record that has never changed. It is not stored, since most records never do.
    pub fn first_revision(&self) -> Revision {
        let mut revision = Revision::default();
        revision.text.hash = Some(self.hash.clone());
        revision.text.source = self.source;
        set_marks(&mut revision, &self.standing);
        revision.replaced_by.set(self.replaced_by.clone());
        revision
    }
}

/// What a backup takes for the revision of a record that names none.
pub fn implied_by(record: &Portable) -> Revision {
    let mut revision = Revision::default();
    set_marks(&mut revision, &record.standing);
    revision.replaced_by.set(record.replaced_by.clone());
    revision
}

/// What a backup says of a record's revision: nothing that the record implies, and nothing that only breaks a tie.
pub fn for_backup(record: &Portable) -> Option<Revision> {
    let mut revision = record.revision.clone()?;
    revision.text.source = TextSource::default();
    revision.text.hash = None;
    (revision != implied_by(record)).then_some(revision)
}

pub fn set_marks(revision: &mut Revision, standing: &Standing) {
    revision.approved.set(standing.approved);
    revision.pinned.set(standing.pinned);
    revision.hidden.set(standing.hidden);
    revision.promoted.set(standing.promoted);
}

pub fn with_marks(standing: Standing, revision: &Revision) -> Standing {
    Standing {
        approved: revision.approved.is_on(),
        pinned: revision.pinned.is_on(),
        hidden: revision.hidden.is_on(),
        promoted: revision.promoted.is_on(),
        ..standing
    }
}

/// Counts what has changed. `before` is `None` for a record that was dropped and is made again.
pub fn follow(revision: &mut Revision, before: Option<&Snapshot>, after: &Snapshot) {
    if before.is_none_or(|before| before.hash != after.hash) {
        // An import that turns out to be the user's own backup has the same text, and its new source outranks the old.
        if (revision.text.source, after.source) != (TextSource::Import, TextSource::Backup) {
            revision.text.count = revision.text.count.saturating_add(1);
        }
        revision.text.hash = Some(after.hash.clone());
        revision.text.source = after.source;
    }
    set_marks(revision, &after.standing);
    // The revision may name a successor that has not arrived, which the record itself does not show.
    if before.is_none_or(|before| before.replaced_by != after.replaced_by) {
        revision.replaced_by.set(after.replaced_by.clone());
    }
}

/// The record's maker has taken it back.
pub fn drop_text(revision: &mut Revision) {
    revision.text.count = revision.text.count.saturating_add(1);
    revision.text.hash = None;
}

/// Forgotten words have left a summary, so it outranks every text that may still hold them.
pub fn note_erasure(revision: &mut Revision) {
    revision.text.erasures = revision.text.erasures.saturating_add(1);
}

/// A summary goes because it may quote what was forgotten. One that was drawn without that outranks this.
pub fn withdraw_summary(revision: &mut Revision) {
    note_erasure(revision);
    let TextRevision { times_forgotten, erasures, .. } = revision.text;
    revision.text = TextRevision { times_forgotten, erasures, ..TextRevision::default() };
}

/// A summary is forgotten. Only one that is drawn afterwards, by a machine that knows of this, outranks it.
pub fn forget_summary(revision: &mut Revision) {
    let times_forgotten = revision.text.times_forgotten.saturating_add(1);
    revision.text = TextRevision { times_forgotten, ..TextRevision::default() };
}

pub fn merge(ours: &Revision, theirs: &Revision) -> Revision {
    let (text, approved) = (&ours.text, ours.approved).max((&theirs.text, theirs.approved));
    Revision {
        text: text.clone(),
        approved,
        pinned: ours.pinned.max(theirs.pinned),
        hidden: ours.hidden.max(theirs.hidden),
        promoted: ours.promoted.max(theirs.promoted),
        replaced_by: ours.replaced_by.clone().max(theirs.replaced_by.clone()),
        // Once a machine has let a correction stand alone, it does so everywhere.
        split_from: ours.split_from.clone().min(theirs.split_from.clone()),
    }
}

/// Compares how far two texts have come, without the parts that only break a tie.
pub fn compare_progress(a: &TextRevision, b: &TextRevision) -> Ordering {
    (forgetting(a), &a.corrections, a.count).cmp(&(forgetting(b), &b.corrections, b.count))
}

fn forgetting(text: &TextRevision) -> (u32, u32) {
    (text.times_forgotten, text.erasures)
}

/// Whether `later` knows of forgetting that `earlier` does not.
pub fn has_forgotten_more(later: &TextRevision, earlier: &TextRevision) -> bool {
    forgetting(later) > forgetting(earlier)
}

/// If the text that loses a merge has a correction that the winner never saw, it becomes a record of its own. Returns
/// that record's uid, which comes from the correction, so that every machine makes the same one.
pub fn uid_of_split(winner: &TextRevision, loser: &TextRevision) -> Option<String> {
    if has_forgotten_more(winner, loser) || loser.hash.is_none() || loser.hash == winner.hash {
        return None;
    }
    let shared = loser.corrections.iter().zip(&winner.corrections).take_while(|(a, b)| a == b).count();
    let unseen = loser.corrections.get(shared)?;
    Some(memward_protocol::uid(&["correction", unseen]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use memward_protocol::revision::{Successor, Switch};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::BTreeMap;

    /// The ranges are small, so that ties are common.
    fn revisions() -> impl Strategy<Value = Revision> {
        let name = || prop::option::of("[ab]");
        let sources = prop::sample::select(TextSource::ALL);
        let text = (0..2u32, 0..2u32, prop::collection::vec("[ab]", 0..2), 0..2u32, sources, name()).prop_map(
            |(times_forgotten, erasures, corrections, count, source, hash)| TextRevision {
                times_forgotten,
                erasures,
                corrections,
                count,
                source,
                hash,
            },
        );
        let text = prop_oneof![text, Just(TextRevision::default())];
        let switches = prop::array::uniform4((0..3u32).prop_map(Switch));
        let successor = (0..2u32, name()).prop_map(|(count, uid)| Successor { count, uid });
        (text, switches, successor, name()).prop_map(
            |(text, [approved, pinned, hidden, promoted], replaced_by, split_from)| Revision {
                text,
                approved,
                pinned,
                hidden,
                promoted,
                replaced_by,
                split_from,
            },
        )
    }

    /// Each step says which branch a correction took, and its id is the whole way there.
    fn corrected(steps: &str) -> TextRevision {
        let corrections = Vec::from_iter((1..=steps.len()).map(|length| steps[..length].to_owned()));
        TextRevision { corrections, hash: Some(steps.into()), ..TextRevision::default() }
    }

    /// The records, by uid, that a machine has after it received these texts of one record.
    fn records_after(texts: &[String]) -> BTreeMap<String, TextRevision> {
        let mut records = BTreeMap::<String, TextRevision>::new();
        for steps in texts {
            let mut arriving = Some(("original".to_owned(), corrected(steps)));
            while let Some((uid, theirs)) = arriving.take() {
                let ours = records.remove(&uid).unwrap_or_default();
                let winner = ours.clone().max(theirs.clone());
                let loser = ours.min(theirs);
                arriving = uid_of_split(&winner, &loser).map(|split| (split, loser));
                records.insert(uid, winner);
            }
        }
        records
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn merging_is_commutative_associative_and_idempotent(a in revisions(), b in revisions(), c in revisions()) {
            prop_assert_eq!(merge(&a, &b), merge(&b, &a));
            prop_assert_eq!(merge(&merge(&a, &b), &c), merge(&a, &merge(&b, &c)));
            prop_assert_eq!(merge(&a, &a), a);
        }

        #[test]
        fn forgetting_outranks_whatever_was_done_without_knowing_of_it(shared in revisions(), count in 0..100u32) {
            let mut elsewhere = shared.clone();
            elsewhere.text.count += count;
            elsewhere.text.corrections.push("z".into());
            for forget in [note_erasure, withdraw_summary, forget_summary] {
                let mut here = shared.clone();
                forget(&mut here);
                prop_assert_eq!(&merge(&here, &elsewhere).text, &here.text);
                prop_assert_eq!(uid_of_split(&here.text, &elsewhere.text), None);
            }
        }

        #[test]
        fn every_last_correction_is_kept_once_in_any_order(
            (texts, shuffled) in prop::collection::vec("[abc]{1,3}", 1..6)
                .prop_flat_map(|texts| (Just(texts.clone()), Just(texts).prop_shuffle())),
        ) {
            let records = records_after(&texts);
            prop_assert_eq!(&records, &records_after(&shuffled));
            for steps in &texts {
                let was_corrected_again = texts.iter().any(|other| other != steps && other.starts_with(steps));
                let copies = records.values().filter(|text| **text == corrected(steps)).count();
                prop_assert_eq!(copies, usize::from(!was_corrected_again));
            }
        }
    }
}
