//! Which lines of a transcript the user took back. A rewind leaves them in the file, and only `parentUuid` tells.
//!
//! Parallel calls and progress lines branch off too, so a branch is dead only from a prompt onwards, and only if the
//! session's last prompt does not descend from that prompt.

use std::collections::HashMap;

use memward_protocol::fingerprint;
use serde_json::Value;

use crate::fields::items;

#[derive(Default)]
pub struct Branches {
    nodes: Vec<Node>,
    by_id: HashMap<[u8; 16], usize>,
    /// The latest line of the conversation itself.
    latest: Option<usize>,
}

struct Node {
    /// It is always an earlier node, so there is no cycle.
    parent: Option<usize>,
    is_prompt: bool,
}

/// A line's place in the tree.
#[derive(Clone, Copy)]
pub struct Position(Option<usize>);

/// Says for each position whether it was taken back.
pub struct Rewound(Vec<bool>);

impl Branches {
    /// Every line must be added, in order. One that is no part of the tree shares the place of the line before it.
    pub fn add(&mut self, line: &Value) -> Position {
        let Some(id) = line["uuid"].as_str().map(|id| fingerprint(&[id])) else { return Position(self.latest) };
        if line["isSidechain"] == true || self.by_id.contains_key(&id) {
            return Position(self.latest);
        }
        let is_prompt = is_prompt(line);
        let parent = match line.get("parentUuid") {
            Some(Value::String(parent)) => self.by_id.get(&fingerprint(&[parent])).copied().or(self.latest),
            // The user rewound to the very start.
            Some(Value::Null) if is_prompt => None,
            // A compaction starts a new chain, and what came before it stands.
            _ => self.latest,
        };
        let position = self.nodes.len();
        self.nodes.push(Node { parent, is_prompt });
        self.by_id.insert(id, position);
        if line["type"] == "user" || line["type"] == "assistant" {
            self.latest = Some(position);
        }
        Position(Some(position))
    }

    /// The place of the latest line of the conversation.
    pub fn latest(&self) -> Position {
        Position(self.latest)
    }

    pub fn rewound(&self) -> Rewound {
        let mut is_ancestor = vec![false; self.nodes.len()];
        let mut next = self.nodes.iter().rposition(|node| node.is_prompt);
        while let Some(position) = next {
            is_ancestor[position] = true;
            next = self.nodes[position].parent;
        }
        let mut dead = Vec::with_capacity(self.nodes.len());
        for (node, is_ancestor) in self.nodes.iter().zip(is_ancestor) {
            let has_dead_parent = node.parent.is_some_and(|parent| dead[parent]);
            dead.push(has_dead_parent || (node.is_prompt && !is_ancestor));
        }
        Rewound(dead)
    }
}

impl Rewound {
    pub fn contains(&self, position: Position) -> bool {
        position.0.is_some_and(|position| self.0[position])
    }
}

fn is_prompt(line: &Value) -> bool {
    let content = &line["message"]["content"];
    let text = content.as_str().or(content[0]["text"].as_str()).unwrap_or_default();
    line["type"] == "user"
        && line["isMeta"] != true
        && line["isCompactSummary"] != true
        && !text.starts_with(super::prompt::INTERRUPTION)
        && !items(content).any(|block| block["type"] == "tool_result")
}
