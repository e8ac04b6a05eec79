//! The settings of Claude Code that decide which instructions load.

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use memward_protocol::{limits, named_enum};
use serde_json::Value;

use super::disk::{self, Unusable};
use crate::agent::Folders;
use crate::claude_code::files::{ClaudeFiles, managed_settings};
use memward_config::paths::resolve;

/// The built-in plugin that loads AGENTS.md has two names. The first wins where both are set.
const PLUGIN_NAMES: [&str; 2] = ["cc-plugin-agents-md@builtin", "agents-md@builtin"];
const SETTINGS_BYTES: u64 = 2 << 20;
/// The state file grows with every project that was ever opened.
const STATE_BYTES: u64 = 64 << 20;
const EXCLUSIONS: usize = 200;

named_enum! {
    Mode, "mode" {
        Either = "claude-md-or-agents-md",
        Both = "claude-md-and-agents-md",
        ClaudeMd = "claude-md",
        ManagedOnly = "managed-only",
    }
}

named_enum! {
    Scope, "scope" { Managed = "managed", Flag = "flag", Local = "local", Project = "project", User = "user" }
}

/// Where a value was set.
#[derive(Clone, Debug)]
pub struct Source {
    pub scope: Scope,
    /// There is no file for JSON on the command line.
    pub file: Option<PathBuf>,
    pub key: String,
}

pub struct Settings {
    pub launch: PathBuf,
    /// The top of the working tree that holds the launch folder.
    pub worktree: PathBuf,
    /// The main working tree, or the launch folder outside git.
    pub repository: PathBuf,
    pub home: Option<PathBuf>,
    pub files: ClaudeFiles,
    pub mode: Mode,
    pub mode_source: Option<Source>,
    pub plugin_off: Option<Source>,
    pub auto_memory_off: Option<Source>,
    /// The installed client is from before AGENTS.md, and so from before the modes too.
    pub too_old: bool,
    /// Settings that do not do what their author meant, each with its remedy.
    pub warnings: Vec<String>,
    exclusions: Vec<(GlobSet, Source)>,
    outside_imports_approved: OnceCell<bool>,
}

struct Layer {
    scope: Scope,
    file: Option<PathBuf>,
    values: Value,
}

struct Switch {
    is_on: bool,
    source: Source,
}

impl Layer {
    fn source(&self, key: impl Into<String>) -> Source {
        Source { scope: self.scope, file: self.file.clone(), key: key.into() }
    }

    fn place(&self) -> String {
        self.file.as_ref().map_or("--settings".into(), |file| file.display().to_string())
    }

    /// The mode that this layer asks for, if it asks for any. The mode is `None` if Claude Code does not know the value.
    fn mode(&self) -> Option<(Option<Mode>, Source)> {
        let options = PLUGIN_NAMES.iter().flat_map(|name| [(name, "instructionFiles"), (name, "projectInstructions")]);
        options.into_iter().find_map(|(name, option)| {
            let value = self.values["pluginConfigs"][name]["options"].get(option)?.as_str().unwrap_or_default();
            let mode = match (option, value) {
                ("instructionFiles", _) => Mode::ALL.iter().copied().find(|mode| mode.as_str() == value),
                (_, "both") => Some(Mode::Both),
                (_, "claude") => Some(Mode::ClaudeMd),
                (_, "none") => Some(Mode::ManagedOnly),
                _ => None,
            };
            Some((mode, self.source(format!("pluginConfigs[\"{name}\"].options.{option}"))))
        })
    }

    fn plugin_switch(&self) -> Option<Switch> {
        PLUGIN_NAMES.iter().find_map(|name| {
            let is_on = self.values["enabledPlugins"][name].as_bool()?;
            Some(Switch { is_on, source: self.source(format!("enabledPlugins[\"{name}\"]")) })
        })
    }

    fn auto_memory_switch(&self) -> Option<Switch> {
        let is_on = self.values["autoMemoryEnabled"].as_bool()?;
        Some(Switch { is_on, source: self.source("autoMemoryEnabled") })
    }
}

impl Settings {
    /// `flag` is the argument of `claude --settings`.
    pub(super) fn read(folders: &Folders, flag: Option<&str>) -> Result<Self> {
        let files = ClaudeFiles::locate()?;
        let mut warnings = Vec::new();
        let mut layers = Vec::from_iter(flag.map(flag_layer).transpose()?);
        for (scope, file) in settings_files(&files, &folders.launch, &folders.repository) {
            match read_object(&file, SETTINGS_BYTES) {
                Ok(Some(values)) => layers.push(Layer { scope, file: Some(file), values }),
                Ok(None) => {}
                Err(fault) => warnings.push(format!("{} is left out, because {fault}: correct it", file.display())),
            }
        }
        layers.sort_by_key(|layer| layer.scope);
        let (mode, mode_source) = chosen_mode(&layers, &mut warnings);
        Ok(Self {
            launch: folders.launch.clone(),
            worktree: folders.worktree.clone(),
            home: env::home_dir().map(|home| resolve(&home)),
            plugin_off: switched_off(&layers, Layer::plugin_switch),
            auto_memory_off: switched_off(&layers, Layer::auto_memory_switch),
            exclusions: exclusions(&layers, &mut warnings),
            outside_imports_approved: OnceCell::new(),
            too_old: false,
            repository: folders.repository.clone(),
            files,
            mode,
            mode_source,
            warnings,
        })
    }

