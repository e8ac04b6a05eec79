//! Why a file is not loaded, and what would load it.

use std::path::{Path, PathBuf};

use super::disk::Unusable;
use super::report::Names;
use super::rules::IMPORT_HOPS;
use super::settings::{Mode, Scope, Source};

#[derive(Clone, Debug)]
pub enum Cause {
    /// By these CLAUDE.md files, the nearest first. There is at least one.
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

    /// The reason and the fix.
    pub fn explain(&self, path: &Path, names: &Names) -> (String, String) {
        let by = Vec::from_iter(self.files().iter().map(|file| names.of(file))).join(" and ");
        let change = |source: &Source, how: &str| match source.scope {
            Scope::Managed => format!("ask your administrator to {how}"),
            _ => how.into(),
        };
        match self {
            Self::Shadowed(files) => {
                let verb = if files.len() == 1 { "takes" } else { "take" };
                (format!("{by} {verb} its place"), unshadow(path, &files[0], names))
            }
            Self::Mode(mode, source) => (
                format!("the mode is {mode}, set in {}", names.place(source)),
                change(source, &format!("remove {} there", source.key)),
            ),
            Self::SwitchedOff(source) => {
                (format!("{} is false in {}", source.key, names.place(source)), change(source, "remove that setting"))
            }
            Self::Excluded(source) => {
                (format!("it matches {} in {}", source.key, names.place(source)), change(source, "remove that pattern"))
            }
            Self::TooOld => ("this Claude Code is too old to read AGENTS.md".into(), "run `claude update`".into()),
            Self::Unapproved(_) => (
                format!("{by} imports it from outside the launch folder, which needs approval"),
                "start `claude` here in a terminal and allow external imports, or start it in a folder that holds the file"
                    .into(),
            ),
            Self::TooDeep(_) => (
                format!("{by} imports it, but imports go only {IMPORT_HOPS} hops"),
                "import it from a file nearer the top".into(),
            ),
            Self::Punctuated(_) => {
                (format!("punctuation follows its import in {by}"), "put a space after the file's name".into())
            }
            Self::Missing(_) => (format!("{by} imports it, but it does not exist"), "correct that import".into()),
            Self::OtherKind(_) => (format!("{by} imports it, but Claude Code imports no file with that extension"), "if it is text, import a copy that ends in .md or .txt".into()),
            Self::Blank => ("it is empty, or holds only comments".into(), "write in it, or delete it".into()),
            Self::Unusable(fault @ Unusable::Large(_)) => (fault.to_string(), "shorten it".into()),
            Self::Unusable(fault) => (fault.to_string(), "put a readable file in its place".into()),
            Self::Misnamed(right) => {
                ("Claude Code does not look for this name".into(), format!("move its text to {right}, or import it there"))
            }
        }
    }
}

/// An import is offered only where it works: near the file, and without needing approval.
fn unshadow(agents: &Path, claude: &Path, names: &Names) -> String {
    let settings = names.settings();
    let (user_settings, both) = (names.of(&settings.files.settings), Mode::Both);
    let mode =
        format!("set pluginConfigs[\"agents-md@builtin\"].options.instructionFiles to \"{both}\" in {user_settings}");
    let mode = match &settings.mode_source {
        Some(source) => format!("set {} to \"{both}\" in {}", source.key, names.place(source)),
        None => mode,
    };
    let folder = claude.parent().unwrap_or(claude);
    let (up, folder) =
        if folder.ends_with(".claude") { ("../", folder.parent().unwrap_or(folder)) } else { ("", folder) };
    let import = agents.strip_prefix(folder).ok().and_then(Path::to_str);
    match import.filter(|import| super::rules::AGENTS_FILES.contains(import) && agents.starts_with(&settings.launch)) {
        Some(import) => format!("add the line `@{up}{import}` to {}, or {mode}", names.of(claude)),
        None => mode,
    }
}
