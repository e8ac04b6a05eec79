//! The conversation: what was said in a turn, word for word, in passages that each have a speaker.
//!
//! A passage is stored like a record, with the kind `passage`. It outlives the raw events, so records can be drawn
//! from it again.

pub mod commands;
pub(crate) mod cut;
pub mod surroundings;
pub mod typed;

use crate::record::RecordId;
use crate::turn::{Step, Turn};
use crate::{cues, prose};
use jiff::Timestamp;
use memward_protocol::event::Action;
use memward_protocol::record::{Concept, Content, Kind, Speaker};

/// A longer message that only announces the next step still tells how the agent means to go about it.
const NARRATION_BYTES: usize = 140;

/// One message, one run of a prompt, or one command.
pub struct Utterance {
    pub speaker: Speaker,
    pub at: Timestamp,
    pub text: String,
    /// For a failed command, what overcame the failure.
    pub remedy: Option<String>,
    /// For a background command, the id by which a later notification settles it.
    pub task: Option<String>,
}

/// A passage that is yet to be stored.
pub struct NewPassage {
    pub uid: String,
    pub speaker: Speaker,
    pub at: Timestamp,
    pub content: Content,
}

/// A passage as the store holds it.
#[derive(Clone, Debug)]
pub struct Passage {
    pub id: RecordId,
    pub speaker: Speaker,
    pub at: Timestamp,
    pub text: String,
    pub remedy: Option<String>,
}

impl Utterance {
    fn new(speaker: Speaker, at: Timestamp, text: impl Into<String>) -> Self {
        Self { speaker, at, text: text.into(), remedy: None, task: None }
    }
}

pub fn passages_of(turn: &Turn) -> Vec<NewPassage> {
    let mut passages = Vec::new();
    for (position, step) in turn.steps.iter().enumerate() {
        for utterance in utterances(step, &turn.steps[position + 1..]) {
            let texts = if utterance.speaker == Speaker::Command {
                vec![&*utterance.text]
            } else {
                cut::passages(&utterance.text)
            };
            for text in texts {
                let mut content = Content { kind: Kind::Passage, narrative: text.into(), ..Content::default() };
                if let Some(remedy) = &utterance.remedy {
                    content.facts.push(remedy.clone());
                    content.concepts.push(Concept::ProblemSolution.to_string());
                }
                let uid = match &utterance.task {
                    Some(task) => uid_of_task(turn, task),
                    None => uid_of_text(
                        turn,
                        utterance.speaker,
                        &(text.to_string() + utterance.remedy.as_deref().unwrap_or_default()),
                    ),
                };
                passages.push(NewPassage { uid, speaker: utterance.speaker, at: utterance.at, content });
            }
        }
    }
    passages
}

/// A passage is known by its words, so that one which comes both from a hook and from a transcript is stored once.
fn uid_of_text(turn: &Turn, speaker: Speaker, text: &str) -> String {
    let within = match speaker {
        // These can arrive again in a later turn, and say nothing new there.
        Speaker::Plan | Speaker::Subagent | Speaker::Peer | Speaker::Recap | Speaker::Command => &turn.session_uid,
        Speaker::User | Speaker::Pasted | Speaker::Script | Speaker::Agent | Speaker::Proposal => &turn.uid,
    };
    memward_protocol::uid(&[within, "passage", text.trim()])
}

pub fn uid_of_task(turn: &Turn, task: &str) -> String {
    memward_protocol::uid(&[&turn.session_uid, "task", task])
}

fn utterances(step: &Step, later: &[Step]) -> Vec<Utterance> {
    if step.call().is_some() { Vec::from_iter(commands::utterance(step, later)) } else { spoken_in(step) }
}

/// What was said in the step, without small talk and announcements.
pub fn spoken_in(step: &Step) -> Vec<Utterance> {
    let (speaker, text) = match &step.action {
        Action::Prompt { text, speaker } | Action::Said { text, speaker } => (*speaker, text.trim()),
        Action::TurnEnd { message, .. } => (Speaker::Agent, message.trim()),
        Action::SubagentEnd { message } => (Speaker::Subagent, message.trim()),
        Action::Compaction { summary } => (Speaker::Recap, summary.trim()),
        Action::Tool(_) | Action::SessionStart { .. } | Action::TaskEnd { .. } | Action::SessionEnd => return vec![],
    };
    match speaker {
        _ if text.is_empty() => vec![],
        // Even "yes" is kept, because it tells what became of the proposal before it.
        Speaker::User => {
            typed::runs(text).into_iter().map(|(speaker, run)| Utterance::new(speaker, step.at, run.trim())).collect()
        }
        _ if !prose::says_something(text) || (speaker == Speaker::Agent && only_announces(text)) => vec![],
        _ => vec![Utterance::new(speaker, step.at, text)],
    }
}

/// "Now let me run the tests" says nothing that the next call does not.
fn only_announces(message: &str) -> bool {
    let is_empty_talk =
        |sentence: &prose::Sentence| cues::NARRATION.is_match(sentence.text) || !prose::says_something(sentence.text);
    message.len() <= NARRATION_BYTES
        && prose::sentences(message).iter().all(is_empty_talk)
        && ![&cues::REASON, &cues::DECISION, &cues::CAUSE].iter().any(|cue| cue.is_match(message))
        && !message.contains("instead")
}

/// The passages of one message, put together again.
pub struct Message<'a> {
    pub speaker: Speaker,
    pub passages: &'a [Passage],
    pub text: String,
}

/// `passages` are in the order in which they were said.
pub fn messages(passages: &[Passage]) -> Vec<Message<'_>> {
    let same_message =
        |a: &Passage, b: &Passage| a.speaker == b.speaker && a.at == b.at && a.speaker != Speaker::Command;
    let message = |passages| Message {
        speaker: <[Passage]>::first(passages).map_or(Speaker::Agent, |first| first.speaker),
        passages,
        text: joined(passages),
    };
    passages.chunk_by(same_message).map(message).collect()
}

/// A passage keeps the space that followed it, so two meet without any only where two messages share one time.
pub fn joined(passages: &[Passage]) -> String {
    let mut text = String::new();
    for passage in passages {
        if text.ends_with(|c: char| c.is_ascii_graphic()) {
            text.push('\n');
        }
        text += &passage.text;
    }
    text
}
