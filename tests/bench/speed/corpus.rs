//! Invented observations of about 1 KB, the same on every run.

use serde_json::{Value, json};

const VOCABULARY: usize = 30_000;
const SYLLABLES: [&str; 16] =
    ["ka", "ro", "mi", "tu", "sen", "pal", "dor", "vin", "el", "bo", "ga", "shi", "lun", "fe", "tor", "nax"];
const GLUE: [&str; 8] = ["the", "of", "and", "to", "in", "is", "that", "with"];
const TYPES: [&str; 8] = ["discovery", "discovery", "discovery", "change", "feature", "bugfix", "refactor", "decision"];
const SESSION_RECORDS: usize = 20;

/// Words that one record in 5,000, in 100 and in 2 holds.
pub const PLANTED: [(&str, usize); 3] = [("quokka", 5_000), ("marmot", 100), ("badger", 2)];

pub struct Corpus(u64);

impl Corpus {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1)
    }

    /// From 0 to 1.
    fn chance(&mut self) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A word's frequency falls with its rank, as in Zipf's law. The commonest are left to `GLUE`.
    fn word(&mut self) -> String {
        let rank = (20.0 * (VOCABULARY as f64 / 20.0).powf(self.chance())) as usize;
        std::iter::successors(Some(rank), |rest| Some(rest / 16).filter(|rest| *rest > 0))
            .map(|rest| SYLLABLES[rest % 16])
            .collect()
    }

    /// Words that carry meaning, drawn as the records' own are.
    pub fn words(&mut self, count: usize) -> String {
        Vec::from_iter((0..count).map(|_| self.word())).join(" ")
    }

    pub fn sentence(&mut self, pairs: usize) -> String {
        let pair = |_| format!("{} {}", self.words(2), GLUE[(self.chance() * 8.0) as usize]);
        Vec::from_iter((0..pairs).map(pair)).join(" ") + "."
    }

    /// Every other session is in the project `shop`. The last record is of `now`.
    pub fn records(count: usize, now: i64) -> impl Iterator<Item = Value> {
        let mut corpus = Self::new(1);
        (0..count).map(move |number| {
            let session = number / SESSION_RECORDS;
            let mut narrative = Vec::from_iter((0..6).map(|_| corpus.sentence(5))).join(" ");
            for (word, one_in) in PLANTED {
                narrative.extend((number % one_in == 0).then(|| format!(" See {word}.")));
            }
            json!({
                "project": if session.is_multiple_of(2) { "shop".into() } else { format!("other-{}", session / 2 % 9) },
                "session": format!("session-{session}"),
                "type": TYPES[(corpus.chance() * 8.0) as usize],
                "title": corpus.sentence(3),
                "facts": [corpus.sentence(3), corpus.sentence(3)],
                "narrative": narrative,
                "concepts": ["how-it-works"],
                "files_modified": [format!("src/{}.py", corpus.word())],
                "created_at": now - 60_000 * (count - number) as i64,
            })
        })
    }
}
