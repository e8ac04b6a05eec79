//! A turn's main record: what was asked, what the agent reported, and what its calls show.

use super::trail::{self, Setback, Trail};
use super::{Digest, MOST_PARTS, NARRATIVE_BYTES, Piece, account, cues, prose, title};
use crate::terms;
use crate::turn::Turn;
use memward_protocol::event::Action;
use memward_protocol::record::{Concept, Content, RecordType, Standing};
use memward_protocol::text::{self, counted, one_line, shorten};

const REQUEST_BYTES: usize = 360;
/// What the trail may take from a long message. It gets more where the message is short.
const TRAIL_BYTES: usize = 500;

const MOST_NAMES: usize = 2;
const NAMES_BYTES: usize = 40;

pub struct Work<'a> {
    turn: &'a Turn,
    standing: Standing,
    request: String,
    /// `None` if the turn broke off.
    message: Option<&'a str>,
    trail: Trail<'a>,
}

impl<'a> Work<'a> {
    pub fn of(turn: &'a Turn, standing: Standing) -> Self {
        let message = turn.steps.iter().rev().find_map(|step| match &step.action {
            Action::TurnEnd { message, .. } => Some(message.as_str()),
            _ => None,
        });
        let request = turn.request.as_deref().unwrap_or_default();
        let request = shorten(&one_line(text::head(request, 4 * REQUEST_BYTES)), REQUEST_BYTES).into();
        Self { turn, standing, request, message, trail: Trail::of(&turn.steps) }
    }

    fn unfinished(&self) -> bool {
        self.message.is_none() && self.turn.last
    }

    /// The main record, then one for each further part of a long message. Nothing for small talk.
    pub fn records(&self) -> Vec<Piece> {
        let message = self.message.unwrap_or_default();
        let talked = prose::says_something(message) && !cues::SMALL_TALK.is_match(&self.request);
        let Some(last) = self.turn.steps.last().filter(|_| talked || self.trail.last_call.is_some()) else {
            return vec![];
        };

        let asked = if self.request.is_empty() { String::new() } else { format!("{}{}", super::ASKED, self.request) };
        let mut lines = self.trail.lines();
        // A failed command has a line of its own.
        if let Some(call) = self.trail.last_call.filter(|call| self.message.is_none() && !call.failed) {
            lines.insert(0, format!("Last step: {}.", trail::describe(call)));
        }
        let trail_bytes = lines.iter().map(|line| line.len() + 1).sum::<usize>().min(TRAIL_BYTES);
        let parts = prose::parts(message, NARRATIVE_BYTES - asked.len() - trail_bytes, NARRATIVE_BYTES);
        let mut narrative = [asked.as_str(), parts.first().unwrap_or(&"")].join("\n\n").trim().to_string() + "\n";
        for line in lines {
            if narrative.len() + line.len() < NARRATIVE_BYTES {
                narrative = narrative + "\n" + &line;
            }
        }

        let main = self.content(message, narrative.trim().into());
        // Of a very long message the end is kept, where its conclusion stands.
        let further = parts.iter().skip(1).skip(parts.len().saturating_sub(MOST_PARTS)).map(|part| Content {
            record_type: main.record_type,
            files_modified: main.files_modified.clone(),
            file_hashes: main.file_hashes.clone(),
            ..account(prose::headline(part, &self.request), part)
        });
        let contents = [main.clone()].into_iter().chain(further).enumerate();
        contents.map(|(part, content)| Piece::new(format!("work{part}"), last.at, self.standing, content)).collect()
    }

    fn content(&self, message: &str, narrative: String) -> Content {
        let headline = prose::headline(message, &self.request);
        let setbacks = self.trail.setbacks();
        let overcome = setbacks.iter().rfind(|setback| !setback.worked.is_empty());
        let mut facts = prose::facts(message, headline.unwrap_or_default());
        if facts.is_empty() {
            facts.extend(
                overcome
                    .or(setbacks.last())
                    .map(|setback| setback.describe())
                    .or_else(|| self.deeds().map(|deeds| deeds + ".")),
            );
        }
        let record_type = self.record_type(
            message,
            headline.unwrap_or_default(),
            overcome.is_some_and(|setback| setback.after_edits),
        );
        let mut concepts = cues::concepts(message);
        for (applies, concept) in [
            (!self.trail.modified.is_empty(), Concept::WhatChanged),
            (record_type == RecordType::Discovery, Concept::HowItWorks),
            (record_type == RecordType::Bugfix || overcome.is_some(), Concept::ProblemSolution),
            (overcome.is_some_and(|setback| !setback.after_edits), Concept::Gotcha),
        ] {
            concepts.extend(Some(concept.to_string()).filter(|name| applies && !concepts.contains(name)));
        }
        let request = Some(self.request.clone()).filter(|request| terms::meaningful(request).len() > 3);
        let fallback = || request.or_else(|| self.deeds()).or_else(|| self.trail.last_call.map(trail::describe));
        let title = title(&headline.map(String::from).or_else(fallback).unwrap_or_else(|| message.into()));
        Content {
            record_type,
            title: self.with_names(title, message, overcome),
            facts,
            narrative,
            concepts,
            files_read: self.trail.read.clone(),
            files_modified: self.trail.modified.clone(),
            file_hashes: self.trail.hashes(),
            dead_end: cues::DEAD_END.is_match(message),
            unfinished: self.unfinished(),
            ..Content::default()
        }
    }

