//! Passages as the page shows them: whole messages, each with its speaker.

use super::markdown::{self, Node};
use crate::connection::Api;
use anyhow::Result;
use jiff::Timestamp;
use memward_protocol::feed::{Entry, Selection};
use memward_protocol::limits;
use memward_protocol::record::{Origin, Said, Speaker, Standing, Within};
use memward_protocol::search::Search;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
pub struct Message {
    /// That of its first passage.
    id: i64,
    speaker: Speaker,
    origin: Origin,
    at: Option<Timestamp>,
    text: Vec<Node>,
    hidden: bool,
    overruled: bool,
}

impl Message {
    fn new(id: i64, standing: Standing, text: &str) -> Self {
        let speaker = standing.said_by();
        let text = if speaker == Speaker::Command { markdown::verbatim(text) } else { markdown::tree(text) };
        Self { id, speaker, origin: standing.origin, at: None, text, hidden: standing.hidden, overruled: false }
    }

    pub fn beside_a_record(said: &Said) -> Self {
        Self::new(said.id, said.standing, &said.text)
    }

    fn joined(parts: &[Entry]) -> Self {
        let first = &parts[0].brief;
        let text: String = parts.iter().filter_map(|part| part.text.as_deref()).collect();
        let message = Self::new(first.id, first.standing, &text);
        Self { at: Some(first.created_at), overruled: first.superseded_by.is_some(), ..message }
    }
}

/// One page of a session, oldest first.
pub fn page(api: &mut Api, within: &Within, selection: &Selection) -> Result<Value> {
    let search = Search { limit: Some(limits::SEARCH_RESULTS), ..Search::default() };
    let feed = api.feed(within, &search, selection)?;
    let messages = Vec::from_iter(feed.records.chunk_by(is_same_message).map(Message::joined));
    Ok(json!({"messages": messages, "next": feed.next}))
}

/// A long message is stored as several passages, and a table or a block of code may span them.
fn is_same_message(one: &Entry, next: &Entry) -> bool {
    let marks = |Entry { brief, .. }: &Entry| (brief.created_at, brief.standing, brief.superseded_by.is_some());
    marks(one) == marks(next) && one.brief.standing.speaker != Some(Speaker::Command)
}
