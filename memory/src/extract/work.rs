//! The observations of a turn: its outcome, a finding that was made on the way, and a plan that was approved.

use super::files::{self, Files};
use super::title::{self, Statement};
use super::{ASKED, Piece};
use crate::conversation::{self, Message, Passage, commands};
use crate::prose::{self, Form};
use crate::trust;
use crate::turn::{Digest, Turn};
use crate::{cues, terms};
use memward_config::Trust;
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::record::{Concept, Content, RecordType, Speaker};
use memward_protocol::text;
use std::collections::HashSet;

pub const OUTCOME_SLOT: &str = "outcome";
const REQUEST_BYTES: usize = 360;
/// A record quotes whole passages up to this size. The rest of a long message stays in the conversation.
const QUOTED_BYTES: usize = 2_600;
const ERROR_BYTES: usize = 300;
const FILES_OF_A_DIGEST: usize = 8;

/// The merit that a title needs. A turn that changed files did something, whatever it said of that.
const MERIT_OF_A_CHANGE: f32 = 0.45;
const MERIT_OF_AN_ANSWER: f32 = 0.7;
const MERIT_OF_A_FINDING: f32 = 1.5;

pub struct Work<'a> {
    turn: &'a Turn,
    level: Trust,
    messages: Vec<Message<'a>>,
    request: String,
    asked: HashSet<String>,
    files: Files,
}

/// A message, and the statement that would title it.
type Titled<'a> = (&'a Message<'a>, Statement);

impl<'a> Work<'a> {
    pub fn of(turn: &'a Turn, passages: &'a [Passage], files: Files, level: Trust) -> Self {
        let messages = conversation::messages(passages);
        let request = match messages.iter().find(|message| message.speaker != Speaker::Pasted) {
            Some(plan) if plan.speaker == Speaker::Plan => title::of_plan(&plan.text).unwrap_or_default(),
            Some(prompt) if matches!(prompt.speaker, Speaker::User | Speaker::Script) => prompt.text.clone(),
            _ => turn.request.clone().unwrap_or_default(),
        };
        let request: String =
            text::shorten(&text::one_line(text::head(&request, 4 * REQUEST_BYTES)), REQUEST_BYTES).into();
        Self { turn, level, messages, asked: terms::meaningful(&request), request, files }
    }

