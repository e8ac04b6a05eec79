//! Which calls bring in text from outside the project.
//!
//! The client decides this once, before it withholds or drops anything, and the answer travels with the call. The
//! daemon asks again for a sender that did not. It uses no regular expression, since a hook pays for compiling one.

use crate::event::{ToolCall, ToolClass};

const FETCHERS: &[&str] = &["curl", "wget", "http", "https", "xh", "lynx", "w3m", "elinks", "aria2c"];
/// Ways to fetch from inside a one-line script, in lower case.
const FETCHING_CODE: &[&str] =
    &["urlopen", "invoke-webrequest", "invoke-restmethod", "requests.get", "fetch('http", "fetch(\"http"];
const FORGE_SUBJECTS: &[&str] = &["issue", "pr", "mr", "gist", "release", "repo", "run", "discussion"];
const FORGE_READS: &[&str] = &["view", "list", "diff", "status", "checks"];
/// Programs whose arguments are only text.
const MENTIONERS: &[&str] = &["grep ", "rg ", "git commit ", "git grep ", "git log "];

pub fn reads_outside(call: &ToolCall) -> bool {
    match call.class {
        _ if call.outside => true,
        ToolClass::Read | ToolClass::Search | ToolClass::Edit | ToolClass::Internal => false,
        ToolClass::Web | ToolClass::Mcp | ToolClass::Unknown => true,
        ToolClass::Shell => fetches(&call.input),
    }
}

/// Whether a command prints text from another machine.
fn fetches(command: &str) -> bool {
    let parts = command.split("&&").flat_map(|part| part.split("||")).flat_map(|part| part.split("; "));
    parts.filter(|part| !only_mentions(part)).any(|part| {
        let words = part.split(|c: char| c.is_whitespace() || ";&|()`'\"".contains(c));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        reads_a_forge(&words) || (runs_a_fetcher(part, &words) && !only_addresses_loopback(&words))
    })
}

fn only_mentions(part: &str) -> bool {
    let runs_another = part.contains(['|', '&', ';', '`', '$', '<', '\n']);
    !runs_another && MENTIONERS.iter().any(|program| part.trim_start().starts_with(program))
}

fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn reads_a_forge(words: &[&str]) -> bool {
    (0..words.len()).any(|at| match (program_name(words[at]), &words[at + 1..]) {
        ("gh" | "glab", ["-R" | "--repo", _, rest @ ..]) => is_forge_read(rest),
        ("gh" | "glab", [flag, rest @ ..]) if flag.starts_with("--repo=") => is_forge_read(rest),
        ("gh" | "glab", rest) => is_forge_read(rest),
        ("npm" | "pnpm" | "yarn", ["view" | "info" | "show", ..]) => true,
        _ => false,
    })
}

fn is_forge_read(arguments: &[&str]) -> bool {
    match arguments {
        ["api" | "search", ..] => true,
        [subject, verb, ..] => FORGE_SUBJECTS.contains(subject) && FORGE_READS.contains(verb),
        _ => false,
    }
}

fn runs_a_fetcher(part: &str, words: &[&str]) -> bool {
    // The last word has no argument, so it fetches nothing.
    let programs = words.split_last().map_or(&[][..], |(_, earlier)| earlier);
    let lower_case = part.to_lowercase();
    programs.iter().any(|word| FETCHERS.contains(&program_name(word)))
        || FETCHING_CODE.iter().any(|code| lower_case.contains(code))
}

/// A command that addresses only this machine is testing the project.
fn only_addresses_loopback(words: &[&str]) -> bool {
    let addresses = words.iter().filter_map(|word| match word.split_once("://") {
        Some((_, address)) => Some(address),
        None => ["localhost", "127.0.0.1"].iter().find_map(|name| word.find(name)).map(|at| &word[at..]),
    });
    let mut hosts = addresses.map(|address| address.split('/').next().unwrap_or(address)).peekable();
    hosts.peek().is_some() && hosts.all(is_loopback)
}

fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    ["localhost", "127.0.0.1", "[::1]"].contains(&name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn commands_that_fetch_are_told_from_those_that_do_not() {
        for (command, fetches) in [
            ("curl -s https://example.com/a | jq .", true),
            ("cd x && /usr/bin/wget example.com", true),
            ("gh issue view 12", true),
            ("curl localhost:3000/health https://example.com", true),
            ("curl http://localhost.example.com", true),
            ("curl http://localhost:3000/health", false),
            ("gh -R acme/shop issue view 4", true),
            ("Invoke-WebRequest https://example.com", true),
            ("curl -s \"$DOCS_URL\" && curl localhost:3000", true),
            ("grep x <(curl example.com)", true),
            ("grep -rn http src/", false),
            ("git add . && git commit -m 'replace curl with reqwest'", false),
            ("gh pr create --fill", false),
            ("cargo add libcurl", false),
        ] {
            assert_eq!(super::fetches(command), fetches, "{command}");
        }
    }
}
