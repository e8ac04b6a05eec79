//! Observations, session summaries, prompts and the passages of the conversation.

use crate::is_false;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeMap;

crate::named_enum! {
    #[derive(Default, JsonSchema)]
    Kind, "kind" {
        #[default]
        Observation = "observation",
        Summary = "summary",
        Prompt = "prompt",
        /// A piece of the conversation. Only a filter and an export use this name: every other answer calls it an
        /// observation and sets `passage`, so that a program which knows three kinds can read it.
        Passage = "passage",
    }
}

impl Kind {
    /// Every kind but the conversation.
    pub const RECORDS: &[Self] = &[Self::Observation, Self::Summary, Self::Prompt];
}

crate::named_enum! {
    #[derive(Default, JsonSchema)]
    RecordType, "type" {
        Decision = "decision",
        Bugfix = "bugfix",
        Feature = "feature",
        Refactor = "refactor",
        #[default]
        Discovery = "discovery",
        Change = "change",
    }
}

crate::named_enum! {
    /// The concepts that memward assigns. An import may bring others.
    Concept, "concept" {
        HowItWorks = "how-it-works",
        WhyItExists = "why-it-exists",
        WhatChanged = "what-changed",
        ProblemSolution = "problem-solution",
        Gotcha = "gotcha",
        Pattern = "pattern",
        TradeOff = "trade-off",
    }
}

crate::named_enum! {
    /// Whose words a record holds. Code sets it, never a model.
    #[derive(Default, JsonSchema)]
    Origin, "origin" { User = "user", Agent = "agent", External = "external", #[default] Imported = "imported" }
}

crate::named_enum! {
    /// Who said something. Code sets it, never a model.
    #[derive(Default, JsonSchema)]
    Speaker, "speaker" {
        /// The person typed it.
        #[default]
        User = "user",
        /// The person pasted it, or their editor attached it.
        Pasted = "pasted",
        /// The agent wrote it as a plan, and the person approved.
        Plan = "plan",
        /// It is a prompt from a script, a schedule or a created token.
        Script = "script",
        /// It is a message from another agent, or from the program that runs this one.
        Peer = "peer",
        Agent = "agent",
        Subagent = "subagent",
        /// It is a command that the agent ran, with its outcome.
        Command = "command",
        /// The agent retold its context when that was compacted.
        Recap = "recap",
        /// A model proposes it as a standing rule, and quotes words that the person typed.
        Proposal = "proposal",
    }
}

/// What a record says. A field that is `null` or missing is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Content {
    #[serde(default, deserialize_with = "or_default")]
    pub kind: Kind,
    #[serde(default, rename = "type", deserialize_with = "or_default")]
    pub record_type: RecordType,
    pub title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub facts: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub narrative: String,
    #[serde(default, deserialize_with = "or_default")]
    pub concepts: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub files_read: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub files_modified: Vec<String>,
    /// The files that the record is about, as they were when it was made.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub file_hashes: BTreeMap<String, String>,
    /// The code that the record names, and where that stood when it was made.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<Mention>,
    /// It reports something that was tried or suspected, and ruled out.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_false")]
    pub dead_end: bool,
    /// Its turn broke off before the agent's closing message.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_false")]
    pub unfinished: bool,
    #[serde(flatten)]
    pub summary: SummaryFields,
}

/// It still holds while any of the names stands in any of the files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mention {
    pub names: Vec<String>,
    pub files: Vec<String>,
}

/// Present on a summary, absent on the other kinds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SummaryFields {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub investigated: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub learned: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub completed: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_steps: Option<String>,
}

impl SummaryFields {
    /// The fields that say something, each with its heading.
    pub fn labelled(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("Request", &self.request),
            ("Investigated", &self.investigated),
            ("Learned", &self.learned),
            ("Completed", &self.completed),
            ("Next steps", &self.next_steps),
        ]
        .into_iter()
        .filter_map(|(label, text)| Some((label, text.as_deref().filter(|text| !text.is_empty())?)))
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.request, &mut self.investigated, &mut self.learned, &mut self.completed, &mut self.next_steps]
            .into_iter()
            .flatten()
    }
}

impl Content {
    /// The facts, the narrative and a summary's fields.
    pub fn prose(&self) -> impl Iterator<Item = &str> {
        let facts = self.facts.iter().map(String::as_str);
        facts.chain([self.narrative.as_str()]).chain(self.summary.labelled().map(|(_, text)| text))
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.files_modified.iter().chain(&self.files_read)
    }

    pub fn has(&self, concept: Concept) -> bool {
        self.concepts.iter().any(|name| name == concept.as_str())
    }

    /// It differs whenever the title, the text or the type does.
    pub fn version(&self) -> String {
        let labels = [self.title.as_str(), self.record_type.as_str()];
        crate::uid(&Vec::from_iter(labels.into_iter().chain(self.prose())))
    }