    fn said_by(&self, speaker: Speaker) -> impl DoubleEndedIterator<Item = &Message<'a>> {
        self.messages.iter().filter(move |message| message.speaker == speaker)
    }

    fn titled<'m>(&self, message: &'m Message<'m>) -> Option<Titled<'m>> {
        Some((message, title::best(&message.text, &self.asked)?))
    }

    fn last_call(&self) -> Option<&ToolCall> {
        self.turn.steps.iter().rev().find_map(|step| match &step.action {
            Action::Tool(call) if !call.is_mark() => Some(call),
            _ => None,
        })
    }

    /// A chore changes no file, and only commits, pushes or opens a pull request.
    fn is_chore(&self) -> bool {
        let runs_a_chore = |message: &Message| commands::is_chore(&message.text);
        self.files.modified.is_empty() && self.said_by(Speaker::Command).any(runs_a_chore)
    }

    pub fn observations(&self) -> Vec<Piece> {
        let mut said = Vec::from_iter(self.said_by(Speaker::Agent).filter_map(|message| self.titled(message)));
        let closing = self.said_by(Speaker::Agent).next_back();
        let needed = match () {
            () if self.is_chore() => MERIT_OF_A_FINDING,
            () if self.files.modified.is_empty() => MERIT_OF_AN_ANSWER,
            () => MERIT_OF_A_CHANGE,
        };
        let outcome = said.pop_if(|(message, _)| closing.is_some_and(|closing| std::ptr::eq(*message, closing)));
        let outcome = outcome.filter(|(_, statement)| statement.merit >= needed);
        said.extend(
            self.said_by(Speaker::Subagent).filter(|_| outcome.is_none()).filter_map(|report| self.titled(report)),
        );
        let is_finding = |statement: &Statement| {
            let is_news = outcome.as_ref().is_none_or(|(_, told)| !are_alike(&told.text, &statement.text));
            statement.explains && statement.merit >= MERIT_OF_A_FINDING && is_news
        };
        let finding = said
            .into_iter()
            .filter(|(_, statement)| is_finding(statement))
            .max_by(|a, b| a.1.merit.total_cmp(&b.1.merit));

        let mut pieces = Vec::new();
        match (outcome, finding) {
            (Some(outcome), finding) => {
                pieces.push(self.outcome(Some(outcome.0), &outcome.1.text));
                pieces.extend(finding.map(|(message, statement)| self.finding(message, &statement)));
            }
            (None, Some((message, statement))) => pieces.push(self.outcome(Some(message), &statement.text)),
            (None, None) => pieces.extend(self.title_from_deeds().map(|title| self.outcome(None, &title))),
        }
        pieces.extend(self.said_by(Speaker::Plan).next_back().and_then(|plan| self.plan(plan)));
        pieces
    }

    /// This titles a turn whose own words say too little: one that broke off, or that overcame a failure in silence.
    fn title_from_deeds(&self) -> Option<String> {
        if self.turn.unfinished && self.last_call().is_some() {
            let first_edit = self.files.modified.first().map(|path| format!("Edited {path}"));
            return if self.asked.len() >= 2 { Some(self.request.clone()) } else { first_edit };
        }
        let (failure, remedy) = self.remedies().next_back()?;
        let command = failure.text.lines().next()?;
        let is_short = command.len() + remedy.len() < 150;
        is_short.then(|| format!("{command} {remedy}"))
    }

    fn remedies(&self) -> impl DoubleEndedIterator<Item = (&Passage, &str)> {
        let commands = self.said_by(Speaker::Command).flat_map(|message| message.passages);
        commands.filter_map(|passage| Some((passage, passage.remedy.as_deref()?)))
    }

    fn piece(&self, slot: &str, speaker: Speaker, quoted: &[Passage], mut content: Content) -> Piece {
        let last_step = self.turn.steps.last().map(|step| step.at);
        let at = quoted.last().map(|passage| passage.at).or(last_step).unwrap_or_default();
        content.concepts.extend(cues::concepts(&content.narrative));
        content.concepts.sort();
        content.concepts.dedup();
        content.mentions = files::mentions(&content.narrative, &self.turn.steps);
        let mut piece = Piece::new(slot, at, trust::standing_of(speaker, self.turn.exposure, self.level), content);
        piece.quotes = quoted.iter().map(|passage| passage.id).collect();
        piece
    }

    fn outcome(&self, message: Option<&Message>, statement: &str) -> Piece {
        let quoted = message.map_or(&[][..], |message| quotable(message, statement));
        let said = conversation::joined(quoted);
        let mut paragraphs = Vec::new();
        if !self.request.is_empty() {
            paragraphs.push(format!("{ASKED}{}", self.request));
        }
        paragraphs.push(said.trim().into());
        let mut names = files::new_names(&self.turn.steps);
        names.retain(|name| !said.contains(name));
        if !names.is_empty() {
            paragraphs.push(format!("New in the code: `{}`.", names.join("`, `")));
        }
        let remedy = self.remedies().next_back();
        paragraphs.extend(remedy.map(|(failure, remedy)| format!("{}\n{remedy}", failure.text)));
        if let (true, Some(call)) = (self.turn.unfinished, self.last_call()) {
            paragraphs.push(last_step(call));
            let last_command = self.said_by(Speaker::Command).next_back().filter(|_| call.failed);
            paragraphs.extend(
                last_command.map(|command| text::shorten(commands::error_in(&command.text), ERROR_BYTES).into()),
            );
        }
        paragraphs.retain(|paragraph| !paragraph.is_empty());

        let record_type = self.record_type(statement);
        let concepts = [
            (!self.files.modified.is_empty(), Concept::WhatChanged),
            (record_type == RecordType::Discovery, Concept::HowItWorks),
            (record_type == RecordType::Bugfix || remedy.is_some(), Concept::ProblemSolution),
            (remedy.is_some(), Concept::Gotcha),
        ];
        let mut content = Content {
            record_type,
            title: title::title(statement),
            facts: facts(&said, statement),
            narrative: paragraphs.join("\n\n"),
            concepts: concepts.iter().filter(|(applies, _)| *applies).map(|(_, concept)| concept.to_string()).collect(),
            dead_end: cues::DEAD_END.is_match(&said),
            unfinished: self.turn.unfinished,
            ..Content::default()
        };
        self.files.clone().attach_to(&mut content);
        self.piece(OUTCOME_SLOT, message.map_or(Speaker::Agent, |message| message.speaker), quoted, content)
    }

    fn finding(&self, message: &Message, statement: &Statement) -> Piece {
        let quoted = quotable(message, &statement.text);
        let said = conversation::joined(quoted);
        let content = Content {
            record_type: if cues::DECISION.is_match(&statement.text) {
                RecordType::Decision
            } else {
                RecordType::Discovery
            },
            title: title::title(&statement.text),
            facts: facts(&said, &statement.text),
            concepts: vec![Concept::HowItWorks.to_string()],
            files_read: self
                .files
                .modified
                .iter()
                .chain(&self.files.read)
                .filter(|path| is_named_in(&said, path))
                .cloned()
                .collect(),
            dead_end: cues::DEAD_END.is_match(&said),
            narrative: said.trim().into(),
            ..Content::default()
        };
        self.piece("finding", message.speaker, quoted, content)
    }

    fn plan(&self, plan: &Message) -> Option<Piece> {
        let quoted = quotable(plan, "");
        let content = Content {
            record_type: RecordType::Decision,
            title: title::of_plan(&plan.text)?,
            narrative: conversation::joined(quoted).trim().into(),
            ..Content::default()
        };
        Some(self.piece("plan", Speaker::Plan, quoted, content))
    }

    /// What was asked for and what the title says decide the type. A word further down does not.
    fn record_type(&self, statement: &str) -> RecordType {
        let is_decided = cues::DECISION.is_match(statement) || cues::DECISION.is_match(&self.request);
        if self.files.modified.is_empty() {
            return if is_decided { RecordType::Decision } else { RecordType::Discovery };
        }
        let cued = |text: &str| {
            let types = [
                (&cues::BUG, RecordType::Bugfix),
                (&cues::REFACTOR, RecordType::Refactor),
                (&cues::FEATURE, RecordType::Feature),
            ];
            let found = types.into_iter().filter_map(|(cue, record_type)| Some((cue.find(text)?.start(), record_type)));
            found.min().map(|(_, record_type)| record_type)
        };
        match cued(&self.request).or_else(|| cued(statement)) {
            Some(RecordType::Bugfix) => RecordType::Bugfix,
            _ if is_decided => RecordType::Decision,
            cued => cued.unwrap_or(RecordType::Change),
        }
    }

    /// What the turn adds to its session's summary. A turn that has no observation and changed nothing adds nothing.
    pub fn digest(&self, observations: &[Piece]) -> Option<Digest> {
        let has_edits = !self.files.modified.is_empty();
        let last = self.messages.last().and_then(|message| message.passages.last()).map(|passage| passage.at);
        let at =
            last.max(self.turn.steps.last().map(|step| step.at)).filter(|_| has_edits || !observations.is_empty())?;
        let mut digest = Digest {
            at,
            exposed: trust::standing_of(Speaker::Agent, self.turn.exposure, self.level).exposed,
            unfinished: self.turn.unfinished,
            request: if prose::says_something(&self.request) { self.request.clone() } else { String::new() },
            investigated: self.files.read.iter().take(FILES_OF_A_DIGEST).cloned().collect(),
            modified: self.files.modified.iter().take(FILES_OF_A_DIGEST).cloned().collect(),
            ..Digest::default()
        };
        if let (true, Some(call)) = (self.turn.unfinished, self.last_call()) {
            digest.next_steps.push(last_step(call));
            return Some(digest);
        }
        let states_a_result =
            |piece: &&Piece| piece.standing.speaker != Some(Speaker::Plan) && !piece.quotes.is_empty();
        for piece in observations.iter().filter(states_a_result) {
            let points =
                if has_edits && piece.slot == OUTCOME_SLOT { &mut digest.completed } else { &mut digest.learned };
            points.push(format!("{}.", piece.content.title));
        }
        if let Some(closing) = self.said_by(Speaker::Agent).next_back() {
            digest.next_steps = left_to_do(&closing.text);
        }
        Some(digest)
    }
}

