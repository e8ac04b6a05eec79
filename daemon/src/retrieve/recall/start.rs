//! What a session starts with, and what a subagent is told: notes, where the work stands, and an index of what lasts.

use super::reader::{Reader, candidate, silence};
use crate::store::{Reach, Result};
use jiff::SignedDuration;
use memward_memory::recall::index::{self, Entry};
use memward_memory::record::Head;
use memward_memory::search::{self, excerpt};
use memward_memory::trust;
use memward_protocol::recall::{Candidate, Moment, Recall};
use memward_protocol::record::{Content, Origin, Speaker};
use memward_protocol::text;

/// How far back routine records are considered, beyond those asked for. Notes and decisions have a pool of their own.
const RECENT_POOL: usize = 200;
const LASTING_POOL: usize = 100;
/// A person's last session is looked for behind this many of a script's, and one on this branch among the last few.
const SCRIPTED_SESSIONS: usize = 500;
const RECENT_SESSIONS: usize = 5;
/// In a memory of many records, so many earlier sessions are named, out of so many.
const EARLIER_SESSIONS: usize = 4;
const SESSIONS_CONSIDERED: usize = 40;
const FILES_OF_REAL_WORK: usize = 3;
const SUMMARY_BYTES: usize = 1_500;
/// Shared among the records that are given with their text.
const TEXT_BYTES: usize = 3_000;
const NOTE_BYTES: usize = 2_400;
/// Several corrected records must fit together, and in each it is the changed sentences that matter.
const CORRECTED_BYTES: usize = 1_200;
const BRIEFING_RECORDS: usize = 8;
const BRIEFING_NOTE_BYTES: usize = 620;
/// An open turn that has been silent for longer than this has lost its agent.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_mins(15);

pub fn session(reader: &Reader) -> Result<Recall> {
    let Reader { db, project, ask, settings, held, .. } = reader;
    // After a resume the agent still holds all that it was given, and all that it said.
    let is_held = |head: &Head| ask.moment == Moment::Resume && (reader.knows(head) || held.listed.contains(&head.id));
    let mut pool = pool(reader, RECENT_POOL + settings.observations)?;
    let is_young = pool.len() <= index::YOUNG_MEMORY;
    pool.retain(|head| !(head.unfinished && reader.is_of_its_session(head)));
    let mut chosen = index::choose(pool, settings.observations, ask.branch.as_deref(), reader.now);
    chosen.retain(|entry| !is_held(&entry.head));

    // The client may demote some, so it gets a few more texts than it will show.
    let mut texts_left = if settings.full_count == 0 { 0 } else { settings.full_count + 3 };
    let mut candidates = Vec::new();
    for Entry { head, score, why } in chosen {
        let content = db.content(head.id)?;
        let note = head.is_note() || head.is_the_users_note();
        let mut text = String::new();
        if note && settings.full_count > 0 {
            let is_partly_corrected = head.corrected_through.is_some() && !content.facts.is_empty();
            text = note_text(&content, if is_partly_corrected { CORRECTED_BYTES } else { NOTE_BYTES });
        } else if !note && texts_left > 0 {
            text = excerpt::opening(&content, (TEXT_BYTES / settings.full_count).clamp(500, 2_400));
            texts_left -= usize::from(!text.is_empty());
        }
        let ongoing = is_going_on(reader, &head)?;
        candidates.push(marked(Candidate { note, ..candidate(head, &content, score, text, why) }, ongoing));
    }

    let summary = last_summary(reader)?;
    // A pinned or corrected summary is among the notes too.
    candidates.retain(|candidate| summary.as_ref().is_none_or(|summary| summary.id.0 != candidate.brief.id));
    if !is_young {
        let room = EARLIER_SESSIONS.min(settings.observations.saturating_sub(candidates.len()));
        let earlier = earlier_work(reader, summary.as_ref(), room)?;
        candidates.extend(earlier.into_iter().filter(|(head, _)| !is_held(head)).map(|(head, content)| {
            candidate(head, &content, 0.0, String::new(), "it is a recent session that changed several files")
        }));
    }
    let summary = summary.filter(|head| !is_held(head));
    Ok(Recall {
        is_own_summary: summary.as_ref().is_some_and(|head| reader.is_of_its_session(head)),
        summary: summary.map(|head| summary_candidate(reader, head)).transpose()?,
        candidates,
        full_count: settings.full_count,
        held_back: db.held_back_of(&[Origin::Agent, Origin::Imported], Reach::One(*project), settings.trust)?.len()
            as u64,
        ..Recall::default()
    })
}

fn note_text(content: &Content, bytes: usize) -> String {
    excerpt::with_corrections(content, bytes, |bytes| excerpt::opening(content, bytes))
}

