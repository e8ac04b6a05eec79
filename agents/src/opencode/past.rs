//! OpenCode's past sessions: its database, or a file that `opencode export` wrote.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use memward_config::paths;
use memward_protocol::fingerprint;
use serde_json::{Value, json};

use super::payload;
use crate::fields::{items, string};
use crate::past::{self, Archive, Origin, Query, Seen, Session, Transcript};
use crate::transcript::Entry;
use crate::{environment, json};

/// The sessions that a user started. The parameter is not needed.
const ROOTS: &str = "
    SELECT json_object('id', id, 'directory', directory) FROM session
    WHERE parent_id IS NULL AND ?1 IS NOT NULL ORDER BY time_created";
/// The messages of one session and of its subagents, each with its parts, in the shape of an export.
const MESSAGES: &str = "
    WITH RECURSIVE tree (id) AS (SELECT ?1 UNION SELECT session.id FROM session JOIN tree ON parent_id = tree.id)
    SELECT json_object(
        'info', json_object('id', root.id, 'permission', json(root.permission), 'revert', json(root.revert)),
        'messages', json_array(json_object(
            'info', json_set(json_remove(message.data, '$.summary.diffs'), '$.id', message.id, '$.sessionID', message.session_id),
            'parts', json((SELECT json_group_array(json_set(part.data, '$.id', part.id) ORDER BY part.id)
                           FROM part WHERE message_id = message.id AND json_valid(part.data))))))
    FROM session root, tree JOIN message ON message.session_id = tree.id
    WHERE root.id = ?1 AND json_valid(message.data) ORDER BY message.time_created, message.id";

pub struct Database;

impl Archive for Database {
    fn places(&self) -> Vec<PathBuf> {
        let Ok(data) = environment::folder("XDG_DATA_HOME", ".local/share") else { return Vec::new() };
        let name = environment::path_in("OPENCODE_DB").unwrap_or("opencode.db".into());
        vec![data.join("opencode").join(name)]
    }

    fn recognises(&self, file: &Path, head: &str) -> bool {
        if is_database(head) {
            let is_named = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"opencode"));
            return is_named || self.places().iter().any(|place| place == file);
        }
        past::has_extension(file, "json") && head.contains("\"info\"") && head.contains("\"ses_")
    }

    fn sessions(&self, files: Vec<PathBuf>, select: &dyn Fn(&Query) -> Result<Vec<Value>>) -> Result<Vec<Session>> {
        let mut sessions = Vec::new();
        for file in files {
            if !is_database(&past::head(&file)) {
                let launch = exported_folder(&file);
                sessions.push(Session::of_file(file, launch));
                continue;
            }
            for root in select(&Query { database: file.clone(), sql: ROOTS, parameter: String::new() })? {
                let query = Query { database: file.clone(), sql: MESSAGES, parameter: string(&root, "id").into() };
                let launch = Some(PathBuf::from(string(&root, "directory"))).filter(|folder| folder.is_absolute());
                sessions.push(Session { launch, transcripts: vec![Transcript::Rows(query)] });
            }
        }
        Ok(sessions)
    }

    fn replay(&self, origin: &Origin, lines: &mut dyn Iterator<Item = Value>, seen: &mut Seen) -> Vec<Entry> {
        let mut replay = Replay { root: Value::Null, at: origin.written, open_turn: None, entries: Vec::new() };
        for mut line in lines.filter(|line| line["info"].is_object()) {
            replay.root = line["info"].take();
            replay.root["directory"] = origin.launch.to_string_lossy().into();
            for message in items(&line["messages"]).filter(|message| !seen.is_copy(identity(message))) {
                replay.message(message);
            }
        }
        replay.end_turn();
        // A subagent's messages follow the one that started it, but they came before that call's result.
        replay.entries.sort_by_key(|entry| entry.at);
        replay.entries
    }
}

/// A fork repeats its parent's messages under new ids, with their times and texts.
fn identity(message: &Value) -> [u8; 16] {
    let time = message["info"]["time"].to_string();
    let parts = items(&message["parts"]).flat_map(|part| [string(part, "text"), string(part, "callID")]);
    fingerprint(&Vec::from_iter(parts.chain([time.as_str()])))
}

fn is_database(head: &str) -> bool {
    head.starts_with("SQLite format 3\0")
}

fn exported_folder(file: &Path) -> Option<PathBuf> {
    let mut bytes = Vec::new();
    paths::open_regular(file)?.read_to_end(&mut bytes).ok()?;
    json::parse(&bytes)?["info"]["directory"].as_str().map(PathBuf::from)
}

/// Makes of each message what the plugin would have sent.
struct Replay {
    root: Value,
    at: Timestamp,
    /// The id and the end of the agent's last message, until the turn has been ended.
    open_turn: Option<(String, Timestamp)>,
    entries: Vec<Entry>,
}

impl Replay {
    fn message(&mut self, message: &Value) {
        let info = &message["info"];
        let id = string(info, "id");
        // Ids grow with time, and the user has taken back everything from this one on.
        if self.root["revert"]["messageID"].as_str().is_some_and(|reverted| id >= reverted) {
            return;
        }
        let is_roots = info["sessionID"] == self.root["id"];
        self.move_to(&info["time"]["created"]);
        if info["role"] == "user" {
            let fields = json!({"event": "prompt", "id": id, "parts": message["parts"]});
            if let Some(prompt) = self.entry(info, fields).filter(|entry| entry.begins_turn) {
                self.end_turn();
                self.entries.push(prompt);
            }
            return;
        }
        for part in items(&message["parts"]) {
            let has_ended = matches!(string(&part["state"], "status"), "completed" | "error");
            let fields = match string(part, "type") {
                "text" if info["summary"] == true => {
                    json!({"event": "summary", "id": part["id"], "text": part["text"]})
                }
                "text" if part["synthetic"] != true => json!({"event": "text", "id": part["id"], "text": part["text"]}),
                "tool" if has_ended => json!({"event": "tool", "id": part["id"], "part": part}),
                _ => continue,
            };
            self.move_to(&part.get("state").unwrap_or(part)["time"]["end"]);
            self.entries.extend(self.entry(info, fields));
        }
        if is_roots {
            let last_part = self.at;
            self.move_to(&info["time"]["completed"]);
            self.open_turn = Some((id.into(), self.at.max(last_part)));
        }
    }

    fn end_turn(&mut self) {
        let Some((id, at)) = self.open_turn.take() else { return };
        let end = self.entry(&Value::Null, json!({"event": "idle", "id": id}));
        self.entries.extend(end.map(|entry| Entry { at, ..entry }));
    }

    fn move_to(&mut self, milliseconds: &Value) {
        self.at = milliseconds.as_i64().and_then(|time| Timestamp::from_millisecond(time).ok()).unwrap_or(self.at);
    }

    fn entry(&self, message: &Value, mut fields: Value) -> Option<Entry> {
        fields["root"] = self.root.clone();
        fields["sessionID"] = message["sessionID"].clone();
        Some(Entry::hooked(payload::read(&fields)?, self.at))
    }
}
