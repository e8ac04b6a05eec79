//! Lays out what an agent is given unasked: whole items, fenced, within the size limit.

use crate::recall::{Candidate, Moment, MomentName, Recall};
use crate::search::Brief;
use crate::{
    limits,
    record::{Kind, Origin},
    render,
    text::counted,
};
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
    let (introduction, bytes) = match moment.name() {
        MomentName::Start => return start(recall, zone),
        MomentName::Subagent => ("What to know about this project:", limits::BRIEFING_BYTES),
        MomentName::Prompt => ("These may bear on the request:", limits::PROMPT_BYTES),
        MomentName::File => ("About the file that was just read:", limits::FILE_NOTE_BYTES),
        MomentName::Failure => ("This error was met and overcome before:", limits::REMEDY_BYTES),
    };
    short(recall, zone, introduction, bytes)
}

/// A passage's title is only its first words, so its text takes the title's place.
fn line(Candidate { brief, text, .. }: &Candidate, zone: &TimeZone) -> String {
    if brief.passage && !text.is_empty() {
        return format!("\n{}", render::heading(&Brief { title: String::new(), ..brief.clone() }, zone));
    }
    format!("\n{}", render::heading(brief, zone))
}

fn short(recall: &Recall, zone: &TimeZone, introduction: &str, bytes: usize) -> Layout {
    let room = bytes - render::fence("").len();
    let mut layout = Layout::default();
    let mut body = introduction.to_string();
    for candidate in &recall.candidates {
        let line = line(candidate, zone);
        let text = render::indent(&candidate.text);
        if body.len() + line.len() + text.len() <= room && !candidate.title_only {
            body = body + &line + &text;
            layout.shown.push(candidate.brief.id);
            layout.shown.extend(&candidate.continued_in);
        } else if body.len() + line.len() <= room && !candidate.brief.passage {
            body += &line;
            layout.listed.push(candidate.brief.id);
        }
    }
    if body.len() > introduction.len() {
        layout.text = render::fence(&body);
    }
    layout
}

/// The parts of a session's start, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    UsersNotes,
    AgentsNotes,
    LastSession,
    OwnSession,
    EarlierSessions,
    Unfinished,
    Ongoing,
    InFull,
    Index,
}

impl Section {
    fn of(Candidate { brief, note, .. }: &Candidate) -> Self {
        match () {
            () if brief.standing.pinned || brief.standing.origin == Origin::User => Self::UsersNotes,
            () if *note => Self::AgentsNotes,
            () if brief.kind == Kind::Summary => Self::EarlierSessions,
            () if brief.unfinished => Self::Unfinished,
            () if brief.ongoing => Self::Ongoing,
            () => Self::InFull,
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::UsersNotes => "Pinned, or stated by the user:",
            Self::AgentsNotes => "Saved by an agent:",
            Self::LastSession => "Last session:",
            Self::OwnSession => "Last session: this one, up to now",
            Self::EarlierSessions => "Earlier sessions:",
            Self::Unfinished => "Left unfinished:",
            Self::Ongoing => "Another session is working on:",
            Self::InFull => "Worth knowing:",
            Self::Index => "Also on record:",
        }
    }
}

/// The room that the sections' titles can take together.
const TITLES_BYTES: usize = 200;

struct Item<'a> {
    section: Section,
    candidate: &'a Candidate,
    line: String,
    /// It is empty where the item can only be a line.
    text: String,
}

/// In the order in which they are given room.
fn items<'a>(recall: &'a Recall, zone: &TimeZone) -> Vec<Item<'a>> {
    let summary_section = if recall.is_own_summary { Section::OwnSession } else { Section::LastSession };
    let summary = recall.summary.iter().map(|summary| (summary_section, summary));
    let mut texts_left = recall.full_count;
    let mut items = Vec::new();
    for (section, candidate) in
        summary.chain(recall.candidates.iter().map(|candidate| (Section::of(candidate), candidate)))
    {
        let mut text = render::indent(&candidate.text);
        if section >= Section::Unfinished && !text.is_empty() {
            match texts_left.checked_sub(1) {
                Some(left) => texts_left = left,
                None => text.clear(),
            }
        }
        items.push(Item { section, candidate, line: line(candidate, zone), text });
    }
    items
}

fn start(recall: &Recall, zone: &TimeZone) -> Layout {
    let mut footer = FOOTER.to_string();
    if recall.held_back > 0 {
        let held_back = counted(recall.held_back, "record");
        footer += &format!("\n{held_back} held back until the user approves.");
    }
    let mut room = limits::CONTEXT_BYTES - render::fence(&footer).len() - TITLES_BYTES;
    let mut items = items(recall, zone);
    let all_texts: usize = items.iter().map(|item| item.text.len()).sum();
    let kept_for_texts = all_texts.min((room as f32 * SHARE_FOR_TEXT) as usize);
    items.retain(|item| {
        let fits = item.line.len() + kept_for_texts <= room;
        room -= if fits { item.line.len() } else { 0 };
        fits
    });

    let mut layout = Layout::default();
    for item in &mut items {
        if !item.text.is_empty() && item.text.len() <= room {
            room -= item.text.len();
            layout.shown.push(item.candidate.brief.id);
            continue;
        }
        let Candidate { brief, note, text, title_only, .. } = item.candidate;
        if *note && text.is_empty() && !title_only {
            layout.shown.push(brief.id);
            continue;
        }
        item.text.clear();
        layout.listed.push(item.candidate.brief.id);
        if item.section == Section::InFull {
            item.section = Section::Index;
        }
    }
    items.sort_by_key(|item| item.section);
    let mut body = String::new();
    for section in items.chunk_by(|a, b| a.section == b.section) {
        body += &format!("\n\n{}", section[0].section.title());
        body.extend(section.iter().flat_map(|item| [item.line.as_str(), &item.text]));
    }
    if !body.is_empty() || recall.held_back > 0 {
        layout.text = render::fence(&(body + &footer)[1..]);
    }
    layout
}
