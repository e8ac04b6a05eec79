//! A file's symbols, one to a line, in at most a fifth of its size.

use crate::limits;
use crate::source::Source;
use crate::symbols::{Symbol, Symbols};
use memward_protocol::text::{self, counted};

pub fn outline(source: &Source) -> anyhow::Result<String> {
    let symbols = Symbols::of(source)?;
    let (lines, all) = (counted(source.text.lines().count(), "line"), &symbols.all);
    let title = format!("{}: {lines}, {}", text::tail(&source.path, 300), counted(all.len(), "symbol"));
    let heading = symbols.caveats.iter().fold(title, |heading, caveat| heading + "\n" + caveat);
    let room = (source.bytes / 5).clamp(limits::SMALL_OUTLINE_BYTES, limits::ANSWER_BYTES) - heading.len();
    Ok(heading + &fit(all, room))
}

/// Gives up detail before it gives up symbols: a name is enough to unfold one.
fn fit(all: &[Symbol], room: usize) -> String {
    let line = |symbol: &Symbol, label: &str| format!("\n{}{} {label}", "  ".repeat(symbol.depth), symbol.lines());
    let whole: String = all.iter().map(|symbol| line(symbol, &symbol.signature)).collect();
    if whole.len() <= room {
        return whole;
    }
    for bytes in [100, 60] {
        let label = |symbol: &Symbol| {
            let short = text::shorten(&symbol.signature, bytes);
            line(symbol, if short.contains(symbol.name()) && !symbol.local { &short } else { symbol.name() })
        };
        let shortened = all.iter().map(label).collect::<String>() + "\nSignatures are shortened for size.";
        if shortened.len() <= room {
            return shortened;
        }
    }
    let note = |left_out: usize, line: usize| {
        format!(
            "\nNames only, for size. Left out: {}, the first at line {line}. smart_search and smart_unfold find them.",
            counted(left_out, "symbol")
        )
    };
    // The outermost first, so that no symbol is shown without the one that it stands in.
    let mut order: Vec<_> = all.iter().enumerate().collect();
    order.sort_by_key(|(_, symbol)| (symbol.local, symbol.depth));
    let mut used = note(all.len(), limits::SOURCE_FILE_BYTES).len();
    let fitting = order.iter().take_while(|(_, symbol)| {
        used += line(symbol, symbol.name()).len();
        used <= room
    });
    let count = fitting.count();
    let (shown, left_out) = order.split_at_mut(count);
    shown.sort_by_key(|(index, _)| *index);
    let first = left_out.iter().map(|(_, symbol)| symbol.first_line).min();
    shown.iter().map(|(_, symbol)| line(symbol, symbol.name())).collect::<String>()
        + &first.map_or_else(|| "\nNames only, for size.".into(), |line| note(left_out.len(), line))
}
