//! Which files Claude Code loads, and in which order. `tests/fixtures/agents-md-cases.json` holds the observations.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use memward_protocol::named_enum;

use super::cause::Cause;
use super::disk::{self, Unusable};
use super::imports::{self, Document};
use super::settings::{Mode, Settings};
use crate::claude_code::files::managed_folder;
use memward_config::paths::resolve;

pub const AGENTS_FILES: [&str; 2] = ["AGENTS.md", ".claude/AGENTS.md"];
pub const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
/// Names that people expect to load, each with the one that does.
const NEAR_MISSES: [(&str, &str); 6] = [
    ("AGENTS.local.md", "AGENTS.md"),
    ("AGENTS.override.md", "AGENTS.md"),
    ("AGENT.md", "AGENTS.md"),
    ("agents.md", "AGENTS.md"),
    (".agents/AGENTS.md", "AGENTS.md"),
    ("claude.md", "CLAUDE.md"),
];
pub const IMPORT_HOPS: usize = 4;
/// These two limits keep a tree that is built to be slow from holding up a session's start.
const IMPORTS: usize = 5_000;
const TOTAL_BYTES: usize = 16 << 20;

named_enum! {
    /// An import has the kind of the file that it was reached from.
    Kind, "kind" {
        Managed = "managed",
        User = "user",
        Project = "project",
        Local = "local",
        Agents = "agents-md",
        AutoMemory = "auto-memory",
    }
}

/// Whether only the files that load at the start are wanted, or those of the subfolders too.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Start,
    Subfolders,
}

#[derive(Clone)]
pub enum Trigger {
    /// A file below this folder is read; or written, unless the kind is `Agents`.
    Folder(PathBuf),
    /// A file that matches one of these patterns is read.
    Paths(Vec<String>),
}

impl Trigger {
    /// Whether writing a file loads `file` too, as reading one does.
    pub fn fires_on_write(&self, file: &Loaded) -> bool {
        matches!(self, Self::Folder(_)) && file.kind != Kind::Agents
    }
}

pub struct Loaded {
    /// The path is resolved, so that a CLAUDE.md that points at AGENTS.md shows as what it is.
    pub path: PathBuf,
    /// The name by which it was found, if that is another.
    pub link: Option<PathBuf>,
    pub kind: Kind,
    pub imported_by: Option<PathBuf>,
}

pub struct Ignored {
    pub path: PathBuf,
    pub cause: Cause,
}

#[derive(Default)]
pub struct Prediction {
    pub loaded: Vec<Loaded>,
    pub later: Vec<(Loaded, Trigger)>,
    pub ignored: Vec<Ignored>,
    /// A limit was met, so files may be missing from the lists.
    pub partial: bool,
}

impl Prediction {
    /// The AGENTS.md files that are ignored without the user having asked for that.
    pub fn lost(&self, settings: &Settings) -> impl Iterator<Item = &Ignored> {
        let wanted = matches!(settings.mode, Mode::Either | Mode::Both);
        self.ignored.iter().filter(move |file| wanted && file.path.ends_with("AGENTS.md") && file.cause.is_unasked())
    }

    pub fn relies_on_agents_md(&self) -> bool {
        self.loaded.iter().chain(self.later.iter().map(|(file, _)| file)).any(|file| file.kind == Kind::Agents)
    }
}

pub fn predict(settings: &Settings, depth: Depth) -> Prediction {
    let mut loader = Loader::new(settings);
    let managed = managed_folder();
    let start = Pass { kind: Kind::Managed, trigger: None, barred: None };
    loader.load(&managed.join("CLAUDE.md"), &start);
    loader.load_rules(&managed.join(".claude/rules"), &start);

    let own = resolve(&settings.files.folder);
    let start = Pass { kind: Kind::User, barred: barring_mode(settings, &[Mode::ManagedOnly]), ..start };
    loader.load(&own.join("CLAUDE.md"), &start);
    loader.load_rules(&own.join("rules"), &start);

    // One CLAUDE.md at any height shadows every AGENTS.md, even those above it, so all are looked at first.
    let ancestors = Vec::from_iter(settings.launch.ancestors());
    let shadows = loader.shadows_at_start();
    for folder in ancestors.iter().rev() {
        loader.load_folder(folder, &start, &shadows);
    }
    let barred = settings.auto_memory_off.clone().map(Cause::SwitchedOff);
    loader.load(
        &settings.files.auto_memory(&settings.repository),
        &Pass { kind: Kind::AutoMemory, barred, trigger: None },
    );

    if depth == Depth::Subfolders {
        loader.load_subfolders(&shadows);
        for folder in ancestors {
            loader.note_near_misses(folder);
        }
    }
    loader.finish()
}

