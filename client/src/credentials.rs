//! Files that exist to hold secrets. Their contents never leave the client: redaction knows formats, and these
//! files hold secrets in any format.

pub use memward_config::is_credential_file;
use memward_protocol::event::{ToolCall, ToolClass};

const WITHHELD: &str = "[credential file: contents not recorded]";

/// Takes out of `call` whatever it read from, or wrote to, a credential file.
pub fn withhold(call: &mut ToolCall) {
    let words = call.input.split(|c: char| c.is_whitespace() || "\"'`=<>|;&(),:*".contains(c));
    let named = words.filter(|_| call.class != ToolClass::Edit).find(|word| is_credential_file(word)).map(String::from);
    if call.files.keys().any(|path| is_credential_file(path)) {
        (call.input, call.output) = (String::new(), WITHHELD.into());
    } else if let Some(file) = named {
        let without_stderr = call.input.replace("2>", "");
        let may_write = without_stderr.contains(['>', '\n'])
            || ["tee ", "sed ", "perl ", "set "].iter().any(|tool| call.input.contains(tool));
        if may_write || matches!(call.class, ToolClass::Mcp | ToolClass::Unknown) {
            call.input = format!("{} … {file}", call.input.split([' ', '\n', ':']).next().unwrap_or_default());
        }
        call.output = WITHHELD.into();
    } else if matches!(call.class, ToolClass::Search | ToolClass::Shell) {
        call.output = without_credential_lines(&call.output);
    }
}

/// Drops grep's lines from such a file, and a diff's section on one.
fn without_credential_lines(output: &str) -> String {
    let mut in_section = false;
    let keep = |line: &&str| {
        if let Some(heading) = ["diff --git ", "File: ", "==> "].iter().find_map(|start| line.strip_prefix(start)) {
            in_section = heading.split_whitespace().any(is_credential_file);
        }
        // grep ends a path with a colon on a match, and with a dash on a line of context.
        let start = memward_protocol::text::head(line, 200);
        let from_one = start
            .match_indices([':', '-'])
            .take(8)
            .any(|(end, _)| !start[..end].contains(' ') && is_credential_file(&start[..end]));
        !in_section && !from_one
    };
    output.split_inclusive('\n').filter(keep).collect()
}
