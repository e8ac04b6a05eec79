//! Why a file is not loaded, and what would load it.

use std::path::{Path, PathBuf};

use super::disk::Unusable;
use super::names::Names;
use super::rules::{AGENTS_FILES, IMPORT_HOPS};
use super::settings::{Mode, Scope, Source};

#[derive(Clone, Debug)]
pub enum Cause {
    /// These CLAUDE.md files take its place, the nearest first. There is at least one.
    Shadowed(Vec<PathBuf>),
    Mode(Mode, Source),
    SwitchedOff(Source),
    Excluded(Source),
    TooOld,
    /// This file imports it, from outside the launch folder.
    Unapproved(PathBuf),
    TooDeep(PathBuf),
    /// This file imports it with punctuation stuck to the name.
    Punctuated(PathBuf),
    Missing(PathBuf),
    OtherKind(PathBuf),
    Blank,
    Unusable(Unusable),
    /// Claude Code reads this name instead.
    Misnamed(&'static str),
}

#[derive(PartialEq)]
pub struct Explanation {
    pub reason: String,
    pub fix: String,
}

impl Cause {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Shadowed(_) => "shadowed",
            Self::Mode(..) => "mode",
            Self::SwitchedOff(_) => "switched-off",
            Self::Excluded(_) => "excluded",
            Self::TooOld => "client-too-old",
            Self::Unapproved(_) => "import-not-approved",
            Self::TooDeep(_) => "import-too-deep",
            Self::Punctuated(_) | Self::Missing(_) | Self::OtherKind(_) => "import-broken",
            Self::Blank => "blank",
            Self::Unusable(_) => "unusable",
            Self::Misnamed(_) => "name",
        }
    }

    pub fn setting(&self) -> Option<&Source> {
        match self {
            Self::Mode(_, source) | Self::SwitchedOff(source) | Self::Excluded(source) => Some(source),
            _ => None,
        }
    }

    /// The files that bring it about.
    pub fn files(&self) -> &[PathBuf] {
        match self {
            Self::Shadowed(files) => files,
            Self::Unapproved(file)
            | Self::TooDeep(file)
            | Self::Punctuated(file)
            | Self::Missing(file)
            | Self::OtherKind(file) => std::slice::from_ref(file),
            _ => self.setting().map_or(&[], |source| source.file.as_slice()),
        }
    }

    /// Whether it can befall a user who never asked for it. A repository's shared settings are not their choice.
    pub fn is_unasked(&self) -> bool {
        match self {
            Self::Shadowed(_) | Self::TooOld | Self::Unapproved(_) | Self::TooDeep(_) | Self::Punctuated(_) => true,
            Self::SwitchedOff(source) => source.scope == Scope::Project,
            _ => false,
        }
    }

    /// Says why the file at `path` is not loaded, and what would load it.
    pub fn explain(&self, path: &Path, names: &Names) -> Explanation {
        Explanation { reason: self.reason(names), fix: self.fix(path, names) }
    }

    fn reason(&self, names: &Names) -> String {
        let by = Vec::from_iter(self.files().iter().map(|file| names.of(file))).join(" and ");
        match self {
            Self::Shadowed(files) if files.len() == 1 => format!("{by} takes its place"),
            Self::Shadowed(_) => format!("{by} take its place"),
            Self::Mode(mode, source) => format!("the mode is {mode}, set in {}", names.place(source)),
            Self::SwitchedOff(source) => format!("{} is false in {}", source.key, names.place(source)),
            Self::Excluded(source) => format!("it matches {} in {}", source.key, names.place(source)),
            Self::TooOld => "this Claude Code is too old to read AGENTS.md".into(),
            Self::Unapproved(_) => format!("{by} imports it from outside the launch folder, which needs approval"),
            Self::TooDeep(_) => format!("{by} imports it, but imports go only {IMPORT_HOPS} hops"),
            Self::Punctuated(_) => format!("punctuation follows its import in {by}"),
            Self::Missing(_) => format!("{by} imports it, but it does not exist"),
            Self::OtherKind(_) => format!("{by} imports it, but Claude Code imports no file with that extension"),
            Self::Blank => "it is empty, or holds only comments".into(),
            Self::Unusable(fault) => fault.to_string(),
            Self::Misnamed(_) => "Claude Code does not look for this name".into(),
        }
    }

    fn fix(&self, path: &Path, names: &Names) -> String {
        match self {
            Self::Shadowed(files) => unshadow(path, &files[0], names),
            Self::Mode(_, source) => change_setting(source, &format!("remove {} there", source.key)),
            Self::SwitchedOff(source) => change_setting(source, "remove that setting"),
            Self::Excluded(source) => change_setting(source, "remove that pattern"),
            Self::TooOld => "run `claude update`".into(),
            Self::Unapproved(_) => "start `claude` here in a terminal and allow external imports, \
                                    or start it in a folder that holds the file"
                .into(),
            Self::TooDeep(_) => "import it from a file nearer the top".into(),
            Self::Punctuated(_) => "put a space after the file's name".into(),
            Self::Missing(_) => "correct that import".into(),
            Self::OtherKind(_) => "if it is text, import a copy that ends in .md or .txt".into(),
            Self::Blank => "write in it, or delete it".into(),
            Self::Unusable(Unusable::Large(_)) => "shorten it".into(),
            Self::Unusable(_) => "put a readable file in its place".into(),
            Self::Misnamed(right) => format!("move its text to {right}, or import it there"),
        }
    }
}

fn change_setting(source: &Source, how: &str) -> String {
    match source.scope {
        Scope::Managed => format!("ask your administrator to {how}"),
        _ => how.into(),
    }
}

/// How to have the AGENTS.md at `agents` loaded beside the CLAUDE.md at `claude`.
fn unshadow(agents: &Path, claude: &Path, names: &Names) -> String {
    let settings = names.settings();
    let both = Mode::Both;
    let set_mode = match &settings.mode_source {
        Some(source) => format!("set {} to \"{both}\" in {}", source.key, names.place(source)),
        None => format!(
            "set pluginConfigs[\"agents-md@builtin\"].options.instructionFiles to \"{both}\" in {}",
            names.of(&settings.files.settings)
        ),
    };
    // An import is offered only where it works: near the file, and without needing approval.
    match nearby_import(agents, claude) {
        Some(import) if agents.starts_with(&settings.launch) => {
            format!("add the line `@{import}` to {}, or {set_mode}", names.of(claude))
        }
        _ => set_mode,
    }
}

/// The path by which `claude` can import `agents`, if the two belong to one folder.
fn nearby_import(agents: &Path, claude: &Path) -> Option<String> {
    let mut folder = claude.parent()?;
    let mut up = "";
    if folder.ends_with(".claude") {
        folder = folder.parent()?;
        up = "../";
    }
    let name = agents.strip_prefix(folder).ok()?.to_str()?;
    AGENTS_FILES.contains(&name).then(|| format!("{up}{name}"))
}
