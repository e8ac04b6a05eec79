//! Whether one record rules out what another only suspected.

use crate::{cues, prose, terms};
use regex::Regex;

/// The sentences of `text` that have the cue, without it.
fn cued(text: &str, cue: &Regex) -> String {
    let sentences = prose::sentences(text).into_iter().filter(|sentence| cue.is_match(sentence.text));
    Vec::from_iter(sentences.map(|sentence| cue.replace_all(sentence.text, " "))).join("\n")
}

/// The words in which `text` says what it rules out.
pub fn ruled_out(text: &str) -> String {
    cues::SUSPICION.replace_all(&cued(text, &cues::DEAD_END), " ").into()
}

/// How many of those words the suspicions in `earlier` have too.
pub fn shared_with_suspicion(ruled_out: &str, earlier: &str) -> usize {
    terms::meaningful(&cued(earlier, &cues::SUSPICION)).intersection(&terms::meaningful(ruled_out)).count()
}
