//! claude-mem's rows as records. Columns go by name, since their order and presence vary from version 6 to 13.

use anyhow::{Context, Result, ensure};
use memward_protocol::record::{Content, Kind, RecordType, SummaryFields};
use memward_protocol::{limits, named_enum, private, text, transfer::Portable, when};
use serde_json::Value;
use std::collections::HashMap;
use std::path::Path;

/// The agent's id for a session, and claude-mem's own. The second of each pair is the name before 8.2.6.
const AGENTS_ID: [&str; 2] = ["content_session_id", "claude_session_id"];
const OWN_ID: [&str; 2] = ["memory_session_id", "sdk_session_id"];
const NO_PROJECT: &str = "claude-mem";

named_enum! {
    Table, "table" {
        Sessions = "sdk_sessions",
        Observations = "observations",
        Summaries = "session_summaries",
        Prompts = "user_prompts",
    }
}

impl Table {
    /// The table whose rows the JSON export lists under `key`.
    pub fn in_export(key: &str) -> Option<Self> {
        match key {
            "sessions" => Some(Self::Sessions),
            "observations" => Some(Self::Observations),
            "summaries" => Some(Self::Summaries),
            "prompts" => Some(Self::Prompts),
            _ => None,
        }
    }
}

pub struct Session {
    pub id: String,
    pub project: Option<String>,
    agent: Option<String>,
}

#[derive(Default)]
pub struct Sessions {
    pub all: Vec<Session>,
    /// Both of a session's ids lead to its place in `all`.
    places: HashMap<String, usize>,
}

impl Sessions {
    pub fn add(&mut self, row: &Value) {
        let Some(id) = first(row, &AGENTS_ID) else { return };
        for known in [id].into_iter().chain(first(row, &OWN_ID)) {
            self.places.insert(known.into(), self.all.len());
        }
        self.all.push(Session { id: id.into(), project: project(row).map(String::from), agent: agent(row) });
    }

    fn of(&self, row: &Value) -> Option<&Session> {
        [OWN_ID, AGENTS_ID].iter().find_map(|columns| self.places.get(first(row, columns)?)).map(|at| &self.all[*at])
    }
}

/// The first of these columns that has text.
fn first<'a>(row: &'a Value, columns: &[&str]) -> Option<&'a str> {
    columns.iter().find_map(|column| row[column].as_str().filter(|text| !text.trim().is_empty()))
}

fn agent(row: &Value) -> Option<String> {
    first(row, &["platform_source"]).map(|name| match name {
        "claude" => "claude-code".into(),
        "gemini-cli" => "gemini".into(),
        other => other.into(),
    })
}

/// A worktree is `parent/worktree`, and shares its parent's memory here.
pub fn project(row: &Value) -> Option<&str> {
    first(row, &["merged_into_project", "project"])?.split('/').find(|name| !name.trim().is_empty())
}

/// The folders above `path` that have the name of the row's project or worktree, outermost first.
pub fn namesakes<'a>(row: &Value, path: &'a str) -> Vec<&'a Path> {
    let names =
        Vec::from_iter(first(row, &["project"]).into_iter().flat_map(|name| name.split('/')).chain(project(row)));
    let named = |folder: &&Path| folder.file_name().is_some_and(|name| names.iter().any(|wanted| name == *wanted));
    let mut found =
        Vec::from_iter(Path::new(path).ancestors().skip(1).filter(|folder| folder.is_absolute()).filter(named));
    found.reverse();
    found
}

/// Reads a list, which is JSON text, or in a few old rows one plain item, which can start with a bracket too: `[id].tsx`.
pub fn list(row: &Value, column: &str) -> Result<Vec<String>> {
    let items = match &row[column] {
        Value::String(text) if text.trim_start().starts_with("[\"") => {
            memward_agents::json::parse(text.as_bytes()).with_context(|| format!("`{column}` is a damaged list"))?
        }
        Value::String(text) => memward_agents::json::parse(text.as_bytes())
            .filter(|parsed| parsed.is_array() || parsed.is_null())
            .unwrap_or_else(|| text.as_str().into()),
        other => other.clone(),
    };
    let items = items.as_array().map_or(std::slice::from_ref(&items), Vec::as_slice);
    let texts = items
        .iter()
        .filter(|item| !item.is_null())
        .map(|item| item.as_str().map_or_else(|| item.to_string(), String::from));
    Ok(texts.filter(|text| !text.trim().is_empty()).collect())
}

