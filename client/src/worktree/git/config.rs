//! The syntax of git-config(1). Included files are not read.

use std::env;
use std::io::Read;
use std::iter::Peekable;
use std::path::PathBuf;
use std::str::Chars;

use memward_config::paths::open_regular;

/// Of a longer file only this much is read. Remotes are written near the top, before the branches.
const FILE_BYTES: u64 = 64 * 1024;
const HEADER_BYTES: usize = 256;

type Input<'a> = Peekable<Chars<'a>>;

#[derive(Default)]
pub struct Config {
    entries: Vec<Entry>,
}

pub struct Entry {
    section: String,
    pub subsection: String,
    key: String,
    pub value: String,
}

impl Config {
    /// A file that cannot be read counts as empty.
    pub fn read(files: &[PathBuf]) -> Self {
        let mut config = Self::default();
        for file in files.iter().filter_map(|path| open_regular(path)) {
            let mut bytes = Vec::new();
            if file.take(FILE_BYTES).read_to_end(&mut bytes).is_ok() {
                config.add(&String::from_utf8_lossy(&bytes));
            }
        }
        config
    }

    /// The system's and the user's settings, which no repository can change.
    pub fn of_user() -> Self {
        let mut files = vec![PathBuf::from("/etc/gitconfig")];
        if let Some(home) = env::home_dir() {
            let named = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
            files.push(named.unwrap_or_else(|| home.join(".config")).join("git/config"));
            files.push(home.join(".gitconfig"));
        }
        Self::read(&files)
    }

    /// The entries of a key, in any subsection and in order. Both names are given in lower case.
    pub fn entries(&self, section: &str, key: &str) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.section == section && entry.key == key)
    }

    pub fn values(&self, section: &str, key: &str) -> impl Iterator<Item = &str> {
        self.entries(section, key).map(|entry| entry.value.as_str())
    }

    fn add(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n");
        let mut input = text.chars().peekable();
        let mut section = String::new();
        let mut subsection = String::new();
        while let Some(&next) = input.peek() {
            if next == '[' {
                input.next();
                section = name(&mut input);
                subsection = value(&mut input, ']');
            } else if next.is_ascii_alphabetic() {
                let key = name(&mut input);
                while input.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
                input.next_if_eq(&'=');
                let value = value(&mut input, '\n');
                // Each entry holds a copy of its header, so a long one would multiply the file's size.
                if section.len() + subsection.len() <= HEADER_BYTES {
                    self.entries.push(Entry { section: section.clone(), subsection: subsection.clone(), key, value });
                }
            } else if matches!(next, '#' | ';') {
                input.find(|c| *c == '\n');
            } else {
                input.next();
            }
        }
    }
}

fn name(input: &mut Input) -> String {
    let letters = std::iter::from_fn(|| input.next_if(|c| c.is_ascii_alphanumeric() || *c == '-'));
    letters.map(|c| c.to_ascii_lowercase()).collect()
}

/// Reads up to `end`, without quotes, escapes, a comment or the space around it.
fn value(input: &mut Input, end: char) -> String {
    let mut value = String::new();
    let mut is_quoted = false;
    while let Some(next) = input.next() {
        match next {
            '\n' => break,
            '"' => is_quoted = !is_quoted,
            '\\' => value.extend(input.next().filter(|escaped| *escaped != '\n')),
            '#' | ';' if !is_quoted => {
                input.find(|c| *c == '\n');
                break;
            }
            _ if next == end && !is_quoted => break,
            _ => value.push(next),
        }
    }
    value.trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn remotes(text: &str) -> Vec<String> {
        let mut config = Config::default();
        config.add(text);
        config.entries("remote", "url").map(|entry| format!("{} {}", entry.subsection, entry.value)).collect()
    }

    #[test]
    fn a_git_config_is_read_however_it_is_written() {
        for text in [
            "[core]\n\tbare\n[remote \"origin\"]\n\turl = host:a/b\n\tpushurl = other:c\n",
            "\u{feff}[Remote \"origin\"]\r\nURL=host:a/b\r\n",
            "[remote \"origin\"] url = \"host:a/b\" ; the main one",
            "# [remote \"old\"]\n[remote \"origin\"]\n;url = old:x\nurl = host:\\\na/b # moved\n",
        ] {
            assert_eq!(remotes(text), ["origin host:a/b"], "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_line_of_a_git_config_spoils_a_later_section(line in r##"[\[\]"#;=\\ a-cé]{0,30}"##) {
            let text = format!("{line}\n\n[remote \"origin\"]\nurl = host:a/b\n");
            prop_assert_eq!(remotes(&text), ["origin host:a/b"]);
        }
    }
}
