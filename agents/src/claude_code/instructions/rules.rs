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
const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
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
/// These two keep a tree that is built to be slow from holding up a session's start.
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
    /// Without links, so that a CLAUDE.md that points at AGENTS.md shows as what it is.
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
    let mut loader = Loader { settings, found: Prediction::default(), taken: HashSet::new(), imports: 0, bytes: 0 };
    let (managed, own) = (managed_folder(), resolve(&settings.files.folder));
    let start = Pass { kind: Kind::Managed, trigger: None, barred: None };
    loader.load(&managed.join("CLAUDE.md"), &start);
    loader.load_rules(&managed.join(".claude/rules"), &start);

    let start = Pass { kind: Kind::User, barred: bar(settings, &[Mode::ManagedOnly]), ..start };
    loader.load(&own.join("CLAUDE.md"), &start);
    loader.load_rules(&own.join("rules"), &start);

    // One CLAUDE.md at any height shadows every AGENTS.md, even those above it, so all are looked at first.
    let ancestors = Vec::from_iter(settings.launch.ancestors());
    let mut shadows = Vec::from_iter(ancestors.iter().flat_map(|folder| loader.shadows_in(folder)));
    shadows.retain(|file| resolve(file) != resolve(&own.join("CLAUDE.md")));
    for folder in ancestors.iter().rev() {
        loader.load_folder(folder, &start, &shadows);
    }
    let barred = settings.auto_memory_off.clone().map(Cause::SwitchedOff);
    loader.load(
        &settings.files.auto_memory(&settings.repository),
        &Pass { kind: Kind::AutoMemory, barred, trigger: None },
    );

    if depth == Depth::Subfolders {
        let (subfolders, whole) = disk::subfolders(&settings.launch, &settings.worktree);
        loader.found.partial |= !whole;
        for folder in &subfolders {
            // A subfolder's CLAUDE.md shadows that folder alone.
            let shadows = [loader.shadows_in(folder), shadows.clone()].concat();
            let pass = Pass { kind: Kind::Project, trigger: Some(Trigger::Folder(folder.clone())), barred: None };
            loader.load_folder(folder, &pass, &shadows);
        }
        for (folder, (name, right)) in ancestors.iter().flat_map(|folder| NEAR_MISSES.map(|miss| (folder, miss))) {
            if folder.join(name).is_file() {
                loader.ignore(&folder.join(name), Cause::Misnamed(right));
            }
        }
    }
    loader.finish()
}

/// The mode as a cause, if it is one of `modes`.
fn bar(settings: &Settings, modes: &[Mode]) -> Option<Cause> {
    let applies = modes.contains(&settings.mode) && !settings.too_old && settings.plugin_off.is_none();
    settings.mode_source.clone().filter(|_| applies).map(|source| Cause::Mode(settings.mode, source))
}

fn bar_on_agents_md(settings: &Settings, shadows: &[PathBuf]) -> Option<Cause> {
    let shadowed = settings.mode == Mode::Either && !shadows.is_empty();
    (settings.plugin_off.clone().map(Cause::SwitchedOff))
        .or_else(|| settings.too_old.then_some(Cause::TooOld))
        .or_else(|| bar(settings, &[Mode::ClaudeMd, Mode::ManagedOnly]))
        .or_else(|| shadowed.then(|| Cause::Shadowed(shadows.into())))
}

/// How the files of one place are taken.
#[derive(Clone)]
struct Pass {
    kind: Kind,
    /// `None` at a session's start.
    trigger: Option<Trigger>,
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

impl Loader<'_> {
    fn load_folder(&mut self, folder: &Path, pass: &Pass, shadows: &[PathBuf]) {
        let [plain, tucked, local] = CLAUDE_FILES.map(|name| folder.join(name));
        let project = Pass { kind: Kind::Project, ..pass.clone() };
        self.load(&plain, &project);
        self.load(&tucked, &project);
        self.load_rules(&folder.join(".claude/rules"), &project);
        self.load(&local, &Pass { kind: Kind::Local, ..pass.clone() });
        let agents = Pass { kind: Kind::Agents, barred: bar_on_agents_md(self.settings, shadows), ..project };
        for name in AGENTS_FILES {
            self.load(&folder.join(name), &agents);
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
        let document = match (self.open(path, pass.kind), &pass.barred) {
            (Err(None), _) => return,
            (Err(Some(cause)), _) => return self.ignore(path, cause),
            (Ok(_), Some(cause)) => return self.ignore(path, cause.clone()),
            (Ok(document), None) => document,
        };
        self.taken.insert(real.clone());
        let (link, imported_by) = ((real != path).then(|| path.into()), importer.map(PathBuf::from));
        let file = Loaded { path: real.clone(), link, kind: pass.kind, imported_by };
        match &pass.trigger {
            None => self.found.loaded.push(file),
            Some(trigger) => self.found.later.push((file, trigger.clone())),
        }
        for target in document.imports.iter().filter(|_| pass.kind != Kind::AutoMemory) {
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
        let (path, by) = (locate(target), importer.to_path_buf());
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
        let text = disk::text(path, disk::DOCUMENT_BYTES)
            .map_err(|fault| (fault != Unusable::Absent).then_some(Cause::Unusable(fault)))?;
        self.bytes += text.len();
        let exclusion = self.settings.exclusion_of(path);
        if let Some(source) = exclusion.filter(|_| !matches!(kind, Kind::Managed | Kind::AutoMemory)) {
            return Err(Some(Cause::Excluded(source.clone())));
        }
        Some(imports::parse(&text)).filter(|document| !document.blank).ok_or(Some(Cause::Blank))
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