    /// A line of an index says more with the names that the turn brought in: they are what a reader would look for next.
    fn with_names(&self, title: String, message: &str, overcome: Option<&Setback>) -> String {
        let remedy = overcome.filter(|setback| !setback.after_edits).map(|setback| setback.difference.as_str());
        let named = prose::names(message).take(20).filter(|name| self.trail.brought_in(name));
        let (mut names, mut room) = (Vec::new(), NAMES_BYTES);
        for name in remedy.into_iter().chain(named) {
            let is_new = !title.contains(name)
                && !names.contains(&name)
                && !self.trail.modified.iter().any(|path| path.ends_with(name));
            if names.len() < MOST_NAMES && name.len() <= room && is_new {
                room -= name.len();
                names.push(name);
            }
        }
        if names.is_empty() { title } else { format!("{title} (`{}`)", names.join("`, `")) }
    }

    /// "Edited a.rs, b.rs and 3 more", for a turn that left no words of its own.
    fn deeds(&self) -> Option<String> {
        let (verb, files) = if self.trail.modified.is_empty() {
            ("Studied", &self.trail.read)
        } else {
            ("Edited", &self.trail.modified)
        };
        let more =
            if files.len() > 3 { format!(" and {}", counted(files.len() - 3, "more file")) } else { String::new() };
        (!files.is_empty()).then(|| format!("{verb} {}{more}", files[..files.len().min(3)].join(", ")))
    }

    /// What was asked for and what the headline says count before a word further down.
    fn record_type(&self, message: &str, headline: &str, edits_mended_a_failure: bool) -> RecordType {
        let decided = cues::DECISION.is_match(message) || cues::DECISION.is_match(&self.request);
        if self.trail.modified.is_empty() {
            return match () {
                () if decided => RecordType::Decision,
                () if self.trail.ran_commands() && message.is_empty() => RecordType::Change,
                () => RecordType::Discovery,
            };
        }
        let cued = |text: &str| {
            let types = [
                (&cues::BUG, RecordType::Bugfix),
                (&cues::REFACTOR, RecordType::Refactor),
                (&cues::FEATURE, RecordType::Feature),
            ];
            types
                .into_iter()
                .filter_map(|(cue, found)| Some((cue.find(text)?.start(), found)))
                .min()
                .map(|(_, found)| found)
        };
        match cued(&self.request).or_else(|| cued(headline)) {
            Some(RecordType::Bugfix) => RecordType::Bugfix,
            _ if decided => RecordType::Decision,
            Some(found) => found,
            None if edits_mended_a_failure => RecordType::Bugfix,
            None => cued(message).unwrap_or(RecordType::Change),
        }
    }

    /// `lead` is the record that best stands for the turn. A turn without one adds nothing to the summary.
    pub fn digest(&self, lead: Option<&Piece>) -> Option<Digest> {
        let Piece { content, at, standing, .. } = lead?;
        let mut digest = Digest::new(*at, standing.exposed);
        digest.request = if cues::SMALL_TALK.is_match(&self.request) { String::new() } else { self.request.clone() };
        digest.investigated = self.trail.read.iter().take(8).cloned().collect();
        digest.modified = self.trail.modified.iter().take(8).cloned().collect();
        digest.unfinished = self.unfinished();
        if let Some(message) = self.message {
            let said = prose::headline(message, &self.request).unwrap_or(&content.title);
            let left = |sentence: &prose::Sentence| {
                cues::LEFT_TO_DO.is_match(sentence.heading) || cues::LEFT_TO_DO.is_match(sentence.text)
            };
            digest.next_steps = prose::sentences(message)
                .filter(|s| !s.verbatim && left(s))
                .take(3)
                .map(|s| without_label(s.text).into())
                .collect();
            let done = if self.trail.modified.is_empty() { &mut digest.learned } else { &mut digest.completed };
            done.push(said.into());
            let telling =
                content.facts.iter().filter(|fact| prose::salience(fact) >= 1.0 && !digest.next_steps.contains(fact));
            digest.learned.extend(telling.take(1).cloned());
        } else if let Some(call) = self.trail.last_call.filter(|_| digest.unfinished) {
            digest.next_steps.push(format!(
                "Broke off during \"{}\". Last step: {}.",
                content.title,
                trail::describe(call)
            ));
        } else {
            digest.completed.extend(self.deeds().filter(|_| !self.trail.modified.is_empty()));
        }
        Some(digest)
    }
}

/// "Next step: run it" under the heading "Next steps" need not say so again.
fn without_label(sentence: &str) -> &str {
    let labelled = sentence.split_once(": ").filter(|(label, _)| label.len() < 16 && cues::LEFT_TO_DO.is_match(label));
    labelled.map_or(sentence, |(_, rest)| rest)
}
