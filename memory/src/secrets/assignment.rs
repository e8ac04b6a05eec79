//! Values given to secret-like names: in environments, JSON, YAML, TOML, code, headers, queries and long flags.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::name::{self, Kind};
use super::{Span, ascii_regex, value};

const MAX_NAME: usize = 96;
/// A value is judged by this much of it, so that one long rejected value is not read again for each name inside it.
const JUDGED: usize = 256;

static HINT: LazyLock<Regex> = LazyLock::new(|| ascii_regex("(?i)pass|pw|psk|secret|token|key|auth|credential"));

/// What joins a name to its value, after the name's own closing quote or bracket.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r#"^(?:(?:\\*["'])?\]?[ \t]*(?:"#,
        // A type annotation: `password: &str = "…"`.
        r#":[ \t]*[&A-Za-z][\w&'\[\]<>| ]* =[ \t]+|=>[ \t]*|[:?]?=[ \t]*|:[ \t]*)"#,
        // Name and value as two fields, as in Kubernetes.
        r#"|(?:\\*")?,?(?:\s|\\n)+(?:\\*")?value(?:\\*")?:[ \t]*|[ \t]+)"#,
    ))
});

/// The way an assignment is written, which decides whether a bare word is a literal or a variable.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `--name value`, `--name=value`, `?name=value`, `ENV NAME value`: never code.
    Argument,
    /// `name=value`: an environment, or a keyword argument.
    Tight,
    /// `name: value` and `name = value`: settings, a type or prose.
    Loose,
    /// `name = value` that does not start its line, as a setting would.
    Statement,
}

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let bytes = text.as_bytes();
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let mut at = 0;
    while let Some(hint) = HINT.find_at(bytes, at) {
        let mut start = hint.start() - bytes[at..hint.start()].iter().rev().take_while(in_name).count();
        at = hint.end() + bytes[hint.end()..].iter().take_while(in_name).count();
        // The `n` of an escaped newline is not part of the name.
        if text[..start].ends_with('\\') && start < hint.start() {
            start += 1;
        }
        if let Some(secret) = secret_after(text, start.max(at.saturating_sub(MAX_NAME))..at) {
            at = secret.end;
            spans.push(secret);
        }
    }
}

fn secret_after(text: &str, name: Span) -> Option<Span> {
    let before = &text[..name.start];
    let after = &text[name.end..];
    let link = &after[..LINK.find(&after.as_bytes()[..after.len().min(JUDGED)])?.end()];
    let start = name.end + link.len();
    let name = &text[name];
    let rest = &text[start..];
    let is_flag = name.starts_with("--");
    let spaced = link.trim().is_empty();
    let form = match link {
        _ if spaced && (is_flag || before.ends_with("ENV ")) && !rest.starts_with('-') => Form::Argument,
        _ if spaced || (rest.starts_with(['=', ':', '~']) && link.ends_with(['=', ':'])) => return None,
        // `src/token:12:` and `arn:aws:secret:name` assign nothing.
        ":" if before.ends_with(['/', ':']) => return None,
        // Nor does `"passwd:dir"`.
        ":" if before.ends_with(['"', '\'']) && !name.contains('-') => return None,
        // Go's verdict on a test.
        ": " if name == "PASS" && before.ends_with("--- ") => return None,
        "=" if is_flag || before.ends_with('?') || (before.ends_with('&') && !before.ends_with(" &")) => Form::Argument,
        "=" => Form::Tight,
        // `TOKEN= make` clears the variable.
        "= " if name::is_upper_case(name) && !rest.starts_with(['"', '\'']) => return None,
        _ if link.contains('=') && (is_indented(before) || link.contains(']')) => Form::Statement,
        _ => Form::Loose,
    };
    // `"/reset-password": Page` is a route, while `"/prod/password": "…"` is a setting.
    let is_route = before.ends_with('/') && link.starts_with(['"', '\'']) && rest.starts_with(char::is_uppercase);
    let kind = match name::classify(name)? {
        _ if is_route => Kind::Key,
        Kind::Ambiguous if form == Form::Argument => Kind::Credential,
        kind => kind,
    };

    let judged = &rest[..rest.floor_char_boundary(JUDGED)];
    // In a shell a backtick starts a command, and in Markdown it may close the name's code span.
    if judged.starts_with('`') && !link.ends_with(' ') {
        return None;
    }
    let span = if let Some(span) = quoted(judged) {
        let closed = span.end < judged.len() && !judged[span.end..].starts_with(['\r', '\n']);
        let value = &judged[span];
        // With no closing quote, spaces suggest that the opening one really ended a string: `"password: " + x`.
        let is_string = closed || judged.len() < rest.len() && !judged.contains('\n') || !value.contains(' ');
        if !(is_string && is_secret_string(value) && fits(kind, name, value)) {
            return None;
        }
        quoted(rest)?
    } else {
        let span = bare(judged, form);
        let value = &judged[span.clone()];
        let following = &judged[span.end..];
        if link.ends_with([':', ' ']) && matches!(value, "|" | "|-" | ">" | ">-") && kind == Kind::Credential {
            block_scalar(before, rest, span.end)?
        } else if fits(kind, name, value) && is_literal(name, form, value, following) {
            bare(rest, form)
        } else {
            return None;
        }
    };
    Some(start + span.start..start + span.end)
}

