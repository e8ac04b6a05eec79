//! A session's summary, folded from what each turn adds. It can be drawn again without the raw events, and without
//! a turn that was forgotten.

use super::Piece;
use super::title::{stands_alone, title};
use crate::trust::{self, Exposure};
use crate::turn::Digest;
use memward_config::Trust;
use memward_protocol::record::{Content, Kind, RecordType, Speaker, Standing, SummaryFields};
use memward_protocol::text::{one_line, shorten};

const SUMMARY_SLOT: &str = "summary";
const FIELD_BYTES: usize = 480;
const POINT_BYTES: usize = 240;

pub fn summary_uid(session_uid: &str) -> String {
    memward_protocol::uid(&[session_uid, SUMMARY_SLOT])
}

/// `digests` are oldest first. `speaker` is `Script` for a session in which no person spoke, and otherwise `Agent`.
pub fn summary(digests: &[Digest], speaker: Speaker, exposure: Exposure, level: Trust) -> Option<Piece> {
    let last = digests.last()?;
    let all = |list: fn(&Digest) -> &[String]| latest_that_fit(digests.iter().flat_map(list));
    // "Yes, do that" says nothing without the message before it.
    let mut requests =
        latest_that_fit(digests.iter().map(|digest| &digest.request).filter(|request| stands_alone(request)));
    if requests.is_empty() {
        requests = all(|digest| std::slice::from_ref(&digest.request));
    }
    let investigated = all(|digest| &digest.investigated);
    let learned = all(|digest| &digest.learned);
    let completed = all(|digest| &digest.completed);
    // What an earlier turn left to do has often been done since.
    let next_steps = latest_that_fit(last.next_steps.iter());
    let first_request = digests.iter().map(|digest| &digest.request).find(|request| !request.is_empty());
    let models_title = digests.iter().map(|digest| &digest.title).rfind(|title| !title.is_empty());
    let first_point = digests.iter().flat_map(|digest| digest.completed.iter().chain(&digest.learned)).next();
    let content = Content {
        kind: Kind::Summary,
        record_type: if completed.is_empty() { RecordType::Discovery } else { RecordType::Change },
        title: title(
            models_title
                .or(first_request.filter(|request| stands_alone(request)))
                .or(first_point)
                .or(first_request)
                .map_or("Session with no recorded request", String::as_str),
        ),
        files_modified: all(|digest| &digest.modified),
        unfinished: last.unfinished,
        summary: SummaryFields {
            request: Some(requests.join(" / ")),
            investigated: Some(investigated.join(", ")),
            learned: Some(learned.join(" ")),
            completed: Some(completed.join(" ")),
            next_steps: Some(next_steps.join(" ")),
        },
        files_read: investigated,
        ..Content::default()
    };
    let exposure =
        if digests.iter().any(|digest| digest.exposed) { Exposure::ThisTurn } else { exposure.min(Exposure::Earlier) };
    Some(Piece::new(
        SUMMARY_SLOT,
        last.at,
        Standing {
            speaker: (speaker == Speaker::Script).then_some(speaker),
            ..trust::standing_of(Speaker::Agent, exposure, level)
        },
        content,
    ))
}

fn latest_that_fit<'a>(points: impl DoubleEndedIterator<Item = &'a String>) -> Vec<String> {
    let mut kept = Vec::new();
    let mut room = FIELD_BYTES;
    for point in points.rev().map(|point| shorten(&one_line(point), POINT_BYTES).into_owned()) {
        if !point.is_empty() && point.len() <= room && !kept.iter().any(|later: &String| is_same_report(later, &point))
        {
            room -= point.len();
            kept.insert(0, point);
        }
    }
    kept
}

/// Of two points that differ only in their numbers, the later is the news.
fn is_same_report(a: &str, b: &str) -> bool {
    let words = |point| str::chars(point).filter(|c| !c.is_ascii_digit());
    a == b || (a.contains(' ') && words(a).eq(words(b)))
}
