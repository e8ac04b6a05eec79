//! Folders in which nothing is recorded. The client decides, because only it can see through a symbolic link.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use memward_config::paths::{is_same_file, lies_in, resolve};
use memward_config::{Home, Layer, Policy};
use memward_protocol::{limits, text};

use super::Workspace;

const KEY: &str = "capture.exclude";
/// How a command may spell the user's home.
const HOME_SPELLINGS: [&str; 4] = ["~", "$HOME", "${HOME}", "$HOME\""];
/// How much of the text before a folder's name is looked at.
const LOOK_BACK_BYTES: usize = 64;
/// How many `cd`s of one command are followed.
const MOST_FOLDER_CHANGES: usize = 8;

pub struct Exclusion {
    folders: Vec<PathBuf>,
}

/// The kind of text in which a folder is looked for.
#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    /// A bare word may name a folder, as in `cd data`.
    Command,
    /// Output is full of words, so only a path counts.
    Output,
}

impl Exclusion {
    pub fn load(home: &Home) -> Result<Self> {
        let policy = Policy::load()?;
        let mut values = match Layer::read_unchecked(&home.config()) {
            Ok(values) => values,
            Err(error) if may_exclude_something(&home.config()) => return Err(error.into()),
            // Another mistake in the file is no error here, so that events can wait in the spool until it is mended.
            Err(_) => Default::default(),
        };
        values.retain(|key, _| key.contains("exclude"));
        let (from_variable, errors) = Layer::from_environment(|spec| spec.key == KEY);
        if let Some(error) = errors.into_iter().next() {
            return Err(error.into());
        }
        // The lists add up: a variable that a project's settings can set must not lift an exclusion.
        let layers = [Layer::new(values)?, from_variable];
        let configured = layers.iter().filter_map(|layer| layer.values().get(KEY)?.as_array()).flatten();
        let folders = configured.chain(policy.excluded_folders()).filter_map(|folder| folder.as_str());
        Ok(Self { folders: folders.map(|folder| resolve(&expand_home(folder))).collect() })
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    pub fn covers(&self, path: &Path) -> bool {
        if self.folders.is_empty() {
            return false;
        }
        let path = resolve(path);
        // A folder that is mounted in a second place has a path there that no link explains.
        let is_mounted_above = |folder: &Path| path.ancestors().any(|above| is_same_file(above, folder));
        self.folders.iter().any(|folder| lies_in(&path, folder) || is_mounted_above(folder))
    }

    /// A worktree is excluded with its repository, even if that was not accepted as its project.
    pub fn covers_workspace(&self, workspace: &Workspace) -> bool {
        let folders = [&*workspace.root, Path::new(&workspace.folder)];
        folders.into_iter().chain(workspace.claimed.as_deref()).any(|folder| self.covers(folder))
    }

    pub fn is_named_in_command(&self, command: &str, cwd: &Path) -> bool {
        self.is_named_in(command, cwd, TextKind::Command)
    }

    pub fn is_named_in_output(&self, output: &str, cwd: &Path) -> bool {
        self.is_named_in(output, cwd, TextKind::Output)
    }

    fn is_named_in(&self, text: &str, cwd: &Path, kind: TextKind) -> bool {
        self.folders.iter().any(|folder| names_in_full(text, folder) || names_relatively(text, folder, cwd, kind))
            || (!self.folders.is_empty() && self.is_reached_from(text, cwd, kind))
    }

    /// Whether a path in the text leads into an excluded folder under another name, which only the file system knows.
    fn is_reached_from(&self, text: &str, cwd: &Path, kind: TextKind) -> bool {
        // No more than this is recorded of any text.
        let text = text::both_ends(text, limits::LOOSE_TEXT_BYTES).replace("\\ ", "\0").replace("\"/", "/");
        let words = text.split(|c: char| c.is_whitespace() || "\"'`=<>|;&(),:".contains(c));
        let quoted = text.split(['"', '\'']).filter(|part| part.contains(' ') && part.len() <= limits::PATH_BYTES);
        let mut starts = vec![cwd.to_path_buf()];
        let mut seen = HashSet::new();
        let mut previous = "";
        for word in words.chain(quoted).filter(|word| !word.is_empty()) {
            let changes_folder = kind == TextKind::Command && matches!(previous, "cd" | "pushd" | "-C");
            previous = word;
            if (kind == TextKind::Output && !word.contains('/')) || !(seen.insert(word) || changes_folder) {
                continue;
            }
            let path = expand_home(&word.replace('\0', " "));
            // Most words are no path at all, which one look at their first part shows.
            let Some(first) = path.components().next() else { continue };
            let mut bases = starts.iter().filter(|start| start.join(first).exists());
            if bases.any(|start| self.covers(&start.join(&path))) {
                return true;
            }
            if changes_folder && starts.len() < MOST_FOLDER_CHANGES {
                starts.push(starts[starts.len() - 1].join(path));
            }
        }
        false
    }
}

/// Whether a settings file that cannot be parsed may hold an exclusion, even in UTF-16.
fn may_exclude_something(config: &Path) -> bool {
    let Ok(bytes) = fs::read(config) else { return true };
    String::from_utf8_lossy(&bytes).replace('\0', "").contains("exclude")
}

fn expand_home(folder: &str) -> PathBuf {
    match HOME_SPELLINGS.iter().find_map(|home| folder.strip_prefix(home)?.strip_prefix('/')) {
        Some(rest) => env::home_dir().unwrap_or_default().join(rest),
        None => folder.into(),
    }
}

fn names_in_full(text: &str, folder: &Path) -> bool {
    let mut spellings = vec![folder.display().to_string()];
    if let Some(name) = path_below(&env::home_dir().unwrap_or_default(), folder) {
        spellings.extend(HOME_SPELLINGS.map(|home| format!("{home}/{name}")));
    }
    spellings.iter().any(|name| mentions(text, name).next().is_some())
}

/// Whether `text` names the folder by a path that starts from `cwd`.
fn names_relatively(text: &str, folder: &Path, cwd: &Path, kind: TextKind) -> bool {
    cwd.ancestors().any(|start| {
        let Some(name) = path_below(start, folder) else { return false };
        mentions(text, name).any(|mention| match Prefix::of(mention.before) {
            Prefix::Parent => true,
            Prefix::Current => start == cwd,
            Prefix::None => start == cwd && (kind == TextKind::Command || mention.after.starts_with('/')),
            Prefix::Other => false,
        })
    })
}

fn path_below<'a>(start: &Path, folder: &'a Path) -> Option<&'a str> {
    folder.strip_prefix(start).ok()?.to_str().filter(|name| !name.is_empty())
}

