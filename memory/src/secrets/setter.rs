//! What is given to a command that exists to store a secret: in a flag, in a pair, through a pipe, or anywhere in the
//! command if it looks generated.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Span, ascii_regex, nearby, value};

/// How much of a command is read on each side of the words that give it away.
const REACH: usize = 2_000;

static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r"(?m)(?:^|[\s;&|(`])(?:",
        r"(?:gh|fly|flyctl|wrangler|supabase|doppler|infisical|docker|podman|gcloud|modal|sst|encore|eas|firebase|dotnet|",
        r"keyvault|pages|versions|fastly|tkn|turso|doctl|bws|pscale)[ :](?:functions:|user-)?secrets?[ :]",
        r"(?:set|put|create|add|update|import|bulk|versions add)",
        r"|(?:kubectl|oc)(?: [^\s|;&]+){0,4} create secret|kubeseal|secretsmanager (?:create-secret|put-secret-value|update-secret)",
        r"|ssm put-parameter|vault (?:kv put|kv patch|write|login)|vercel env add|pulumi config set(?: [^\s|;&]+){0,3} --secret",
        r"|security add-(?:generic|internet)-password|secret-tool store|(?:go)?pass insert|ansible-vault encrypt_string",
        r"|systemd-creds encrypt|glab variable set|chpasswd|sudo -S",
        r")\b",
    ))
});

static GIVEN: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r"(?:\s(?:--(?:value|secret-string|secret-binary|body|data)[ =]|-w |--from-literal[ =][\w.-]+=|[A-Za-z_][\w.-]*=)",
        r#"|<<< ?|\b(?:echo|printf)(?: -[ne]+| ["']?%s(?:\\n)?["']?)? )"#,
        r#"(?:\\?"((?:[^"\\\n]|\\["\\])*[^"\\\n])|'([^'\n]+)|([^\s"'`\\|@-][^\s"'`\\|;]*))"#,
    ))
});

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let mut end = 0;
    while let Some(found) = COMMAND.find_at(text.as_bytes(), end) {
        let words = found.end() - text[found.range()].trim_start_matches(|c: char| !c.is_alphabetic()).len();
        let earliest = text.ceil_char_boundary(words.saturating_sub(REACH)).max(end);
        let start = ends(text, earliest..words).last().map_or(earliest, |at| at + 1);
        let latest = text.floor_char_boundary(found.end() + REACH);
        end = ends(text, found.end()..latest).next().unwrap_or(latest);

        let command = &text[start..end];
        for groups in GIVEN.captures_iter(command.as_bytes()) {
            let Some(given) = groups.iter().flatten().last() else { continue };
            let is_fed = groups[0].starts_with(b"echo") || groups[0].starts_with(b"printf");
            let is_its_own = (start + given.start() < words) == is_fed;
            let literal = &command[given.range()];
            let is_reference =
                value::is_stand_in(literal) && !literal.starts_with("{\"") && !literal.starts_with("{\\")
                    || literal.starts_with("file://");
            // All that follows `sudo -S` is another program's.
            if is_its_own && !is_reference && (is_fed || !text[found.range()].ends_with("-S")) {
                spans.push(start + given.start()..start + given.end());
            }
        }
        let generated = nearby::words(command).filter(|word| nearby::could_be_secret(&command[word.clone()]));
        spans.extend(generated.map(|word| start + word.start..start + word.end));
    }
}

/// Where a pipeline ends within this part of the text. A line that ends in a backslash or a pipe goes on.
fn ends(text: &str, within: Span) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    within.filter(move |&at| match bytes[at] {
        b'\n' => !matches!(bytes[..at].last(), Some(b'\\' | b'|')),
        b'&' => bytes[at..].starts_with(b"&& "),
        b';' => bytes[at..].starts_with(b"; "),
        b'`' => true,
        _ => false,
    })
}
