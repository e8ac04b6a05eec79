//! The code tools. Their names and parameters are claude-mem's.

use super::{Definition, Number, Session, arguments};
use crate::code::{self, Search, View};
use serde::Deserialize;
use serde_json::{Value, json};

pub const TOOLS: &[Definition] = &[
    Definition {
        name: "smart_search",
        description: "Find functions, classes and types in this project by words of their name, signature or path. Best first.",
        read_only: true,
        properties: || {
            json!({
                "query": {"type": "string"},
                "path": {"type": "string", "description": "Folder to search. Default: the project"},
                "max_results": {"type": "integer", "description": "Default 20"},
                "file_pattern": {"type": "string", "description": "Part of a path"},
            })
        },
        required: &["query"],
        run: search,
    },
    Definition {
        name: "smart_outline",
        description: "A source file's signatures with line ranges, far cheaper than reading it. Rust, Python, JS, TS, Go, Java, C, C++, Ruby.",
        read_only: true,
        properties: || json!({"file_path": {"type": "string"}}),
        required: &["file_path"],
        run: outline,
    },
    Definition {
        name: "smart_unfold",
        description: "The full source of one symbol in a file, with its comments.",
        read_only: true,
        properties: || {
            json!({
                "file_path": {"type": "string"},
                "symbol_name": {"type": "string", "description": "name, Class.method or Type::method"},
            })
        },
        required: &["file_path", "symbol_name"],
        run: unfold,
    },
];

impl Session {
    fn view(&self) -> anyhow::Result<View<'_>> {
        self.root.as_ref().map_err(|refusal| anyhow::anyhow!("{refusal:#}"))?.view(&self.home)
    }
}

fn search(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        query: String,
        path: Option<String>,
        max_results: Option<Number>,
        file_pattern: Option<String>,
    }
    let Arguments { query, path, max_results, file_pattern } = arguments(given)?;
    let search = Search {
        query: &query,
        path: path.as_deref().unwrap_or("."),
        file_pattern: file_pattern.as_deref().unwrap_or_default(),
        max_results: max_results.map_or(20, |Number(count)| count as usize),
    };
    search.run(&session.view()?)
}

fn outline(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: String,
    }
    let Arguments { file_path } = arguments(given)?;
    code::outline(&session.view()?.source(&file_path)?)
}

fn unfold(session: &Session, given: Value) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: String,
        symbol_name: String,
    }
    let Arguments { file_path, symbol_name } = arguments(given)?;
    code::unfold(&session.view()?.source(&file_path)?, &symbol_name)
}
