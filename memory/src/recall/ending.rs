//! How a discussion ended. A prompt usually matches its start, while the conclusion came some turns later.

use crate::record::Head;
use crate::{cues, extract, terms};
use jiff::SignedDuration;
use memward_protocol::record::{Content, RecordType};

/// After a longer pause, a session has usually moved on.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(2);

pub struct Ending {
    /// Its place among the observations.
    pub position: usize,
    /// Something was changed or decided there, and not only talked about.
    pub is_settled: bool,
}

/// `observations` are those of the session from the match's turn on, oldest first.
pub fn of(start: &Head, start_text: &str, observations: &[(Head, Content)]) -> Option<Ending> {
    let mut subject = terms::meaningful(start_text);
    let mut last_at = start.created_at;
    let mut ending = None;
    for (position, (head, content)) in observations.iter().enumerate() {
        if head.turn != start.turn {
            let request = extract::request_in(&content.narrative).unwrap_or(&content.title);
            let asked = terms::meaningful(request);
            let stays_on_it = cues::REPLY.is_match(request) || 2 * asked.intersection(&subject).count() >= asked.len();
            let shares_words = terms::meaningful(&content.narrative).intersection(&subject).next().is_some();
            if head.created_at.duration_since(last_at) > LONGEST_PAUSE || !stays_on_it {
                break;
            }
            if !shares_words && !content.files_modified.is_empty() && asked.len() > 3 {
                break;
            }
        }
        let is_settled = !content.files_modified.is_empty()
            || (head.turn != start.turn && content.record_type == RecordType::Decision);
        ending = Some(Ending { position, is_settled });
        if is_settled {
            break;
        }
        subject.extend(terms::meaningful(&content.narrative));
        last_at = head.created_at;
    }
    ending
}

pub fn names_a_cause(passage: &str) -> bool {
    cues::CAUSE.is_match(passage) || cues::REASON.is_match(passage)
}