/// The sessions before the last one that did most, to tell where the work stands.
fn earlier_work(reader: &Reader, last: Option<&Head>, most: usize) -> Result<Vec<(Head, Content)>> {
    let mut work = Vec::new();
    if most == 0 {
        return Ok(work);
    }
    let mut summaries = reader.db.latest_summaries(reader.project, SESSIONS_CONSIDERED)?;
    summaries.retain(|head| trust::may_lead(&head.standing, reader.settings.trust) && head.superseded_by.is_none());
    for head in index::distinct_work(summaries) {
        let content = reader.db.content(head.id)?;
        let is_other = last.is_none_or(|last| last.id != head.id) && !reader.is_of_its_session(&head);
        if is_other && content.files_modified.len() >= FILES_OF_REAL_WORK {
            work.push((head, content));
        }
        if work.len() == most {
            break;
        }
    }
    Ok(work)
}

fn is_going_on(reader: &Reader, head: &Head) -> Result<bool> {
    let Some(session) = head.session.as_ref().filter(|_| head.unfinished) else { return Ok(false) };
    reader.db.is_going_on(reader.project, session, reader.now - LONGEST_SILENCE)
}

/// Work that is going on has not been left unfinished.
fn marked(mut candidate: Candidate, ongoing: bool) -> Candidate {
    candidate.brief.unfinished &= !ongoing;
    candidate.brief.ongoing = ongoing;
    candidate
}

/// A session that has a summary of its own is given that. Any other gets the last one that a person is done with.
fn last_summary(reader: &Reader) -> Result<Option<Head>> {
    let Reader { db, project, ask, .. } = reader;
    if let Some(session) = &ask.session
        && let Some(own) = db.summary_of(*project, session)?
    {
        return Ok(reader.trusts(&own).then_some(own));
    }
    // All of a container's sessions count as scripted. It would never be told of its own if a person's came first.
    let is_held = reader.allowed.project().is_some();
    let is_a_persons = |head: &Head| is_held || head.standing.speaker != Some(Speaker::Script);
    let mut summaries = db.latest_summaries(*project, RECENT_SESSIONS)?;
    if !summaries.iter().any(is_a_persons) {
        summaries = db.latest_summaries(*project, SCRIPTED_SESSIONS)?;
    }
    let mut ranked = Vec::new();
    for head in summaries.into_iter().filter(|head| reader.trusts(head)) {
        ranked.push(((!is_a_persons(&head), is_going_on(reader, &head)?, head.branch != ask.branch), head));
    }
    Ok(ranked.into_iter().min_by_key(|(drawbacks, _)| *drawbacks).map(|(_, head)| head))
}

fn summary_candidate(reader: &Reader, head: Head) -> Result<Candidate> {
    let mut content = reader.db.content(head.id)?;
    // A list of the files that were read says little beside what came of reading them.
    if !content.files_read.is_empty() && content.summary.labelled().count() > 2 {
        content.summary.investigated = None;
    }
    // A correction comes first, and what the session did after it must not crowd it out.
    let correction = if head.is_note() { std::mem::take(&mut content.narrative) } else { String::new() };
    let fields = search::body(&content);
    let text = [text::shorten(&correction, NOTE_BYTES), text::shorten(&fields, SUMMARY_BYTES)].join("\n").trim().into();
    let ongoing = is_going_on(reader, &head)?;
    Ok(marked(candidate(head, &content, 1.0, text, "it says where the work stands"), ongoing))
}

pub fn briefing(reader: &Reader) -> Result<Recall> {
    let mut pool = pool(reader, 4 * BRIEFING_RECORDS)?;
    pool.retain(|head| index::lasts(head) && !reader.knows(head));
    let mut recall = silence(if pool.is_empty() { "there is no note or lasting finding" } else { "" });
    for Entry { head, score, why } in index::choose(pool, BRIEFING_RECORDS, reader.ask.branch.as_deref(), reader.now) {
        let content = reader.db.content(head.id)?;
        let text = if head.is_the_users_note() { note_text(&content, BRIEFING_NOTE_BYTES) } else { String::new() };
        recall.candidates.push(candidate(head, &content, score, text, why));
    }
    Ok(recall)
}

/// The newest come first.
fn pool(reader: &Reader, recent: usize) -> Result<Vec<Head>> {
    let mut pool = reader.db.latest_observations(reader.project, recent)?;
    pool.extend(reader.db.lasting(reader.project, LASTING_POOL)?);
    if let Some(personal) = reader.db.personal_project(reader.allowed)? {
        pool.extend(reader.db.notes(personal, LASTING_POOL)?);
    }
    pool.sort_by_key(|head| std::cmp::Reverse((head.created_at, head.id)));
    pool.dedup_by_key(|head| head.id);
    pool.retain(|head| {
        trust::may_lead(&head.standing, reader.settings.trust) && (head.superseded_by.is_none() || head.standing.pinned)
    });
    Ok(pool)
}
