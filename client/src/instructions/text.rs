//! The report as a person wants it, with short paths.

use std::path::PathBuf;

use memward_agents::claude_code::instructions::{
    Difference, Evidence, Explanation, Ignored, Kind, Loaded, Names, Settings, Survey, Trigger, Version, escaped,
};
use memward_protocol::text;

use crate::clock;

/// A rule's list of patterns is cut to this length.
const PATTERNS_BYTES: usize = 200;

pub fn report(survey: &Survey) -> String {
    let prediction = &survey.prediction;
    let names = Names::Short(&survey.settings);
    let mut loaded = Vec::from_iter(prediction.loaded.iter().map(|file| describe(file, None, &names)));
    if loaded.is_empty() {
        loaded.push("nothing".into());
    }
    let later = prediction.later.iter().map(|(file, trigger)| describe(file, Some(trigger), &names));
    let mut sections = vec![
        heading(survey, &names),
        section("Loads at the start:", loaded),
        section("Loads later:", later),
        section("Ignored:", ignored_lines(&prediction.ignored, &names)),
        last_session(survey, &names),
        section("Warnings:", super::warnings(survey).iter().map(|warning| escaped(warning))),
    ];
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
}

fn heading(survey: &Survey, names: &Names) -> String {
    let version = match &survey.version {
        Some(Version { number, evidence: Evidence::Installed }) => number.clone(),
        Some(Version { number, evidence: Evidence::LastSession }) => format!("{number} (at the last session)"),
        None => "(version unknown)".into(),
    };
    let Settings { launch, mode, mode_source, .. } = &survey.settings;
    let origin = match mode_source {
        Some(source) => format!("set in {}", names.place(source)),
        None => "the default".into(),
    };
    format!("Claude Code {version} in {}\nMode: {mode} ({origin})", names.of(launch))
}

fn last_session(survey: &Survey, names: &Names) -> String {
    let Some(session) = &survey.last_session else {
        return "No session has run in this folder, so this is a prediction only.".into();
    };
    let subject = match session.at {
        Some(at) => format!("The last session ({})", clock::moment(at)),
        None => "The last session".into(),
    };
    let Some(loaded) = &session.loaded else {
        return format!("{subject} did not record what it loaded, so this is a prediction only.");
    };
    let mut lines = vec![format!("loaded {}", list(loaded, names))];
    if !session.later.is_empty() {
        lines.push(format!("and later {}", list(&session.later, names)));
    }
    let differences = session.differences(&survey.prediction);
    if differences.is_empty() {
        return section(&format!("{subject} agrees:"), lines);
    }
    for Difference { path, loaded, changed_since } in differences {
        let what = if loaded { "was loaded then, but would not be now" } else { "was not loaded then" };
        let note = if changed_since { " (it has changed since)" } else { "" };
        lines.push(format!("{} {what}{note}", names.of(&path)));
    }
    lines.push("A new session shows whether this lasts. If it does, look at the flags that you give `claude`.".into());
    section(&format!("{subject} differs:"), lines)
}

fn list(files: &[PathBuf], names: &Names) -> String {
    if files.is_empty() {
        return "nothing".into();
    }
    Vec::from_iter(files.iter().map(|file| names.of(file))).join(", ")
}

fn describe(file: &Loaded, trigger: Option<&Trigger>, names: &Names) -> String {
    let mut notes = Vec::new();
    match file.kind {
        Kind::Managed => notes.push("your organisation's".into()),
        Kind::AutoMemory => notes.push("Claude Code's own notes".into()),
        _ => {}
    }
    if let Some(link) = &file.link {
        notes.push(format!("through the link {}", names.of(link)));
    }
    if let Some(importer) = &file.imported_by {
        notes.push(format!("imported by {}", names.of(importer)));
    }
    if let Some(trigger) = trigger {
        notes.push(when(file, trigger, names));
    }
    let name = names.of(&file.path);
    if notes.is_empty() { name } else { format!("{name}  ({})", notes.join("; ")) }
}

fn when(file: &Loaded, trigger: &Trigger, names: &Names) -> String {
    let verb = if trigger.fires_on_write(file) { "reading or writing" } else { "reading" };
    match trigger {
        Trigger::Folder(folder) => format!("on {verb} a file in {}/", names.of(folder)),
        Trigger::Paths(patterns) => {
            format!("on {verb} {}", escaped(&text::shorten(&patterns.join(", "), PATTERNS_BYTES)))
        }
    }
}

/// Files with one reason and one fix share them, since one CLAUDE.md can shadow a whole monorepo.
fn ignored_lines(ignored: &[Ignored], names: &Names) -> Vec<String> {
    let mut groups: Vec<(Explanation, Vec<String>)> = Vec::new();
    for Ignored { path, cause } in ignored {
        let explanation = cause.explain(path, names);
        match groups.iter_mut().find(|(shared, _)| *shared == explanation) {
            Some((_, files)) => files.push(names.of(path)),
            None => groups.push((explanation, vec![names.of(path)])),
        }
    }
    let mut lines = Vec::new();
    for (Explanation { reason, fix }, files) in groups {
        lines.extend(files);
        lines.push(format!("  why: {reason}"));
        lines.push(format!("  fix: {fix}"));
    }
    lines
}

/// A section without lines is left out, title and all.
fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body = String::from_iter(lines.into_iter().map(|line| format!("\n  {line}")));
    if body.is_empty() { body } else { format!("{title}{body}") }
}