/// The whole message if it fits, or else the passages from the one that holds the statement.
fn quotable<'a>(message: &Message<'a>, statement: &str) -> &'a [Passage] {
    let ending = text::tail(statement, 24);
    let holder = message.passages.iter().position(|passage| passage.text.contains(ending)).unwrap_or(0);
    let bytes = |passages: &[Passage]| passages.iter().map(|passage| passage.text.len()).sum::<usize>();
    let first = if bytes(&message.passages[..=holder]) <= QUOTED_BYTES { 0 } else { holder };
    let mut passages = &message.passages[first..];
    while passages.len() > 1 && bytes(passages) > QUOTED_BYTES {
        passages = &passages[..passages.len() - 1];
    }
    passages
}

/// Up to two more of the message's sentences, those that explain first. Lists show them as its gist.
fn facts(message: &str, title: &str) -> Vec<String> {
    let ending = text::tail(title, 24);
    let mut sentences = prose::sentences(message);
    sentences.retain(|sentence| {
        let is_whole = sentence.form != Form::Verbatim && sentence.text.len() <= 240 && !sentence.text.ends_with(':');
        is_whole && !sentence.text.contains(ending) && title::is_informative(sentence.text)
    });
    sentences.sort_by_cached_key(|sentence| !cues::REASON.is_match(sentence.text));
    sentences.iter().take(2).map(|sentence| sentence.text.into()).collect()
}

