//! Decides what is kept of an event, and whether its text came from outside.

use memward_config::{Capture, Shell};
use memward_protocol::event::{Action, Event, ToolCall, ToolClass};
use memward_protocol::{limits, problem::Problem, text};
use regex::Regex;
use std::sync::LazyLock;

/// How much of a failed command's output `capture.shell = "commands"` keeps.
const FAILURE_TAIL_BYTES: usize = 2_000;

#[derive(Debug)]
pub struct Captured {
    pub event: Event,
    /// Its output was written by somebody other than the user and the agent.
    pub external: bool,
    /// The settings skip it, and all that is left of it marks its turn as having read external text.
    pub skipped: bool,
}

pub fn check(event: &mut Event) -> Result<(), Problem> {
    let tool = if let Action::Tool(call) = &event.action { Some(call) } else { None };
    let optional = [event.branch.as_ref(), tool.map(|call| &call.name), tool.and_then(|call| call.server.as_ref())];
    let required = [&event.id, &event.session, &event.agent];
    // A turn at the very end of the calendar could not be extracted, and would hold up every turn behind it.
    let year = jiff::tz::Offset::UTC.to_datetime(event.at).year();
    if required.iter().any(|label| label.is_empty()) || !(1970..9999).contains(&year) {
        return Err(Problem::invalid("an event needs an id, a session, an agent and a time from 1970 to 9998"));
    }
    if required.into_iter().chain(optional.into_iter().flatten()).any(|label| label.len() > limits::LABEL_BYTES) {
        return Err(Problem::invalid(format!("an event's ids and names may have {} bytes each", limits::LABEL_BYTES)));
    }
    let modest = |(path, hash): (&String, &Option<String>)| {
        path.len() <= limits::PATH_BYTES
            && hash.iter().all(|hash| hash.len() <= 32 && hash.bytes().all(|b| b.is_ascii_hexdigit()))
    };
    match event.action.files_mut() {
        Some(files) if files.len() > limits::EVENT_FILES || !files.iter().all(modest) => Err(Problem::invalid(
            format!("an event may name {} files, each with a short hexadecimal hash", limits::EVENT_FILES),
        )),
        _ => Ok(()),
    }
}

/// `None` if the settings skip the event, and it leaves no mark.
pub fn admit(mut event: Event, settings: &Capture) -> Option<Captured> {
    let Action::Tool(call) = &mut event.action else {
        return Some(Captured { event, external: false, skipped: false });
    };
    let trusted = call.server.as_ref().is_some_and(|server| settings.trusted_servers.contains(server));
    let external = is_external(call) && !trusted;
    let skipped = settings.skips(&call.name) || (call.class == ToolClass::Shell && settings.shell == Shell::Off);
    if skipped {
        let (name, server, input, output, failed, files) = Default::default();
        *call = ToolCall { name, class: ToolClass::Internal, server, input, output, failed, files };
    } else if call.class == ToolClass::Shell && settings.shell == Shell::Commands {
        call.output = if call.failed { last_lines(&call.output).into() } else { String::new() };
    }
    (external || !skipped).then_some(Captured { event, external, skipped })
}

/// Whole lines, so that a secret is never parted from the name that gives it away.
fn last_lines(output: &str) -> &str {
    let start = output.len() - text::tail(output, FAILURE_TAIL_BYTES).len();
    &output[output[..start].rfind('\n').map_or(0, |newline| newline + 1)..]
}

fn is_external(call: &ToolCall) -> bool {
    match call.class {
        ToolClass::Read | ToolClass::Search | ToolClass::Edit | ToolClass::Internal => false,
        ToolClass::Web | ToolClass::Mcp | ToolClass::Unknown => true,
        ToolClass::Shell => fetches(&call.input),
    }
}

/// Whether a command prints text from another machine. One that only addresses loopback is testing the project.
fn fetches(command: &str) -> bool {
    static FORGE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b(gh|glab)\s+((-R|--repo)[\s=]+\S+\s+)?((issue|pr|mr|gist|release|repo|run|discussion)\s+(view|list|diff|status|checks)|api|search)\b|\b(npm|pnpm|yarn)\s+(view|info|show)\b",
        )
    });
    static FETCHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(^|[\s;&|(`'"/])(curl|wget|https?|xh|lynx|w3m|elinks|aria2c)\s|urlopen|(?i:Invoke-(WebRequest|RestMethod))|requests\.get|\bfetch\(['"]http"#,
        )
    });
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"://[^\s/'"]*|\blocalhost\b[^\s/'"]*|\b127\.0\.0\.1[^\s/'"]*"#));
    static LOOPBACK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(://)?(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?$"));
    // One program, with no other run inside it, whose arguments are only text.
    static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(grep|rg|git (commit|grep|log))\s[^|&;`$<\n]*$"));
    let only_loopback =
        |part| ADDRESS.is_match(part) && ADDRESS.find_iter(part).all(|host| LOOPBACK.is_match(host.as_str()));
    let parts = command.split("&&").flat_map(|part| part.split("||")).flat_map(|part| part.split("; "));
    parts
        .filter(|part| !MENTION.is_match(part))
        .any(|part| FORGE.is_match(part) || (FETCHER.is_match(part) && !only_loopback(part)))
}

fn pattern(source: &str) -> Regex {
    Regex::new(&source.replace(r"\b", r"(?-u:\b)")).expect("a test compiles every pattern")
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
