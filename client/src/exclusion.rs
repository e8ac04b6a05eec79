//! Folders in which nothing is recorded. The client decides, because only it can see through a symbolic link.

use crate::workspace;
use memward_config::{Home, Layer, Policy};
use std::path::{Path, PathBuf};

const KEY: &str = "capture.exclude";

pub struct Exclusion(Vec<PathBuf>);

impl Exclusion {
    /// A mistake elsewhere in `config.toml` is no error here, so that events can wait in the spool until it is mended.
    pub fn load(home: &Home) -> anyhow::Result<Self> {
        let policy = Policy::load()?;
        let mentions_it = || {
            std::fs::read(home.config())
                .map_or(true, |bytes| String::from_utf8_lossy(&bytes).replace('\0', "").contains("exclude"))
        };
        let mut values = Layer::read_unchecked(&home.config())
            .or_else(|error| if mentions_it() { Err(error) } else { Ok(Default::default()) })?;
        values.retain(|key, _| key.contains("exclude"));
        let (variable, errors) = Layer::from_environment(|spec| spec.key == KEY);
        errors.into_iter().try_for_each(Err)?;
        // The lists add up: a variable that a project's settings can set must not lift an exclusion.
        let layers = [Layer::new(values)?, variable];
        let folders = layers
            .iter()
            .filter_map(|layer| layer.values().get(KEY)?.as_array())
            .flatten()
            .chain(policy.excluded_folders())
            .filter_map(|folder| folder.as_str());
        let user_home = std::env::home_dir().unwrap_or_default();
        let expand =
            |folder: &str| folder.strip_prefix("~/").map_or_else(|| folder.into(), |rest| user_home.join(rest));
        Ok(Self(folders.map(|folder| workspace::resolve(&expand(folder))).collect()))
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.0
    }

    /// `path` must be resolved.
    pub fn covers(&self, path: &Path) -> bool {
        self.0.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether `text` names an excluded folder, in full or from `cwd`. Only `in_command` does a plain word count, as in
    /// `cd data`: output is full of words.
    pub fn is_named_in(&self, text: &str, cwd: &Path, in_command: bool) -> bool {
        let user_home = std::env::home_dir().unwrap_or_default();
        self.0.iter().any(|folder| {
            let from = |start: &Path| folder.strip_prefix(start).ok()?.to_str().filter(|name| !name.is_empty());
            let from_home =
                from(&user_home).map(|name| ["~", "$HOME", "${HOME}", "$HOME\""].map(|home| format!("{home}/{name}")));
            let mut in_full = from_home.into_iter().flatten().chain([folder.display().to_string()]);
            let relative = |start: &Path, name: &str| {
                mentions(text, name).any(|(before, after)| match lead_of(before) {
                    Lead::Dots { climbs } => climbs || start == cwd,
                    Lead::Here => start == cwd,
                    Lead::None => start == cwd && (in_command || after.starts_with('/')),
                    Lead::Other => false,
                })
            };
            in_full.any(|name| mentions(text, &name).next().is_some())
                || cwd.ancestors().any(|start| from(start).is_some_and(|name| relative(start, name)))
        })
    }
}

/// What a path has before the name that was found in it.
enum Lead {
    None,
    /// `./` or `../`.
    Dots {
        climbs: bool,
    },
    /// A diff's `a/` or `b/`, or something that the shell expands, which may well be the folder that it is in.
    Here,
    Other,
}

fn lead_of(before: &str) -> Lead {
    let lead = before.trim_end_matches(['.', '/']);
    let expanded = lead.trim_end_matches('"');
    let is_expanded = expanded.ends_with([')', '}']) || expanded.trim_end_matches(in_name).ends_with('$');
    match (&lead[lead.trim_end_matches(in_name).len()..], &before[lead.len()..]) {
        ("", "") => Lead::None,
        ("", dots) if dots.ends_with("./") => Lead::Dots { climbs: dots.ends_with("../") },
        (word, "/") if is_expanded || matches!(word, "a" | "b" | "PWD") => Lead::Here,
        _ => Lead::Other,
    }
}

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

/// What stands just before and after each `name` in `text` that does not go on as a longer name.
fn mentions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    const LOOKED_BACK: usize = 64;
    text.match_indices(name)
        .map(|(at, _)| (memward_protocol::text::tail(&text[..at], LOOKED_BACK), &text[at + name.len()..]))
        .filter(|(_, after)| !after.strip_prefix('.').unwrap_or(after).starts_with(in_name))
}