fn left_to_do(message: &str) -> Vec<String> {
    let is_left = |sentence: &prose::Sentence| {
        let is_whole = sentence.form != Form::Verbatim && !sentence.text.ends_with([':', '?']);
        is_whole && (cues::LEFT_TO_DO.is_match(sentence.heading) || cues::LEFT_TO_DO.is_match(sentence.text))
    };
    // "Next step: run it" under the heading "Next steps" need not say so again.
    let without_label = |sentence: prose::Sentence| match sentence.text.split_once(": ") {
        Some((label, rest)) if label.len() < 16 && cues::LEFT_TO_DO.is_match(label) => rest.to_string(),
        _ => sentence.text.to_string(),
    };
    prose::sentences(message).into_iter().filter(is_left).take(3).map(without_label).collect()
}

fn last_step(call: &ToolCall) -> String {
    let subject = match call.files.keys().next() {
        Some(path) if call.class != ToolClass::Shell => path.clone(),
        _ => commands::quoted(text::head(&call.input, 160)),
    };
    format!("Last step: {} {subject}{}.", call.name, if call.failed { ", which failed" } else { "" })
}

fn is_named_in(text: &str, path: &str) -> bool {
    text.contains(path.rsplit('/').next().unwrap_or(path))
}

fn are_alike(a: &str, b: &str) -> bool {
    let a = terms::meaningful(a);
    let b = terms::meaningful(b);
    2 * a.intersection(&b).count() >= a.len().min(b.len())
}