/// Reads a list of paths, and makes them relative to the project where they lie in it.
fn paths(row: &Value, column: &str) -> Result<Vec<String>> {
    let relative = |path: String| {
        let roots = namesakes(row, &path);
        let root = roots.iter().rev().find(|root| root.join(".git").exists()).or(roots.first());
        root.and_then(|root| Path::new(&path).strip_prefix(root).ok()?.to_str().map(String::from)).unwrap_or(path)
    };
    Ok(list(row, column)?.into_iter().map(relative).collect())
}

/// `None` for a session, which is no record.
pub fn record(table: Table, row: &Value, sessions: &Sessions) -> Result<Option<Portable>> {
    let given = |column| first(row, &[column]).map(String::from);
    let mut content = match table {
        Table::Sessions => return Ok(None),
        Table::Observations => observation(row)?,
        Table::Prompts => {
            Content { kind: Kind::Prompt, narrative: given("prompt_text").unwrap_or_default(), ..Content::default() }
        }
        Table::Summaries => Content {
            kind: Kind::Summary,
            summary: SummaryFields {
                request: given("request"),
                investigated: given("investigated"),
                learned: given("learned"),
                completed: given("completed"),
                next_steps: given("next_steps"),
            },
            narrative: given("notes").unwrap_or_default(),
            files_read: paths(row, "files_read")?,
            files_modified: paths(row, "files_edited")?,
            ..Content::default()
        },
    };
    ensure!(!content.title.is_empty() || content.prose().any(|text| !text.is_empty()), "it has no text");
    if let Some(excess) = content.bytes().checked_sub(limits::RECORD_BYTES) {
        // Private text goes first, or the cut could part it from its opening tag.
        let room = content.narrative.len().saturating_sub(excess);
        content.narrative = text::both_ends(&private::strip(&content.narrative), room).into();
    }
    let by_number = row["created_at_epoch"].as_f64().and_then(|epoch| when::from_epoch(epoch as i64).ok());
    let at = by_number.or_else(|| when::parse(row["created_at"].as_str()?).ok()).context("it has no valid time")?;
    let session = sessions.of(row);
    // The uid is the same in the database and in its export, and after claude-mem's own migrations.
    let uid = memward_protocol::uid(&["claude-mem", table.as_str(), &row["id"].to_string(), &at.to_string()]);
    let project = project(row).or(session.and_then(|session| session.project.as_deref())).unwrap_or(NO_PROJECT);
    let session_id = match session {
        Some(session) => Some(session.id.as_str()),
        None => first(row, &AGENTS_ID).or(first(row, &OWN_ID)),
    };
    let agent = session.and_then(|session| session.agent.clone()).or_else(|| agent(row));
    Ok(Some(Portable {
        uid: Some(uid),
        content,
        project: Some(project.into()),
        session: session_id.map(String::from),
        agent: Some(agent.unwrap_or_else(|| "claude-code".into())),
        created_at: Some(at),
        ..Portable::default()
    }))
}

fn observation(row: &Value) -> Result<Content> {
    let mut facts = list(row, "facts")?;
    let mut concepts = list(row, "concepts")?;
    let named = first(row, &["type"]);
    let record_type = named.and_then(|name| name.parse::<RecordType>().ok());
    // A type that memward does not have is kept as a concept.
    if record_type.is_none() {
        concepts.extend(named.map(String::from));
    }
    let mut prose = Vec::from_iter(["narrative", "text"].iter().filter_map(|column| first(row, &[column])));
    prose.dedup();
    facts.extend(first(row, &["subtitle"]).filter(|subtitle| *subtitle != "Manual memory").map(String::from));
    Ok(Content {
        record_type: record_type.unwrap_or_default(),
        title: first(row, &["title"]).unwrap_or_default().into(),
        facts,
        narrative: prose.join("\n\n"),
        concepts,
        files_read: paths(row, "files_read")?,
        files_modified: paths(row, "files_modified")?,
        ..Content::default()
    })
}