/// The tab after a line number is not indentation.
fn is_indented(before: &str) -> bool {
    before.ends_with(' ') || before.strip_suffix('\t').is_some_and(|rest| !rest.ends_with(|c: char| c.is_ascii_digit()))
}

/// The inside of the string that `text` starts with, up to the end of the line if it was cut off.
fn quoted(text: &str) -> Option<Span> {
    let bytes = text.as_bytes();
    let prefix = usize::from(matches!(bytes.first()?, b'b' | b'r' | b'f' | b'u'));
    // Inside JSON the quotes are themselves escaped, and the closing one is escaped just as deeply.
    let depth = bytes[prefix..].iter().take_while(|&&byte| byte == b'\\').count();
    let quote = *bytes.get(prefix + depth).filter(|byte| matches!(byte, b'"' | b'\'' | b'`'))?;
    let tripled = bytes[prefix + depth..].starts_with(&[quote; 3]);
    let start = prefix + depth + if tripled { 3 } else { 1 };
    let mut backslashes = 0;
    for (at, &byte) in bytes.iter().enumerate().skip(start) {
        if byte == quote && backslashes % (2 * depth + 2) <= depth {
            return Some(start..at - backslashes.min(depth));
        }
        if matches!(byte, b'\r' | b'\n') && !tripled {
            return Some(start..at);
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Some(start..bytes.len())
}

/// The unquoted value that `text` starts with. Passwords hold punctuation, so it ends one only before another field.
fn bare(text: &str, form: Form) -> Span {
    let ends_at = |&(at, c): &(usize, char)| match c {
        '"' | '\'' | '`' => true,
        '\\' => text[at + 1..].starts_with(['n', 'r', 't', '"', '\'', '\\', '\n']),
        '&' | ';' | ',' => {
            let next = text[at + 1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-');
            next.starts_with(['=', ':', '&']) || (c == ';' && form == Form::Tight && next.starts_with(' '))
        }
        _ => c.is_whitespace(),
    };
    let value = &text[..text.char_indices().find(ends_at).map_or(text.len(), |(at, _)| at)];
    let mut trimmed = value.trim_end_matches([',', ';', '.', ':']);
    if !trimmed.contains(['(', '{', '[']) {
        trimmed = trimmed.trim_end_matches([',', ';', ')', '}', ']']);
    }
    0..trimmed.len()
}

/// The lines under a YAML `name: |` that are indented further than the name.
fn block_scalar(before: &str, text: &str, indicator: usize) -> Option<Span> {
    let indent = before.bytes().rev().take_while(|&byte| byte == b' ').count();
    let depth = |line: &str| line.bytes().take_while(|&byte| byte == b' ').count();
    let lines = text[indicator..].strip_prefix('\n')?;
    let start = indicator + 1 + depth(lines);
    let first = lines[depth(lines)..].split(char::is_whitespace).next()?;
    if depth(lines) <= indent || value::is_stand_in(first) {
        return None;
    }
    let length: usize = lines.split_inclusive('\n').take_while(|line| depth(line) > indent).map(str::len).sum();
    Some(start..indicator + 1 + lines[..length].trim_end().len())
}

/// Whether the value is secret-looking enough for a name of this kind.
pub fn fits(kind: Kind, name: &str, value: &str) -> bool {
    let is_word = || value.bytes().all(|byte| byte.is_ascii_graphic()) && !value.contains("://");
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_letter = value.contains(char::is_alphabetic);
    let enough = match kind {
        Kind::Credential => !value.starts_with("http://") && !value.starts_with("https://"),
        Kind::Ambiguous => {
            is_word()
                && !value.contains(['(', '<', '*', '#'])
                && has_letter
                && value.len() >= if has_digit { 6 } else { 16 }
        }
        // Under a plain `key`, hex is a hash or an id. `TWILIO_KEY` says more.
        Kind::Key if value::is_hex(value) => value.len() >= 32 && name::is_upper_case(name) && name.contains('_'),
        Kind::Key => {
            is_word() && value::is_random(value) && !value.contains(':') && !value.split(['/', '.', '-']).any(is_digest)
        }
    };
    // A package may be called `rpassword`, but not in capitals.
    let is_dependency = value::is_version(value) && !name::is_upper_case(name);
    enough && !is_dependency && !value::is_stand_in(value) && !value::is_path(value) && !value::is_vocabulary(value)
}

fn is_digest(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && value::is_hex(text)
}

/// Rules out the strings that talk about a secret: a label, a variable's name, or the code between two strings.
pub fn is_secret_string(value: &str) -> bool {
    let names_secret = |word: &str| value::is_identifier(word) && name::classify(word).is_some();
    let is_label = value.contains(' ')
        && value.starts_with(char::is_uppercase)
        && value.split([' ', '.', ':', ',']).any(names_secret);
    let is_variable = value.contains('_') && name::is_upper_case(value) && names_secret(value);
    !is_label && !is_variable && !value.starts_with([' ', ',', ')', ';']) && !value.starts_with(".format(")
}

/// Tells an unquoted literal from a variable, a type or the next word of a sentence.
fn is_literal(name: &str, form: Form, value: &str, following: &str) -> bool {
    let names_secret = || value::is_identifier(value) && name::classify(value).is_some();
    if form == Form::Argument {
        // `--password PASSWORD` is a usage line.
        let is_usage = name::is_upper_case(value) && names_secret() && !value.contains(|c: char| c.is_ascii_digit());
        return !is_usage && !value.starts_with(['<', '[', '(', '|']);
    }
    let is_environment = form == Form::Tight && name::is_upper_case(name);
    if value::is_expression(value) && !value.starts_with(super::MARKER) {
        // Passwords hold brackets and dots by chance, but seldom end the way a call or a field does.
        let is_call = value.ends_with(['(', '[', ')', ']', '>'])
            || value.contains("env.")
            || form == Form::Statement
                && value.rsplit_once('.').is_some_and(|(_, field)| name::classify(field).is_some());
        let ends_in_number = value.trim_end_matches('!').trim_end_matches(|c: char| c.is_ascii_digit());
        let ends_in_number = ends_in_number.len() < value.len() && ends_in_number.ends_with(char::is_alphabetic);
        let is_dotted = value.contains('.') && !value.contains(['(', '[', '<']);
        return !is_call
            && (is_environment || value::is_random(value) || form == Form::Loose && is_dotted && ends_in_number);
    }
    let word = value.trim_start_matches(['&', '*', '!', '@', ':']).trim_end_matches(['?', '!']);
    let has_digit = word.contains(|c: char| c.is_ascii_digit());
    let in_code = following.starts_with([',', ')', ';', ':']) || following.starts_with(" {");
    if is_environment || value::is_random(word) {
        return true;
    }
    if !value::is_identifier(word) {
        return word.len() >= 4 || form == Form::Tight;
    }
    if has_digit {
        return !(in_code && word.contains('_'));
    }
    if word.len() < value.len() && !value.ends_with('!') || value::is_vocabulary(word) {
        return false;
    }
    if form == Form::Tight {
        return !following.starts_with([',', ')'])
            && !names_secret()
            && !name.contains("this.")
            && !name.contains("self.");
    }
    let following = following.trim_start_matches([' ', '\t']);
    let ends_line = following.is_empty() || following.starts_with(['\r', '\n', '#', '\\', '"', '\'']);
    let is_type =
        ["Str", "String", "Bytes", "Type", "Key", "Token", "Secret"].iter().any(|ending| word.ends_with(ending));
    let is_variable = names_secret() && (name::is_upper_case(word) || word == name);
    form == Form::Loose && ends_line && !is_type && !is_variable && !name.contains("self.") && !name.contains("this.")
}
