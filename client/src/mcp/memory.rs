//! The memory tools. Their names and parameters are claude-mem's. None deletes or administers.

use super::{Definition, Number, Session, arguments};
use crate::clock;
use crate::connection::Api;
use crate::records::{filters, notes};
use crate::worktree::freshness;
use anyhow::{Context, ensure};
use hyper::StatusCode;
use memward_config::TokenName;
use memward_protocol::record::{Kind, Note, Record, RecordType, Records, Within};
use memward_protocol::render;
use memward_protocol::search::{Order, Results, Search, Timeline};
use memward_protocol::{limits, private, text};
use serde::Deserialize;
use serde_json::{Value, json};

const WORKFLOW: &str = "Work in three layers, and fetch only what you need:\n\
    1. search(query) lists ids and titles, at most 100 tokens each.\n\
    2. timeline(anchor) shows what happened around one of them.\n\
    3. get_observations(ids) gives the full records, up to 1,000 tokens each. Ask for several at once.";

/// As many results as fit in one answer, with some room beside each.
const MAX_RESULTS: usize = limits::TOOL_ANSWER_BYTES / (limits::RESULT_BYTES + 40);
/// As many records as fit in one answer on each side of the anchor.
const MAX_DEPTH: usize = limits::TOOL_ANSWER_BYTES / limits::TIMELINE_ENTRY_BYTES / 2 - 1;
/// What the two closing lines of `get_observations` may take, which between them can name every id.
const CLOSING_BYTES: usize = 14 * limits::RECORDS_AT_ONCE;

pub const TOOLS: &[Definition] = &[
    Definition {
        name: "__IMPORTANT",
        description: "How to use memory: search, then timeline, then get_observations for the few ids that matter.",
        read_only: true,
        properties: || json!({}),
        required: &[],
        run: |_, _| Ok(WORKFLOW.into()),
    },
    Definition {
        name: "search",
        description: "Search earlier sessions. Plain words or a question; \"quotes\" for an exact phrase. Returns ids and titles, best first.",
        read_only: true,
        properties: || {
            json!({
                "query": {"type": "string"},
                "limit": {"type": "integer", "description": "Default 20"},
                "offset": {"type": "integer"},
                "project": {"type": "string", "description": "Default: this one"},
                "type": {"type": "string", "enum": ["observations", "sessions", "prompts"]},
                "obs_type": {"type": "string", "description": format!("Comma list of {}", RecordType::NAMES.join(", "))},
                "dateStart": {"type": "string", "description": "YYYY-MM-DD, yesterday or 7d"},
                "dateEnd": {"type": "string"},
                "orderBy": {"type": "string", "enum": ["relevance", "date_desc", "date_asc"]},
                "platformSource": {"type": "string", "description": memward_agents::ids()},
                "concept": {"type": "string"},
                "file": {"type": "string", "description": "Part of a path"},
            })
        },
        required: &[],
        run: search,
    },
    Definition {
        name: "timeline",
        description: "What happened just before and after a record, given its id or a query that finds it.",
        read_only: true,
        properties: || {
            json!({
                "anchor": {"type": "integer"},
                "query": {"type": "string"},
                "depth_before": {"type": "integer", "description": "Default 3"},
                "depth_after": {"type": "integer"},
                "project": {"type": "string"},
            })
        },
        required: &[],
        run: timeline,
    },
    Definition {
        name: "get_observations",
        description: "Full records by id, with what was said around them.",
        read_only: true,
        properties: || json!({"ids": {"type": "array", "items": {"type": "integer"}}, "offset": {"type": "integer", "description": "Where to go on in a shortened text"}}),
        required: &["ids"],
        run: get_observations,
    },
    Definition {
        name: "remember",
        description: "Save a durable fact, decision or trap, with its reason, for later sessions in this project.",
        read_only: false,
        properties: || {
            json!({
                "text": {"type": "string"},
                "title": {"type": "string"},
                "type": {"type": "string", "enum": RecordType::NAMES},
                "replaces": {"type": "array", "items": {"type": "integer"}, "description": "Ids that it supersedes"},
            })
        },
        required: &["text"],
        run: remember,
    },
];

impl Session {
    fn api(&self) -> Api {
        Api::new(self.home.clone(), TokenName::Agent)
    }

    fn within(&self, project: Option<String>) -> Within {
        Within { project: project.filter(|name| !name.is_empty()), ..self.workspace.within() }
    }
}

fn at_most(number: Option<Number>, limit: usize) -> Option<usize> {
    number.map(|number| limit.min(number.0 as usize))
}

