//! The source of every symbol of one name.

use crate::limits;
use crate::name;
use crate::source::Source;
use crate::symbols::{Symbol, Symbols};
use anyhow::{anyhow, ensure};
use memward_protocol::text::{self, counted};

const NEAR_NAMES: usize = 8;
const LEFT_OUT_LINES_BYTES: usize = 300;
const SEPARATOR: &str = "\n\n";
/// This much of an answer is kept free for its closing lines.
const NOTES_BYTES: usize = 1_000;

pub fn unfold(source: &Source, wanted: &str) -> anyhow::Result<String> {
    let segments = name::segments(wanted);
    let segments: Vec<_> = segments.iter().map(String::as_str).collect();
    ensure!(!segments.is_empty(), "symbol_name is empty: give a name that smart_outline lists");
    let symbols = Symbols::of(source)?;
    let mut found: Vec<_> = symbols.all.iter().filter(|symbol| symbols.path(symbol).ends_with(&segments)).collect();
    // A constructor is already shown with its class.
    found.dedup_by(|inner, outer| inner.bytes.end <= outer.bytes.end);
    ensure!(!found.is_empty(), no_such_symbol(source, &symbols, &segments));

    let mut parts = Vec::new();
    let mut budget = limits::ANSWER_BYTES - NOTES_BYTES;
    for (index, symbol) in found.iter().enumerate() {
        let heading = format!("{}:{} {}", source.path, symbol.lines(), symbols.path(symbol).join("."));
        let code = source.text.get(symbol.bytes.clone()).unwrap_or_default().trim_end();
        let part = format!("{heading}\n{code}");
        if let Some(left) = budget.checked_sub(part.len() + SEPARATOR.len()) {
            budget = left;
            parts.push(part);
        } else if index == 0 {
            parts.push(cut(&part, symbol, budget));
            budget = 0;
        } else {
            let lines = found[index..].iter().map(|symbol| symbol.lines()).collect::<Vec<_>>().join(", ");
            let more = counted(found.len() - index, "more definition");
            parts.push(format!("Left out for size: {more}, at lines {}", text::shorten(&lines, LEFT_OUT_LINES_BYTES)));
            break;
        }
    }
    parts.extend(symbols.caveats.iter().map(ToString::to_string));
    Ok(parts.join(SEPARATOR))
}

/// The start of `part`, whose first line is a heading.
fn cut(part: &str, symbol: &Symbol, budget: usize) -> String {
    let kept = text::head(part, budget);
    let whole_lines = kept.rsplit_once('\n').map(|(lines, _)| lines).filter(|lines| lines.len() > budget / 2);
    let next = symbol.first_line + kept.matches('\n').count().saturating_sub(1);
    format!(
        "{}\n\nCut for size: unfold one of its members, or read lines {next}-{}.",
        whole_lines.unwrap_or(kept),
        symbol.last_line
    )
}

fn no_such_symbol(source: &Source, symbols: &Symbols, segments: &[&str]) -> anyhow::Error {
    let last = segments.last().copied().unwrap_or_default();
    let mut ranked: Vec<_> = symbols.all.iter().collect();
    ranked.sort_by_cached_key(|symbol| name::distance(symbol.name(), last));
    let mut near = Vec::new();
    for symbol in ranked {
        let path = text::tail(&symbols.path(symbol).join("."), limits::NAME_BYTES).to_string();
        if !near.contains(&path) {
            near.push(path);
        }
        if near.len() == NEAR_NAMES {
            break;
        }
    }
    let remedy = if near.is_empty() {
        "It defines none: read the file instead.".into()
    } else {
        format!("Nearest: {}. smart_outline lists all but those inside a macro.", near.join(", "))
    };
    anyhow!("{} has no symbol {}. {remedy} {}", source.path, segments.join("."), symbols.caveats.join(" "))
}
