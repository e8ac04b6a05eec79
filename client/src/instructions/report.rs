//! The findings as JSON, and as a person wants them.

use crate::clock;
use std::path::Path;

use memward_protocol::text;
use serde_json::{Value, json};

use super::client::{Client, Evidence};
use super::rules::{Ignored, Kind, Loaded, Prediction, Trigger};
use super::settings::{Settings, Source};
use super::witness::{Difference, Session};

/// How paths are spelt.
pub enum Names<'a> {
    Absolute(&'a Settings),
    /// From the launch folder or the home, with whatever could pose as another line or name escaped.
    Short(&'a Settings),
}

impl Names<'_> {
    pub fn settings(&self) -> &Settings {
        let (Self::Absolute(settings) | Self::Short(settings)) = self;
        settings
    }

    pub fn of(&self, path: &Path) -> String {
        let Self::Short(settings) = self else { return path.display().to_string() };
        let in_home = settings.home.as_ref().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
        let inside = path.strip_prefix(&settings.launch).ok().filter(|rest| !rest.as_os_str().is_empty());
        escaped(&inside.or(in_home.as_deref()).unwrap_or(path).to_string_lossy())
    }

    pub fn place(&self, source: &Source) -> String {
        source.file.as_ref().map_or("--settings".into(), |file| self.of(file))
    }
}

fn escaped(name: &str) -> String {
    let is_plain = |c: char| c == ' ' || !text::one_line(c.encode_utf8(&mut [0; 4])).is_empty();
    name.chars().map(|c| if is_plain(c) { c.to_string() } else { c.escape_default().to_string() }).collect()
}

pub struct Report {
    pub settings: Settings,
    pub prediction: Prediction,
    pub client: Option<Client>,
    pub session: Option<Session>,
}

impl Report {
    fn warnings(&self) -> Vec<String> {
        let partial = "this tree is too large to look at whole, so files may be missing here: try a subfolder";
        let mut warnings = Vec::from_iter(self.client.as_ref().and_then(Client::warning));
        warnings.extend(self.settings.warnings.iter().cloned());
        warnings.extend(self.prediction.partial.then(|| partial.into()));
        warnings
    }

    pub fn json(&self) -> Value {
        let Self { settings, prediction, client, session } = self;
        let names = Names::Absolute(settings);
        let path = |path: &Path| names.of(path);
        let file = |file: &Loaded| {
            let (link, imported_by) = (file.link.as_deref().map(path), file.imported_by.as_deref().map(path));
            json!({"path": path(&file.path), "kind": file.kind, "link": link, "imported_by": imported_by})
        };
        let later = prediction.later.iter().map(|(loaded, trigger)| {
            let mut entry = file(loaded);
            entry["on"] = if loads_on_write(loaded, trigger) { json!(["read", "write"]) } else { json!(["read"]) };
            match trigger {
                Trigger::Folder(folder) => entry["folder"] = path(folder).into(),
                Trigger::Paths(patterns) => entry["paths"] = json!(patterns),
            }
            entry
        });
        let source = |source: &Source| json!({"key": source.key, "scope": source.scope, "file": source.file.as_deref().map(path)});
        let ignored = prediction.ignored.iter().map(|Ignored { path: file, cause }| {
            let ((reason, fix), by) = (cause.explain(file, &names), cause.files().iter().map(|file| path(file)));
            json!({
                "path": path(file), "reason": reason, "fix": fix,
                "cause": cause.code(), "caused_by": Vec::from_iter(by), "setting": cause.setting().map(source),
            })
        });
        let session = session.as_ref().map(|session| {
            let list = |files: &Vec<_>| {
                Vec::from_iter(files.iter().map(|file: &std::path::PathBuf| json!({"path": path(file)})))
            };
            let differences = session.differences(prediction).into_iter().map(|found| {
                json!({"path": path(&found.path), "loaded": found.loaded, "changed_since": found.changed_since})
            });
            json!({
                "transcript": path(&session.transcript), "at": session.at, "version": session.version,
                "loaded": session.loaded.as_ref().map(list), "later": list(&session.later),
                "differences": Vec::from_iter(differences),
            })
        });
        json!({
            "folder": path(&settings.launch),
            "loaded": Vec::from_iter(prediction.loaded.iter().map(file)),
            "later": Vec::from_iter(later),
            "ignored": Vec::from_iter(ignored),
            "mode": {"name": settings.mode, "setting": settings.mode_source.as_ref().map(source)},
            "client": client.as_ref().map(|client| json!({
                "version": client.version, "source": client.evidence, "too_old": client.predates_agents_md(),
            })),
            "last_session": session,
            "warnings": self.warnings(),
        })
    }