/// What a path has before the name that was found in it.
enum Prefix {
    None,
    /// `../`.
    Parent,
    /// `./`, a diff's `a/` or `b/`, or something that the shell expands, which may well be the current folder.
    Current,
    Other,
}

impl Prefix {
    fn of(before: &str) -> Self {
        let stem = before.trim_end_matches(['.', '/']);
        let separator = &before[stem.len()..];
        let last_word = &stem[stem.trim_end_matches(is_name_character).len()..];
        let unquoted = stem.trim_end_matches('"');
        let is_expanded = unquoted.ends_with([')', '}']) || unquoted.trim_end_matches(is_name_character).ends_with('$');
        match (last_word, separator) {
            ("", "") => Self::None,
            ("", dots) if dots.ends_with("../") => Self::Parent,
            ("", dots) if dots.ends_with("./") => Self::Current,
            (word, "/") if is_expanded || matches!(word, "a" | "b" | "PWD") => Self::Current,
            _ => Self::Other,
        }
    }
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

/// The text around one occurrence of a name.
struct Mention<'a> {
    before: &'a str,
    after: &'a str,
}

/// Each occurrence of `name` that does not go on as a longer name.
fn mentions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Mention<'a>> {
    text.match_indices(name)
        .map(|(at, _)| Mention { before: text::tail(&text[..at], LOOK_BACK_BYTES), after: &text[at + name.len()..] })
        .filter(|Mention { after, .. }| !after.strip_prefix('.').unwrap_or(after).starts_with(is_name_character))
}
