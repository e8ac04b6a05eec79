//! Which of the lines that an edit added are worth keeping.

use super::cues;
use memward_protocol::text::{one_line, shorten};

/// Between two lines of code that are set on one line of a narrative.
const BETWEEN_LINES: &str = " | ";
const LINE_BYTES: usize = 140;

/// The lines that a diff adds, without imports and lone brackets.
pub fn added(diff: &str) -> impl Iterator<Item = &str> {
    let imports = |line: &str| ["import ", "from ", "use ", "#include"].iter().any(|start| line.starts_with(start));
    let lines = diff.lines().filter_map(|line| line.strip_prefix('+')).map(str::trim);
    lines.filter(move |line| line.contains(char::is_alphanumeric) && !imports(line))
}

/// The most telling of `lines` that fit in `bytes`, in their own order. Logic is the least telling: it is in the file,
/// and nobody asks for it by its words.
pub fn excerpt(lines: &[&str], bytes: usize) -> String {
    let kinds = [&cues::CODE_NOTE, &cues::CONSTANT, &cues::COMMENT, &cues::DEFINITION];
    let mut order = Vec::from_iter(lines.iter().enumerate());
    order.sort_by_cached_key(|(_, line)| kinds.iter().position(|cue| cue.is_match(line)).unwrap_or(kinds.len()));
    let (mut kept, mut room) = (Vec::<(usize, String)>::new(), bytes);
    for (at, line) in order {
        let line = one_line(&shorten(line, LINE_BYTES));
        if line.len() <= room && kept.iter().all(|(_, other)| *other != line) {
            room = room.saturating_sub(line.len() + BETWEEN_LINES.len());
            kept.push((at, line));
        }
    }
    kept.sort();
    Vec::from_iter(kept.into_iter().map(|(_, line)| line)).join(BETWEEN_LINES)
}
