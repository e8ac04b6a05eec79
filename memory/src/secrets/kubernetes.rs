//! The values of a Kubernetes Secret, whatever their names are.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Span, ascii_regex, value};

static KIND: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r#"\bkind\\*"?: *\\*["']?Secret\b"#));
/// The values as JSON or in YAML's flow style.
static MAP: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r#"\b(?:data|stringData)\\*"?: *\{([^{}]*)"#));
static MAP_VALUE: LazyLock<Regex> =
    LazyLock::new(|| ascii_regex(r#": *(?:"((?:[^"\\]|\\.)+)"|\\+"([^"\\]+)|'([^']+)'|([^\s"'\\,]+))"#));

pub fn find(text: &str, spans: &mut Vec<Span>) {
    const SEPARATOR: &str = "\n---";
    let mut start = 0;
    for document in text.split(SEPARATOR) {
        if KIND.is_match(document.as_bytes()) {
            let values = in_blocks(document).into_iter().chain(in_maps(document));
            let secrets = values.filter(|span| !value::is_stand_in(&document[span.clone()]));
            spans.extend(secrets.map(|span| start + span.start..start + span.end));
        }
        start += document.len() + SEPARATOR.len();
    }
}

fn in_blocks(document: &str) -> Vec<Span> {
    let mut values = Vec::new();
    // How far the open `data:` is indented, and how far its keys are.
    let mut heading_depth = None;
    let mut key_depth = None;
    let mut start = 0;
    for line in document.split_inclusive('\n') {
        let content = line.trim();
        let depth = line.len() - line.trim_start().len();
        let end = start + depth + content.len();
        start += line.len();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        if heading_depth.is_none_or(|heading| depth <= heading) {
            heading_depth = matches!(content, "data:" | "stringData:").then_some(depth);
            key_depth = None;
        } else if depth > *key_depth.get_or_insert(depth) {
            values.push(end - content.len()..end);
        } else if let Some((_, rest)) = content.split_once(": ") {
            let rest = rest.trim_start();
            let quotes = usize::from(rest.len() >= 2 && rest.starts_with(['"', '\'']) && rest.ends_with(['"', '\'']));
            values.push(end - rest.len() + quotes..end - quotes);
        }
    }
    values
}

fn in_maps(document: &str) -> Vec<Span> {
    let mut values = Vec::new();
    for map in MAP.captures_iter(document.as_bytes()).filter_map(|groups| groups.get(1)) {
        let found = MAP_VALUE.captures_iter(map.as_bytes()).filter_map(|groups| groups.iter().flatten().last());
        values.extend(found.map(|value| map.start() + value.start()..map.start() + value.end()));
    }
    values
}