    pub fn exclusion_of(&self, path: &Path) -> Option<&Source> {
        self.exclusions.iter().find(|(pattern, _)| pattern.is_match(path)).map(|(_, source)| source)
    }

    /// This is read on demand, because the state file can be large and few projects import from outside.
    pub fn outside_imports_approved(&self) -> bool {
        *self.outside_imports_approved.get_or_init(|| {
            let state = read_object(&self.files.state, STATE_BYTES).ok().flatten().unwrap_or_default();
            state["projects"][&*self.repository.to_string_lossy()]["hasClaudeMdExternalIncludesApproved"] == true
        })
    }
}

/// The settings files, strongest first. The shared file counts only in the launch folder, and the local one at the
/// repository's top too.
fn settings_files(files: &ClaudeFiles, launch: &Path, repository: &Path) -> Vec<(Scope, PathBuf)> {
    let mut found = Vec::from_iter(managed_settings().into_iter().rev().map(|file| (Scope::Managed, file)));
    found.extend([
        (Scope::Local, repository.join(".claude/settings.local.json")),
        (Scope::Local, launch.join(".claude/settings.local.json")),
        (Scope::Project, launch.join(".claude/settings.json")),
    ]);
    found.dedup();
    // In the home folder the project's file is the user's own.
    let own = resolve(&files.folder).join("settings.json");
    found.retain(|(_, file)| *file != own);
    found.push((Scope::User, files.settings.clone()));
    found
}

fn flag_layer(argument: &str) -> Result<Layer> {
    let file = (!argument.trim_start().starts_with('{')).then(|| std::path::absolute(argument)).transpose()?;
    let values = match &file {
        Some(file) => read_object(file, SETTINGS_BYTES).and_then(|values| values.ok_or("there is no such file".into())),
        None => parse_object(argument),
    };
    let values =
        values.map_err(|fault| anyhow!("cannot use --settings, because {fault}: give a JSON file or object"))?;
    Ok(Layer { scope: Scope::Flag, file, values })
}

fn read_object(path: &Path, limit: u64) -> Result<Option<Value>, String> {
    match disk::text(path, limit) {
        Ok(text) if text.trim().is_empty() => Ok(None),
        Ok(text) => parse_object(&text).map(Some),
        Err(Unusable::Absent) => Ok(None),
        Err(fault) => Err(fault.to_string()),
    }
}

fn parse_object(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(values @ Value::Object(_)) => Ok(values),
        Ok(_) => Err("it is not a JSON object".into()),
        Err(fault) => Err(format!("it is not valid JSON ({fault})")),
    }
}

/// Where a switch is turned off, if the strongest layer that sets it turns it off.
fn switched_off(layers: &[Layer], switch_in: fn(&Layer) -> Option<Switch>) -> Option<Source> {
    let switch = layers.iter().find_map(switch_in)?;
    (!switch.is_on).then_some(switch.source)
}

fn chosen_mode(layers: &[Layer], warnings: &mut Vec<String>) -> (Mode, Option<Source>) {
    let mut chosen = None;
    for layer in layers {
        let Some((mode, source)) = layer.mode() else { continue };
        let setting = format!("{} in {}", source.key, layer.place());
        if matches!(layer.scope, Scope::Project | Scope::Local) {
            warnings.push(format!("{setting} has no effect in a project's settings: move it to your user settings"));
        } else if chosen.is_none() {
            if mode.is_none() {
                let allowed = Mode::NAMES.join(", ");
                warnings.push(format!(
                    "{setting} is not a mode, so the default holds: set instructionFiles to one of {allowed}"
                ));
            }
            chosen = Some(mode.map(|mode| (mode, Some(source))));
        }
    }
    chosen.flatten().unwrap_or((Mode::Either, None))
}

/// The lists of all scopes add up.
fn exclusions(layers: &[Layer], warnings: &mut Vec<String>) -> Vec<(GlobSet, Source)> {
    let mut found = Vec::new();
    for layer in layers {
        let patterns = layer.values["claudeMdExcludes"].as_array().map_or(&[][..], Vec::as_slice);
        if patterns.len() > EXCLUSIONS {
            warnings.push(format!("only the first {EXCLUSIONS} of claudeMdExcludes in {} were applied", layer.place()));
        }
        for (index, pattern) in patterns.iter().take(EXCLUSIONS).enumerate() {
            let key = format!("claudeMdExcludes[{index}]");
            match pattern.as_str().and_then(compile) {
                Some(glob) => found.push((glob, layer.source(key))),
                None => warnings.push(format!("{key} in {} is not a valid pattern: correct it", layer.place())),
            }
        }
    }
    found
}

/// The pattern becomes a set of one, because a lone glob's matcher panics where a set reports that a pattern is too complex.
fn compile(pattern: &str) -> Option<GlobSet> {
    if pattern.len() > limits::PATH_BYTES {
        return None;
    }
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().ok()?;
    GlobSetBuilder::new().add(glob).build().ok()
}
