//! Lays out what an agent is given unasked: whole items, fenced, within the size limit.

use crate::recall::{Candidate, Moment, MomentName, Recall};
use crate::{limits, record::Origin, render, text::counted};
use jiff::tz::TimeZone;

const FOOTER: &str = "\n\nmemward's get_observations tool gives a record in full by its id; search finds more.";
/// The part of a session's start that the index must leave for records in full.
const SHARE_FOR_TEXT: f32 = 0.5;

#[derive(Default)]
pub struct Layout {
    /// Empty when there is nothing to say.
    pub text: String,
    pub shown: Vec<i64>,
    pub listed: Vec<i64>,
}

pub fn lay_out(recall: &Recall, moment: &Moment, zone: &TimeZone) -> Layout {
    match moment.name() {
        MomentName::Start => start(recall, zone),
        MomentName::Subagent => short(recall, zone, "What to know about this project:", limits::RECOLLECTION_BYTES),
        MomentName::Prompt => short(recall, zone, "These may bear on the request:", limits::RECOLLECTION_BYTES),
        MomentName::File => short(recall, zone, "About the file that was just read:", limits::FILE_NOTE_BYTES),
    }
}

fn line(candidate: &Candidate, zone: &TimeZone) -> String {
    format!("\n{}", render::heading(&candidate.brief, zone))
}

fn short(recall: &Recall, zone: &TimeZone, introduction: &str, bytes: usize) -> Layout {
    let (mut layout, mut body, room) = (Layout::default(), introduction.to_string(), bytes - render::fence("").len());
    for candidate in &recall.candidates {
        let (line, text) = (line(candidate, zone), render::indent(&candidate.text));
        if body.len() + line.len() + text.len() <= room {
            body = body + &line + &text;
            layout.shown.push(candidate.brief.id);
        } else if body.len() + line.len() <= room {
            body += &line;
            layout.listed.push(candidate.brief.id);
        }
    }
    if body.len() > introduction.len() {
        layout.text = render::fence(&body);
    }
    layout
}

const SECTIONS: [&str; 5] =
    ["Last session:", "Pinned, or stated by the user:", "Left unfinished:", "Worth knowing:", "Also on record:"];

fn start(recall: &Recall, zone: &TimeZone) -> Layout {
    let held_back = (recall.held_back > 0).then(|| {
        format!("\n{} drawn from external text held back until the user approves.", counted(recall.held_back, "record"))
    });
    let footer = format!("{FOOTER}{}", held_back.as_deref().unwrap_or_default());
    let mut room = limits::CONTEXT_BYTES
        - render::fence(&footer).len()
        - SECTIONS.iter().map(|title| title.len() + 2).sum::<usize>();
    let standing =
        |candidate: &Candidate| candidate.brief.standing.pinned || candidate.brief.standing.origin == Origin::User;

    // Each item with its section, its line and the text that it may be given.
    let mut texts_left = recall.full_count;
    let observations = recall.candidates.iter().map(|candidate| {
        let counts = !standing(candidate) && !candidate.text.is_empty();
        let whole = !counts || texts_left.checked_sub(1).inspect(|left| texts_left = *left).is_some();
        (
            if standing(candidate) {
                1
            } else if candidate.brief.unfinished {
                2
            } else {
                3
            },
            candidate,
            whole,
        )
    });
    let items = recall.summary.iter().map(|summary| (0, summary, true)).chain(observations);
    let mut items = Vec::from_iter(items.map(|(section, candidate, whole)| {
        (section, candidate.brief.id, line(candidate, zone), render::indent(if whole { &candidate.text } else { "" }))
    }));

    let reserved =
        items.iter().map(|(.., text)| text.len()).sum::<usize>().min((room as f32 * SHARE_FOR_TEXT) as usize);
    let mut take = |bytes: usize, keep: usize| (bytes + keep <= room).then(|| room -= bytes).is_some();
    items.retain(|(_, _, line, _)| take(line.len(), reserved));
    let (mut layout, mut sections) = (Layout::default(), SECTIONS.map(|_| String::new()));
    for (section, id, line, text) in items {
        if !text.is_empty() && take(text.len(), 0) {
            sections[section] += &(line + &text);
            layout.shown.push(id);
        } else {
            sections[if section == 3 { 4 } else { section }] += &line;
            layout.listed.push(id);
        }
    }
    let body: String = SECTIONS
        .iter()
        .zip(sections)
        .filter(|(_, items)| !items.is_empty())
        .map(|(title, items)| format!("\n\n{title}{items}"))
        .collect();
    if !body.is_empty() || held_back.is_some() {
        layout.text = render::fence(&(body + &footer)[1..]);
    }
    layout
}
