//! Noting what an agent was really given, so that it is not given twice and the audit log can tell.

use crate::access::audit;
use crate::state::State;
use crate::store::{Db, Reach, Result, Usage};
use memward_memory::record::RecordId;
use memward_protocol::admin::{AuditClass, Given};
use memward_protocol::recall::Injection;
use memward_protocol::{limits, problem::Problem};

const SESSION_ID_BYTES: usize = 64;

pub fn note(db: &Db, state: &State, injection: &Injection, actor: &str, allowed: Reach) -> Result<()> {
    let Injection { folder, repository, session, subagent, moment, shown, listed, bytes, text } = injection;
    let has_long_label = [session].into_iter().chain(subagent).any(|label| label.len() > limits::LABEL_BYTES);
    let is_too_long = text.as_ref().map_or(0, String::len).max(*bytes) > limits::REQUEST_BYTES;
    if has_long_label || is_too_long || shown.len() + listed.len() > 2 * limits::RECORDS_AT_ONCE {
        return Err(Problem::invalid("that is more than a session is ever given").into());
    }
    // The caller chooses the name, and nothing is ever forgotten from the log.
    let is_id = session.len() <= SESSION_ID_BYTES
        && session.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let session = if is_id { state.redactor.text(session.clone()).to_string() } else { "(not an id)".into() };
    let action = format!("{bytes} bytes at {moment} to session {session}; {}", describe(shown, listed));
    let mut entry = audit::entry(AuditClass::Injection, actor, action);
    entry.given = Some(Given {
        project: None,
        session,
        moment: *moment,
        bytes: *bytes,
        shown: shown.clone(),
        listed: listed.clone(),
        text: None,
    });

    let project = db.project_for(folder, repository, allowed)?;
    db.note_injection(project, injection, entry.at)?;
    db.note_usage(project, Usage::Injection { bytes: *bytes }, entry.at)?;
    db.audit(&entry, Some(project))?;

    // A record may have been forgotten since it was recalled, and its words must not come back this way.
    let ids = Vec::from_iter(shown.iter().chain(listed).copied().map(RecordId));
    match text {
        Some(text) if text.len() <= limits::CONTEXT_BYTES && db.heads_of(&ids)?.len() == ids.len() => {
            db.keep_given_text(project, &state.redactor.text(text.clone()))
        }
        _ => Ok(()),
    }
}

/// The ids in words, for the audit log.
pub fn describe(shown: &[i64], listed: &[i64]) -> String {
    let in_words = |ids: &[i64]| {
        if ids.is_empty() { "none".into() } else { Vec::from_iter(ids.iter().map(|id| format!("#{id}"))).join(" ") }
    };
    format!("in full: {}; listed: {}", in_words(shown), in_words(listed))
}