/// Whether an AGENTS.md in the launch folder or above it would load, if there were one.
pub fn would_load_agents_md(settings: &Settings) -> bool {
    bar_on_agents_md(settings, &Loader::new(settings).shadows_at_start()).is_none()
}

/// The mode as a cause, if it is one of `modes`.
fn barring_mode(settings: &Settings, modes: &[Mode]) -> Option<Cause> {
    let modes_exist = !settings.too_old && settings.plugin_off.is_none();
    if !modes_exist || !modes.contains(&settings.mode) {
        return None;
    }
    Some(Cause::Mode(settings.mode, settings.mode_source.clone()?))
}

/// What keeps an AGENTS.md from loading, in a folder where these CLAUDE.md files apply.
fn bar_on_agents_md(settings: &Settings, shadows: &[PathBuf]) -> Option<Cause> {
    if let Some(source) = &settings.plugin_off {
        return Some(Cause::SwitchedOff(source.clone()));
    }
    if settings.too_old {
        return Some(Cause::TooOld);
    }
    if settings.mode == Mode::Either && !shadows.is_empty() {
        return Some(Cause::Shadowed(shadows.into()));
    }
    barring_mode(settings, &[Mode::ClaudeMd, Mode::ManagedOnly])
}

/// How the files of one place are taken.
#[derive(Clone)]
struct Pass {
    kind: Kind,
    /// There is no trigger for the files that load at a session's start.
    trigger: Option<Trigger>,
    /// What keeps all of these files from loading, if anything does.
    barred: Option<Cause>,
}

struct Loader<'a> {
    settings: &'a Settings,
    found: Prediction,
    /// No file loads twice, which also ends a cycle of imports.
    taken: HashSet<PathBuf>,
    imports: usize,
    bytes: usize,
}

impl<'a> Loader<'a> {
    fn new(settings: &'a Settings) -> Self {
        Self { settings, found: Prediction::default(), taken: HashSet::new(), imports: 0, bytes: 0 }
    }

    fn shadows_at_start(&mut self) -> Vec<PathBuf> {
        let settings = self.settings;
        let users_own = resolve(&settings.files.folder.join("CLAUDE.md"));
        let shadows = settings.launch.ancestors().flat_map(|folder| self.shadows_in(folder));
        shadows.filter(|file| resolve(file) != users_own).collect()
    }

    fn load_folder(&mut self, folder: &Path, pass: &Pass, shadows: &[PathBuf]) {
        let [plain, in_dot_claude, local] = CLAUDE_FILES.map(|name| folder.join(name));
        let project = Pass { kind: Kind::Project, ..pass.clone() };
        self.load(&plain, &project);
        self.load(&in_dot_claude, &project);
        self.load_rules(&folder.join(".claude/rules"), &project);
        self.load(&local, &Pass { kind: Kind::Local, ..pass.clone() });
        let agents = Pass { kind: Kind::Agents, barred: bar_on_agents_md(self.settings, shadows), ..project };
        for name in AGENTS_FILES {
            self.load(&folder.join(name), &agents);
        }
    }

    fn load_subfolders(&mut self, shadows_above: &[PathBuf]) {
        let subfolders = disk::subfolders(&self.settings.launch, &self.settings.worktree);
        self.found.partial |= subfolders.partial;
        for folder in &subfolders.paths {
            // A subfolder's CLAUDE.md shadows that folder alone.
            let mut shadows = self.shadows_in(folder);
            shadows.extend_from_slice(shadows_above);
            let pass = Pass { kind: Kind::Project, trigger: Some(Trigger::Folder(folder.clone())), barred: None };
            self.load_folder(folder, &pass, &shadows);
        }
    }

    fn note_near_misses(&mut self, folder: &Path) {
        for (name, right) in NEAR_MISSES {
            if folder.join(name).is_file() {
                self.ignore(&folder.join(name), Cause::Misnamed(right));
            }
        }
    }