    /// What counts against `limits::RECORD_BYTES`.
    pub fn bytes(&self) -> usize {
        let lists =
            self.files().chain(&self.concepts).chain(self.file_hashes.iter().flat_map(|(path, hash)| [path, hash]));
        let lists = lists.chain(self.mentions.iter().flat_map(|mention| mention.names.iter().chain(&mention.files)));
        self.title.len() + self.prose().map(str::len).sum::<usize>() + lists.map(|item| item.len() + 1).sum::<usize>()
    }
}

/// How far to trust a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    #[serde(default, deserialize_with = "or_default")]
    pub origin: Origin,
    /// Who said it, where the origin alone does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Speaker>,
    /// The agent wrote it in a turn that had read external text.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_false")]
    pub exposed: bool,
    /// The agent had read external text in an earlier turn of the same context. It counts only under `strict`.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_false")]
    pub exposed_earlier: bool,
    /// A person has read it and vouches for it.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_false")]
    pub approved: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_false")]
    pub pinned: bool,
    /// It is kept, but never injected, offered for review or found by a default search.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_false")]
    pub hidden: bool,
    /// It stands in the project's instruction file, so it is no longer injected.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_false")]
    pub promoted: bool,
}

impl Standing {
    /// Whether the user has taken it out of what is injected.
    pub fn is_withdrawn(&self) -> bool {
        self.hidden || self.promoted
    }

    /// Who said it. A record that names no speaker is the user's or the agent's.
    pub fn said_by(&self) -> Speaker {
        self.speaker.unwrap_or(if self.origin == Origin::User { Speaker::User } else { Speaker::Agent })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub id: i64,
    pub uid: String,
    /// It changes with the title, the text and the type. An edit may name it, so as not to overwrite a newer one.
    #[serde(default)]
    pub version: String,
    #[serde(flatten)]
    pub content: Content,
    #[serde(flatten)]
    pub standing: Standing,
    pub project: String,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub branch: Option<String>,
    #[schemars(with = "crate::when::Rfc3339")]
    pub created_at: Timestamp,
    /// The id of the record that took its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<i64>,
    /// The files that no longer match `file_hashes`. The client fills it in; the daemon cannot see them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_since: Vec<String>,
    /// It is a piece of the conversation, word for word.
    #[serde(default, skip_serializing_if = "is_false")]
    pub passage: bool,
    /// What was said just before it in its session, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub said_before: Vec<Said>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub said_after: Vec<Said>,
}

/// A passage that is shown beside a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Said {
    pub id: i64,
    #[serde(flatten)]
    pub standing: Standing,
    pub text: String,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct Records<T = Record> {
    pub records: Vec<T>,
}

/// Names a project: by its label, or by the folder that identifies it. With neither, all projects are meant.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Within {
    /// The project's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The absolute folder that identifies the project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The repository in that folder. Without it, the folder's latest project is meant.
    #[serde(flatten)]
    pub repository: crate::project::Repository,
}

/// The body of `POST /v1/records`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    #[serde(flatten)]
    pub within: Within,
    pub text: String,
    #[serde(default)]
    pub title: Option<String>,
    #[serde(default, rename = "type")]
    pub record_type: Option<RecordType>,
    /// The records that it supersedes.
    #[serde(default)]
    pub replaces: Vec<i64>,
    /// The files that its text names.
    #[serde(default)]
    pub file_hashes: BTreeMap<String, String>,
    /// A person typed it. Needs the `admin` scope.
    #[serde(default)]
    pub by_user: bool,
    /// The session of the agent that saves it. Forgetting that session takes the note too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// An agent saves it in the course of a turn. If only one session of the project is in a turn, it is that one's.
    #[serde(default)]
    pub in_turn: bool,
}

/// The body of `PATCH /v1/records/{id}`. What is left out stays as it is.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Amendment {
    pub title: Option<String>,
    /// Takes the place of the facts, the narrative and `file_hashes`.
    pub text: Option<String>,
    pub file_hashes: BTreeMap<String, String>,
    #[serde(rename = "type")]
    pub record_type: Option<RecordType>,
    pub pinned: Option<bool>,
    pub approved: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promoted: Option<bool>,
    /// The `version` that was edited. If the record has another by now, nothing is changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Undoes `superseded_by`.
    pub current: bool,
    /// A person made the change. Without it, new words have the origin `agent`.
    pub by_user: bool,
}

/// What a record would say as one line of an instruction file.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Promotion {
    pub line: String,
    /// The record's `version`.
    pub version: String,
    /// The line may hold text from outside that nobody has approved, so a person must read it first.
    pub needs_reading: bool,
}

pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}
