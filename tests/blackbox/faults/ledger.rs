//! What was sent, and the check that it is what was stored. Each event's text holds a mark of its own.

use std::collections::HashMap;

use crate::harness::Sandbox;

const OPENING: &str = "okapimark";

pub fn mark(number: usize) -> String {
    format!("{OPENING}{number}")
}

#[derive(Default)]
pub struct Ledger {
    /// Since the last audit: each event's number, and whether it was acknowledged.
    sent: Vec<(usize, bool)>,
    /// Those of all audits, and the session starts, which have no text to mark.
    captured: u64,
    prompts: Vec<usize>,
}

impl Ledger {
    pub fn note(&mut self, number: usize, acknowledged: bool, is_prompt: bool) {
        self.sent.push((number, acknowledged));
        self.prompts.extend((acknowledged && is_prompt).then_some(number));
    }

    pub fn note_start(&mut self) {
        self.captured += 1;
    }

    /// Returns how many events were sent, acknowledged and stored since the last audit. Stops the daemon.
    pub fn audit(&mut self, sandbox: &Sandbox, fault: &str) -> [usize; 3] {
        // Nothing is restarted first: memory has to come back by itself.
        let captured = sandbox.captured();
        assert_eq!(sandbox.status()["events"]["spooled"], 0, "after {fault}");
        sandbox.assert_intact();
        let database = sandbox.database();
        let mut actions = database.prepare("SELECT action FROM events").unwrap();
        let found = count_marks(actions.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap));
        let (sent, mut stored) = (std::mem::take(&mut self.sent), 0);
        for (number, acknowledged) in &sent {
            let times = found.get(number).copied().unwrap_or(0);
            assert!(
                times == 1 || (times == 0 && !acknowledged),
                "after {fault}, event {number} is there {times} times"
            );
            stored += times;
        }
        self.captured += stored as u64;
        assert_eq!(captured, self.captured, "after {fault}");
        [sent.len(), sent.iter().filter(|(_, acknowledged)| *acknowledged).count(), stored]
    }

    /// No later fault has taken away or doubled the record of an earlier prompt.
    pub fn audit_records(&self, sandbox: &Sandbox) {
        let found = count_marks(sandbox.records_of("prompt").iter().map(|record| record.to_string()));
        assert!(!self.prompts.is_empty());
        self.prompts.iter().for_each(|number| assert_eq!(found.get(number), Some(&1), "records of prompt {number}"));
    }
}

/// In how many of the texts each number is the first mark.
fn count_marks(texts: impl Iterator<Item = String>) -> HashMap<usize, usize> {
    let number = |text: String| text.split_once(OPENING)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let mut counts = HashMap::new();
    texts.filter_map(number).for_each(|number| *counts.entry(number).or_default() += 1);
    counts
}
