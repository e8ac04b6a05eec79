//! An invented month of work for the viewer to show. A hook cannot date an event, so these go to the API.

use crate::connection::Api;
use crate::worktree::{Workspace, freshness};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use memward_config::{Home, TokenName};
use memward_protocol::event::{Action, Delivery, Event, ToolCall, ToolClass};
use memward_protocol::record::Speaker;
use memward_protocol::record::{Amendment, Note, RecordType};
use serde::Deserialize;

const RULE: &str = "Money is always an integer number of cents. Never use floats for prices.";
const MINUTES_PER_STEP: i64 = 4;

#[derive(Deserialize)]
struct Session {
    hours_ago: i64,
    agent: String,
    branch: String,
    turns: Vec<Turn>,
}

/// In `history.json` a turn is a list of these three.
#[derive(Deserialize)]
struct Turn {
    request: String,
    /// The files that were edited, or the page that was fetched.
    touched: Vec<String>,
    closing_message: String,
}

pub fn write(home: &Home, project: &Workspace) -> Result<()> {
    let sessions: Vec<Session> = serde_json::from_str(include_str!("history.json"))?;
    let events = sessions.into_iter().flat_map(|session| events_of(session, project)).collect();
    let mut api = Api::new(home.clone(), TokenName::Admin);
    api.deliver(&Delivery { events, ..Delivery::default() })?;
    api.flush()?;
    let note = Note {
        within: project.within(),
        text: RULE.into(),
        record_type: Some(RecordType::Decision),
        by_user: true,
        ..Note::default()
    };
    let rule = api.remember(&note)?;
    api.amend(rule.id, &Amendment { pinned: Some(true), ..Amendment::default() })?;
    Ok(())
}

fn events_of(Session { hours_ago, agent, branch, turns }: Session, project: &Workspace) -> Vec<Event> {
    let mut actions = Vec::new();
    for Turn { request, touched, closing_message } in turns {
        actions.push(Action::Prompt { text: request, speaker: Speaker::User });
        for place in touched {
            let call =
                if place.starts_with("https://") { fetch(place, &closing_message) } else { edit(place, project) };
            actions.push(Action::Tool(call));
        }
        actions.push(Action::TurnEnd { message: closing_message, files: Default::default() });
    }
    let session = hex::encode(memward_protocol::random::<16>());
    let began = Timestamp::now() - SignedDuration::from_hours(hours_ago);
    let event = |(step, action): (i64, Action)| Event {
        id: step.to_string(),
        folder: project.folder.clone(),
        repository: Default::default(),
        subagent: None,
        session: session.clone(),
        agent: agent.clone(),
        branch: Some(branch.clone()),
        at: began + SignedDuration::from_mins(MINUTES_PER_STEP * step),
        overrides: Default::default(),
        action,
    };
    (0..).zip(actions).map(event).collect()
}

fn fetch(url: String, finding: &str) -> ToolCall {
    ToolCall {
        name: "WebFetch".into(),
        class: ToolClass::Web,
        server: None,
        input: url,
        output: finding.into(),
        failed: false,
        ending: None,
        task: None,
        outside: false,
        files: Default::default(),
    }
}

fn edit(file: String, project: &Workspace) -> ToolCall {
    // The later sessions change the files that exist, so their older records must read "changed since".
    let older_hash = freshness::hash(&project.root, &file).map(|hash| hash.chars().rev().collect());
    ToolCall {
        name: "Edit".into(),
        class: ToolClass::Edit,
        server: None,
        input: "+…\n".into(),
        output: String::new(),
        failed: false,
        ending: None,
        task: None,
        outside: false,
        files: [(file, older_hash)].into(),
    }
}
