//! Words in a shell command.

/// Not `shlex::try_quote`, whose spelling may change between versions: ours must be recognised years later.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
