//! A file's symbols, one to a line, in at most a fifth of its size.

use crate::limits;
use crate::source::Source;
use crate::symbols::{Symbol, Symbols};
use memward_protocol::text::{self, counted};

const SHOWN_PATH_BYTES: usize = 300;
/// The lengths to which signatures are cut, in the order in which they are tried.
const SHORT_SIGNATURE_BYTES: [usize; 2] = [100, 60];

pub fn outline(source: &Source) -> anyhow::Result<String> {
    let symbols = Symbols::of(source)?;
    let path = text::tail(&source.path, SHOWN_PATH_BYTES);
    let lines = counted(source.text.lines().count(), "line");
    let mut heading = format!("{path}: {lines}, {}", counted(symbols.all.len(), "symbol"));
    for caveat in &symbols.caveats {
        heading.push('\n');
        heading.push_str(caveat);
    }
    let budget = (source.bytes / 5).clamp(limits::SMALL_OUTLINE_BYTES, limits::ANSWER_BYTES);
    let body = fit(&symbols.all, budget - heading.len());
    Ok(heading + &body)
}

/// Gives up detail before it gives up symbols, because a name is enough to unfold one.
fn fit(symbols: &[Symbol], budget: usize) -> String {
    let whole: String = symbols.iter().map(|symbol| line(symbol, &symbol.signature)).collect();
    if whole.len() <= budget {
        return whole;
    }
    for bytes in SHORT_SIGNATURE_BYTES {
        let mut shortened: String = symbols.iter().map(|symbol| short_line(symbol, bytes)).collect();
        shortened.push_str("\nSignatures are shortened for size.");
        if shortened.len() <= budget {
            return shortened;
        }
    }
    names_only(symbols, budget)
}

/// The outermost symbols are chosen first, so that none is shown without the one that it stands in.
fn names_only(symbols: &[Symbol], budget: usize) -> String {
    let mut by_priority: Vec<_> = symbols.iter().enumerate().collect();
    by_priority.sort_by_key(|(_, symbol)| (symbol.local, symbol.depth));
    let longest_note = left_out_note(symbols.len(), limits::SOURCE_FILE_BYTES);
    let mut used = longest_note.len();
    let mut fitting = 0;
    for (_, symbol) in &by_priority {
        used += line(symbol, symbol.name()).len();
        if used > budget {
            break;
        }
        fitting += 1;
    }
    let (shown, left_out) = by_priority.split_at_mut(fitting);
    shown.sort_by_key(|(position, _)| *position);
    let names: String = shown.iter().map(|(_, symbol)| line(symbol, symbol.name())).collect();
    match left_out.iter().map(|(_, symbol)| symbol.first_line).min() {
        Some(first_line) => names + &left_out_note(left_out.len(), first_line),
        None => names + "\nNames only, for size.",
    }
}

fn line(symbol: &Symbol, label: &str) -> String {
    format!("\n{}{} {label}", "  ".repeat(symbol.depth), symbol.lines())
}

fn short_line(symbol: &Symbol, bytes: usize) -> String {
    let short = text::shorten(&symbol.signature, bytes);
    let label = if short.contains(symbol.name()) && !symbol.local { &short } else { symbol.name() };
    line(symbol, label)
}

fn left_out_note(count: usize, first_line: usize) -> String {
    let symbols = counted(count, "symbol");
    format!(
        "\nNames only, for size. Left out: {symbols}, the first at line {first_line}. \
         smart_search and smart_unfold find them."
    )
}