    fn shadows_in(&mut self, folder: &Path) -> Vec<PathBuf> {
        let files = CLAUDE_FILES.iter().map(|name| folder.join(name));
        files.filter(|file| self.open(file, Kind::Project).is_ok()).collect()
    }

    fn load_rules(&mut self, folder: &Path, pass: &Pass) {
        for file in disk::rule_files(folder) {
            match self.open(&file, pass.kind) {
                Ok(Document { paths, .. }) if !paths.is_empty() => {
                    self.load(&file, &Pass { kind: pass.kind, trigger: Some(Trigger::Paths(paths)), barred: None });
                }
                _ => self.load(&file, pass),
            }
        }
    }

    fn load(&mut self, path: &Path, pass: &Pass) {
        self.follow(path, pass, None, 0);
    }

    fn follow(&mut self, path: &Path, pass: &Pass, importer: Option<&Path>, hops: usize) {
        if path.symlink_metadata().is_err() {
            return;
        }
        let real = resolve(path);
        if self.taken.contains(&real) {
            return;
        }
        let document = match self.open(path, pass.kind) {
            Ok(document) => document,
            Err(None) => return,
            Err(Some(cause)) => return self.ignore(path, cause),
        };
        if let Some(cause) = &pass.barred {
            return self.ignore(path, cause.clone());
        }
        self.taken.insert(real.clone());
        let link = (real != path).then(|| path.into());
        let imported_by = importer.map(PathBuf::from);
        let file = Loaded { path: real.clone(), link, kind: pass.kind, imported_by };
        match &pass.trigger {
            None => self.found.loaded.push(file),
            Some(trigger) => self.found.later.push((file, trigger.clone())),
        }
        if pass.kind == Kind::AutoMemory {
            return;
        }
        for target in &document.imports {
            self.imports += 1;
            if self.imports > IMPORTS {
                self.found.partial = true;
                return;
            }
            self.import(target, &real, pass, hops + 1);
        }
    }

    fn import(&mut self, target: &str, importer: &Path, pass: &Pass, hops: usize) {
        let settings = self.settings;
        let locate = |target| imports::locate(target, importer.parent().unwrap_or(importer), settings.home.as_deref());
        let path = locate(target);
        let by = importer.to_path_buf();
        if !path.exists() {
            // Most such words are a person's handle or a package's scope, and were never meant as imports.
            let meant = locate(target.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']));
            if meant.is_file() {
                self.ignore(&meant, Cause::Punctuated(by));
            } else if target.ends_with(".md") {
                self.ignore(&path, Cause::Missing(by));
            }
        } else if path.is_dir() {
            // `@src/` points the reader at a folder, and loses nothing.
        } else if hops > IMPORT_HOPS {
            self.ignore(&path, Cause::TooDeep(by));
        } else if !imports::is_importable(&path) {
            self.ignore(&path, Cause::OtherKind(by));
        } else if pass.kind != Kind::User && !path.starts_with(&settings.launch) && !settings.outside_imports_approved()
        {
            self.ignore(&path, Cause::Unapproved(by));
        } else {
            self.follow(&path, pass, Some(importer), hops);
        }
    }

    /// The file, if it has anything to load. The error is `None` where there is nothing to report either.
    fn open(&mut self, path: &Path, kind: Kind) -> Result<Document, Option<Cause>> {
        if self.bytes > TOTAL_BYTES {
            self.found.partial = true;
            return Err(None);
        }
        let text = match disk::text(path, disk::DOCUMENT_BYTES) {
            Ok(text) => text,
            Err(Unusable::Absent) => return Err(None),
            Err(fault) => return Err(Some(Cause::Unusable(fault))),
        };
        self.bytes += text.len();
        let can_be_excluded = !matches!(kind, Kind::Managed | Kind::AutoMemory);
        if can_be_excluded && let Some(source) = self.settings.exclusion_of(path) {
            return Err(Some(Cause::Excluded(source.clone())));
        }
        let document = imports::parse(&text);
        if document.blank { Err(Some(Cause::Blank)) } else { Ok(document) }
    }

    fn ignore(&mut self, path: &Path, cause: Cause) {
        self.found.ignored.push(Ignored { path: path.into(), cause });
    }

    /// A file that was refused on one way may have come in by another. Of several refusals the first is kept.
    fn finish(mut self) -> Prediction {
        self.found.ignored.retain(|file| self.taken.insert(resolve(&file.path)));
        self.found
    }
}
