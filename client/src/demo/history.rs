//! An invented month of work for the viewer to show. A hook cannot date an event, so these go to the API.

use crate::api::{Api, Done};
use crate::{freshness, workspace::Workspace};
use anyhow::Result;
use hyper::Method;
use jiff::{SignedDuration, Timestamp};
use memward_config::{Home, TokenName};
use memward_protocol::event::{Action, Delivery, Event, ToolCall, ToolClass};
use memward_protocol::record::{Amendment, Note, Record, RecordType};
use serde::Deserialize;

const RULE: &str = "Money is always an integer number of cents. Never use floats for prices.";

#[derive(Deserialize)]
struct Session {
    hours_ago: i64,
    agent: String,
    branch: String,
    /// The request, the files that were edited or the page that was fetched, and the closing message.
    turns: Vec<(String, Vec<String>, String)>,
}

pub fn write(home: &Home, project: &Workspace) -> Result<()> {
    let (mut api, mut events) = (Api::new(home.clone(), TokenName::Admin), Vec::new());
    for Session { hours_ago, agent, branch, turns } in serde_json::from_str::<Vec<_>>(include_str!("history.json"))? {
        let session = hex::encode(memward_protocol::random::<16>());
        let actions = turns.into_iter().flat_map(|(text, touched, message)| {
            let calls = touched.into_iter().map(|place| Action::Tool(call(place, &message, project)));
            let calls = Vec::from_iter([Action::Prompt { text }].into_iter().chain(calls));
            calls.into_iter().chain([Action::TurnEnd { message, files: Default::default() }])
        });
        events.extend(actions.zip(0..).map(|(action, step)| Event {
            id: step.to_string(),
            folder: project.folder.clone(),
            session: session.clone(),
            agent: agent.clone(),
            branch: Some(branch.clone()),
            at: Timestamp::now() - SignedDuration::from_mins(60 * hours_ago - 4 * step),
            overrides: Default::default(),
            action,
        }));
    }
    api.post::<Done>("/v1/events", &Delivery { events, ..Delivery::default() })?;
    api.post::<Done>("/v1/flush", &())?;
    let note = Note {
        within: project.within(),
        text: RULE.into(),
        record_type: Some(RecordType::Decision),
        by_user: true,
        ..Note::default()
    };
    let Record { id, .. } = api.post("/v1/records", &note)?;
    let pin = Amendment { pinned: Some(true), ..Amendment::default() };
    Ok(api.send::<Done>(Method::PATCH, &format!("/v1/records/{id}"), &pin).map(drop)?)
}

fn call(place: String, finding: &str, project: &Workspace) -> ToolCall {
    let (name, class, input, output, files) = if place.starts_with("https://") {
        ("WebFetch", ToolClass::Web, place, finding.into(), Default::default())
    } else {
        // The later sessions change the files that exist, so their older records read "changed since".
        let older = freshness::hash(&project.root, &place).map(|hash| hash.chars().rev().collect());
        ("Edit", ToolClass::Edit, "+…\n".into(), String::new(), [(place, older)].into())
    };
    ToolCall { name: name.into(), class, server: None, input, output, failed: false, files }
}