fn search(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Paging {
        limit: Option<Number>,
        offset: Option<Number>,
    }
    let Paging { limit, offset } = arguments(given.clone())?;
    let text = |name: &str| given[name].as_str().map(|text| private::strip(text).into_owned());
    let mut wanted = Search {
        limit: at_most(limit, MAX_RESULTS),
        offset: at_most(offset, usize::MAX),
        ..filters::localised(Search::in_claude_mem_terms(text))
    };
    // Models ask for observations when they mean whatever is known.
    if wanted.query.is_some()
        && wanted.record_type.is_none()
        && wanted.kind.as_deref() == Some(Kind::Observation.as_str())
    {
        wanted.kind = Some(format!("{},{}", Kind::Observation, Kind::Passage));
    }
    let mut api = session.api();
    let Results { mut results } = api.search_for_agent(&session.within(text("project")), &wanted)?;
    freshness::mark(&mut api, &session.workspace, &mut results)?;
    freshness::demote(&mut results, |brief| brief);
    Ok(if results.is_empty() {
        "No record matches.".into()
    } else {
        render::fence(&render::list(&results, limits::RESULT_BYTES, &clock::zone()))
    })
}

fn timeline(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        anchor: Option<Number>,
        query: Option<String>,
        depth_before: Option<Number>,
        depth_after: Option<Number>,
        project: Option<String>,
    }
    let Arguments { anchor, query, depth_before, depth_after, project } = arguments(given)?;
    let mut api = session.api();
    let anchor = match anchor {
        Some(Number(id)) => id.into(),
        None => {
            let query = private::strip(&query.context("give an anchor or a query")?).into_owned();
            let best =
                Search { query: Some(query), limit: Some(1), order: Some(Order::Relevance), ..Search::default() };
            let Results { results } = api.search_for_agent(&session.within(project), &best)?;
            let Some(found) = results.first() else { return Ok("No record matches.".into()) };
            found.id
        }
    };
    let around = Timeline { anchor, before: at_most(depth_before, MAX_DEPTH), after: at_most(depth_after, MAX_DEPTH) };
    let Records { mut records } = api.timeline(&around)?;
    freshness::mark(&mut api, &session.workspace, &mut records)?;
    Ok(render::fence(&render::list(&records, limits::TIMELINE_ENTRY_BYTES, &clock::zone())))
}

fn get_observations(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        ids: Vec<Number>,
        offset: Option<Number>,
    }
    let Arguments { ids, offset } = arguments(given)?;
    ensure!((1..=limits::RECORDS_AT_ONCE).contains(&ids.len()), "give from 1 to {} ids", limits::RECORDS_AT_ONCE);
    let mut api = session.api();
    let mut records = Vec::new();
    let mut missing = Vec::new();
    for Number(id) in ids {
        match api.record_for_agent(id.into()) {
            Err(fault) if fault.has_status(StatusCode::NOT_FOUND) => missing.push(id.to_string()),
            found => records.push(found?),
        }
    }
    ensure!(!records.is_empty(), "there is no record with any of those ids: search lists them");
    freshness::mark(&mut api, &session.workspace, &mut records)?;
    Ok(render::fence(render_records(&records, at_most(offset, usize::MAX).unwrap_or(0), &missing).trim_end()))
}

/// Shows the records that fit in one answer, and names the others.
fn render_records(records: &[Record], offset: usize, missing: &[String]) -> String {
    let record_bytes = limits::SHOWN_RECORD_BYTES - render::fence("").len();
    let zone = clock::zone();
    let mut answer = String::new();
    let mut left_out = Vec::new();
    for record in records {
        let shown = render::record(record, offset, record_bytes, &zone);
        if answer.len() + shown.len() < limits::TOOL_ANSWER_BYTES - CLOSING_BYTES {
            answer += &shown;
            answer.push('\n');
        } else {
            left_out.push(record.id.to_string());
        }
    }
    if !missing.is_empty() {
        answer += &format!("Not found: {}\n", missing.join(", "));
    }
    if !left_out.is_empty() {
        answer += &format!("Left out for size; ask again for: {}\n", left_out.join(", "));
    }
    answer
}

fn remember(session: &Session, given: Value) -> anyhow::Result<String> {
    let note = Note { within: session.workspace.within(), by_user: false, in_turn: true, ..arguments(given)? };
    let saved = notes::save(&mut session.api(), &session.workspace, note)?;
    Ok(format!("Saved as #{} in {}.", saved.id, text::one_line(&saved.project)))
}