    pub fn text(&self) -> String {
        let (prediction, names) = (&self.prediction, Names::Short(&self.settings));
        let mut loaded = Vec::from_iter(prediction.loaded.iter().map(|file| describe(file, None, &names)));
        if loaded.is_empty() {
            loaded.push("nothing".into());
        }
        let later = prediction.later.iter().map(|(file, trigger)| describe(file, Some(trigger), &names));
        let sections = [
            self.heading(&names),
            section("Loads at the start:", loaded),
            section("Loads later:", later),
            section("Ignored:", ignored_lines(&prediction.ignored, &names)),
            self.session_text(&names),
            section("Warnings:", self.warnings().iter().map(|warning| escaped(warning))),
        ];
        Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n\n")
    }

    fn heading(&self, names: &Names) -> String {
        let version = match &self.client {
            Some(Client { version, evidence: Evidence::Installed }) => version.clone(),
            Some(Client { version, evidence: Evidence::LastSession }) => format!("{version} (at the last session)"),
            None => "(version unknown)".into(),
        };
        let Settings { launch, mode, mode_source, .. } = &self.settings;
        let set = mode_source.as_ref().map_or("the default".into(), |source| format!("set in {}", names.place(source)));
        format!("Claude Code {version} in {}\nMode: {mode} ({set})", names.of(launch))
    }

    fn session_text(&self, names: &Names) -> String {
        let Some(session) = &self.session else {
            return "No session has run in this folder, so this is a prediction only.".into();
        };
        let last =
            session.at.map_or("The last session".into(), |at| format!("The last session ({})", clock::moment(at)));
        let Some(loaded) = &session.loaded else {
            return format!("{last} did not record what it loaded, so this is a prediction only.");
        };
        let list = |files: &[std::path::PathBuf]| Vec::from_iter(files.iter().map(|file| names.of(file))).join(", ");
        let mut lines = vec![format!("loaded {}", if loaded.is_empty() { "nothing".into() } else { list(loaded) })];
        lines.extend((!session.later.is_empty()).then(|| format!("and later {}", list(&session.later))));
        let differences = session.differences(&self.prediction);
        if differences.is_empty() {
            return section(&format!("{last} agrees:"), lines);
        }
        lines.extend(differences.iter().map(|Difference { path, loaded, changed_since }| {
            let what = if *loaded { "was loaded then, but would not be now" } else { "was not loaded then" };
            format!("{} {what}{}", names.of(path), if *changed_since { " (it has changed since)" } else { "" })
        }));
        lines.push(
            "A new session shows whether this lasts. If it does, look at the flags that you give `claude`.".into(),
        );
        section(&format!("{last} differs:"), lines)
    }
}

fn loads_on_write(file: &Loaded, trigger: &Trigger) -> bool {
    matches!(trigger, Trigger::Folder(_)) && file.kind != Kind::Agents
}

fn describe(file: &Loaded, trigger: Option<&Trigger>, names: &Names) -> String {
    let when = trigger.map(|trigger| match trigger {
        Trigger::Folder(folder) => {
            let verb = if loads_on_write(file, trigger) { "reading or writing" } else { "reading" };
            format!("on {verb} a file in {}/", names.of(folder))
        }
        Trigger::Paths(patterns) => format!("on reading {}", escaped(&text::shorten(&patterns.join(", "), 200))),
    });
    let kind = match file.kind {
        Kind::Managed => Some("your organisation's".into()),
        Kind::AutoMemory => Some("Claude Code's own notes".into()),
        _ => None,
    };
    let link = file.link.as_ref().map(|link| format!("through the link {}", names.of(link)));
    let import = file.imported_by.as_ref().map(|importer| format!("imported by {}", names.of(importer)));
    let notes = Vec::from_iter([kind, link, import, when].into_iter().flatten());
    if notes.is_empty() { names.of(&file.path) } else { format!("{}  ({})", names.of(&file.path), notes.join("; ")) }
}

/// Files with one reason and one fix share them, since one CLAUDE.md can shadow a whole monorepo.
fn ignored_lines(ignored: &[Ignored], names: &Names) -> Vec<String> {
    let mut groups: Vec<((String, String), Vec<String>)> = Vec::new();
    for Ignored { path, cause } in ignored {
        let explanation = cause.explain(path, names);
        match groups.iter_mut().find(|(shared, _)| *shared == explanation) {
            Some((_, files)) => files.push(names.of(path)),
            None => groups.push((explanation, vec![names.of(path)])),
        }
    }
    let lines = groups.into_iter().flat_map(|((reason, fix), files)| {
        files.into_iter().chain([format!("  why: {reason}"), format!("  fix: {fix}")])
    });
    lines.collect()
}

/// Empty if there are no lines.
fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body = String::from_iter(lines.into_iter().map(|line| format!("\n  {line}")));
    if body.is_empty() { body } else { format!("{title}{body}") }
}
