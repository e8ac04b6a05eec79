//! The report as JSON, with absolute paths.

use std::path::{Path, PathBuf};

use memward_agents::claude_code::instructions::{Ignored, Loaded, Names, Prediction, Session, Source, Survey, Trigger};
use serde_json::{Value, json};

pub fn report(survey: &Survey) -> Value {
    let Survey { settings, prediction, version, last_session } = survey;
    let names = Names::Absolute(settings);
    let client = version.as_ref().map(|version| {
        json!({"version": version.number, "source": version.evidence, "too_old": version.predates_agents_md()})
    });
    json!({
        "folder": path(&settings.launch),
        "loaded": Vec::from_iter(prediction.loaded.iter().map(loaded)),
        "later": Vec::from_iter(prediction.later.iter().map(|(file, trigger)| later(file, trigger))),
        "ignored": Vec::from_iter(prediction.ignored.iter().map(|file| ignored(file, &names))),
        "mode": {"name": settings.mode, "setting": settings.mode_source.as_ref().map(source)},
        "client": client,
        "last_session": last_session.as_ref().map(|found| session(found, prediction)),
        "warnings": super::warnings(survey),
    })
}

fn path(path: &Path) -> String {
    path.display().to_string()
}

fn loaded(file: &Loaded) -> Value {
    json!({
        "path": path(&file.path),
        "kind": file.kind,
        "link": file.link.as_deref().map(path),
        "imported_by": file.imported_by.as_deref().map(path),
    })
}

fn later(file: &Loaded, trigger: &Trigger) -> Value {
    let mut entry = loaded(file);
    entry["on"] = if trigger.fires_on_write(file) { json!(["read", "write"]) } else { json!(["read"]) };
    match trigger {
        Trigger::Folder(folder) => entry["folder"] = path(folder).into(),
        Trigger::Paths(patterns) => entry["paths"] = json!(patterns),
    }
    entry
}

fn ignored(file: &Ignored, names: &Names) -> Value {
    let explanation = file.cause.explain(&file.path, names);
    json!({
        "path": path(&file.path),
        "reason": explanation.reason,
        "fix": explanation.fix,
        "cause": file.cause.code(),
        "caused_by": Vec::from_iter(file.cause.files().iter().map(|file| path(file))),
        "setting": file.cause.setting().map(source),
    })
}

fn source(source: &Source) -> Value {
    json!({"key": source.key, "scope": source.scope, "file": source.file.as_deref().map(path)})
}

fn session(session: &Session, prediction: &Prediction) -> Value {
    let differences = session.differences(prediction).into_iter().map(|difference| {
        json!({"path": path(&difference.path), "loaded": difference.loaded, "changed_since": difference.changed_since})
    });
    json!({
        "transcript": path(&session.transcript),
        "at": session.at,
        "version": session.version,
        "loaded": session.loaded.as_deref().map(files),
        "later": files(&session.later),
        "differences": Vec::from_iter(differences),
    })
}

fn files(files: &[PathBuf]) -> Value {
    files.iter().map(|file| json!({"path": path(file)})).collect()
}
