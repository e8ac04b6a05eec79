//! Files that exist to hold secrets. Their contents never leave the client: redaction knows formats, and these
//! files hold secrets in any format.

pub use memward_config::is_credential_file;
use memward_protocol::event::{ToolCall, ToolClass};
use memward_protocol::text;

const WITHHELD: &str = "[credential file: contents not recorded]";
/// How much of a line of output is searched for the path that grep puts before it, and at how many of its separators.
const PATH_SEARCH_BYTES: usize = 200;
const PATH_SEARCH_SEPARATORS: usize = 8;

/// Takes out of `call` whatever it read from, or wrote to, a credential file.
pub fn withhold(call: &mut ToolCall) {
    if call.files.keys().any(|path| is_credential_file(path)) {
        call.input.clear();
        call.output = WITHHELD.into();
    } else if let Some(file) = credential_file_in_input(call) {
        if may_write(&call.input) || matches!(call.class, ToolClass::Mcp | ToolClass::Unknown) {
            let first_word = call.input.split([' ', '\n', ':']).next().unwrap_or_default();
            call.input = format!("{first_word} … {file}");
        }
        call.output = WITHHELD.into();
    } else if matches!(call.class, ToolClass::Search | ToolClass::Shell) {
        call.output = without_credential_lines(&call.output);
    }
}

fn credential_file_in_input(call: &ToolCall) -> Option<String> {
    // An edit's input is a diff, which may mention such a file without touching it.
    if call.class == ToolClass::Edit {
        return None;
    }
    let mut words = call.input.split(|c: char| c.is_whitespace() || "\"'`=<>|;&(),:*".contains(c));
    words.find(|word| is_credential_file(word)).map(String::from)
}

/// Whether the command itself may hold what it puts into a file.
fn may_write(command: &str) -> bool {
    let without_stderr = command.replace("2>", "");
    without_stderr.contains(['>', '\n']) || ["tee ", "sed ", "perl ", "set "].iter().any(|tool| command.contains(tool))
}

/// Drops grep's lines from a credential file, and a diff's section on one.
fn without_credential_lines(output: &str) -> String {
    let mut kept = String::new();
    let mut in_credential_section = false;
    for line in output.split_inclusive('\n') {
        if let Some(heading) = ["diff --git ", "File: ", "==> "].iter().find_map(|start| line.strip_prefix(start)) {
            in_credential_section = heading.split_whitespace().any(is_credential_file);
        }
        if !in_credential_section && !starts_with_credential_path(line) {
            kept.push_str(line);
        }
    }
    kept
}

/// grep ends a path with a colon on a match, and with a dash on a line of context.
fn starts_with_credential_path(line: &str) -> bool {
    let start = text::head(line, PATH_SEARCH_BYTES);
    let mut paths = start.match_indices([':', '-']).take(PATH_SEARCH_SEPARATORS).map(|(end, _)| &start[..end]);
    paths.any(|path| !path.contains(' ') && is_credential_file(path))
}
