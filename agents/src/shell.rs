//! Words in a shell command.

/// Quotes one word. `shlex::try_quote` may change its spelling between versions, and a command that setup wrote must
/// be recognised years later.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
