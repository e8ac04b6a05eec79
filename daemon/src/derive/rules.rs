//! Setting, replacing and withdrawing standing rules. It happens as the user speaks, so that they can be told at once.

use super::drawing;
use crate::state::State;
use crate::store::{Db, Filed, ProjectId, Reach, Result, StoredTurn};
use memward_memory::extract::{self, Piece};
use memward_memory::record::{Draft, Head, Maker, RecordId};
use memward_memory::rules;
use memward_memory::trust::{self, Exposure};
use memward_protocol::event::Action;
use memward_protocol::record::{Content, Kind, Origin, RecordType, Standing};
use memward_protocol::{limits, text};

/// A rule that is in force.
struct Rule {
    head: Head,
    text: String,
}

/// Acts on what a new event says about rules, and returns what to tell the user.
pub fn follow(db: &Db, state: &State, action: &Action, filed: &Filed) -> Result<Vec<String>> {
    let (message, speaker) = match action {
        // Release 0.1.0 read that prompt already, and `judge_guessed` has judged what it made of it.
        Action::Prompt { .. } if filed.is_refill => return Ok(vec![]),
        Action::Prompt { text, speaker } | Action::Said { text, speaker } => (text, *speaker),
        _ => return Ok(vec![]),
    };
    let standing = trust::standing_of(speaker, Exposure::Never, state.settings.current().context.trust);
    let Some(turn) = filed.turn.filter(|_| trust::may_set_rule(&standing)) else { return Ok(vec![]) };
    let directions = rules::directions_in(message);
    if directions.rules.is_empty() && directions.withdrawals.is_empty() {
        return Ok(vec![]);
    }
    let Some(stored) = db.turn(turn)? else { return Ok(vec![]) };
    let piece = |content: Content| Piece::new(format!("rule {}", content.narrative), filed.at, standing, content);
    let mut notices = Vec::new();
    for sentence in directions.withdrawals {
        let mut earlier = in_force(db, stored.project)?;
        earlier.retain(|rule| rule.head.created_at < filed.at);
        let texts = Vec::from_iter(earlier.iter().map(|rule| rule.text.as_str()));
        let Some(position) = rules::withdrawn_by(&sentence, &texts) else { continue };
        let content =
            Content { kind: Kind::Prompt, title: extract::title(&sentence), narrative: sentence, ..Content::default() };
        let Some(id) = add(db, state, &stored, piece(content))? else { continue };
        db.supersede(earlier[position].head.id, id)?;
        notices.push(format!("withdrew the rule {}; {}", quoted(&earlier[position].text), how_to_undo(id)));
    }
    for content in directions.rules {
        let text = content.narrative.clone();
        let Some(id) = add(db, state, &stored, piece(content))? else { continue };
        let replaced = settle_rivals(db, stored.project, id)?;
        let instead = replaced.first().map(|old| format!(", in place of {}", quoted(old))).unwrap_or_default();
        notices.push(format!("new standing rule {}{instead}; {}", quoted(&text), how_to_undo(id)));
    }
    Ok(notices)
}

fn add(db: &Db, state: &State, stored: &StoredTurn, piece: Piece) -> Result<Option<RecordId>> {
    let draft = state.redactor.draft(Draft { maker: Maker::Note, ..drawing::draft(stored, piece) });
    Ok(db.add_records([(stored.project, &draft)])?[0])
}

/// Makes a proposed rule, which the person has approved, one of their own.
pub fn adopt(db: &Db, state: &State, id: RecordId, standing: Standing) -> Result<()> {
    let Some(head) = db.head(id, Reach::All)? else { return Ok(()) };
    let Some(project) = db.project_of(id)? else { return Ok(()) };
    let draft = Draft::note(head.uid.clone(), db.content(id)?, standing, head.created_at);
    db.rewrite(&head, &state.redactor.draft(draft))?;
    settle_rivals(db, project, id)?;
    Ok(())
}

fn quoted(rule: &str) -> String {
    format!("\"{}\"", text::shorten(&text::one_line(rule), 100))
}

fn how_to_undo(id: RecordId) -> String {
    format!("`memward forget {} --only` undoes this", id.0)
}

/// Of two rules on one subject the later stands, whichever was stored first. Returns the texts that this one replaced.
pub fn settle_rivals(db: &Db, project: ProjectId, id: RecordId) -> Result<Vec<String>> {
    let mut earlier = in_force(db, project)?;
    let Some(position) = earlier.iter().position(|rule| rule.head.id == id) else { return Ok(vec![]) };
    let from_this = earlier.split_off(position);
    let this = &from_this[0];
    let mut replaced = Vec::new();
    for old in earlier.into_iter().filter(|old| rules::replaces(&this.text, &old.text)) {
        db.supersede(old.head.id, id)?;
        replaced.push(old.text);
    }
    if let Some(later) = from_this[1..].iter().find(|later| rules::replaces(&later.text, &this.text)) {
        db.supersede(id, later.head.id)?;
    }
    Ok(replaced)
}

/// Settles the rules that came from another machine against those set here, which that machine may not have known of.
/// A rule that was ever edited, replaced or made current again is as the person wants it.
pub fn settle_arrived(db: &Db, project: ProjectId, arrived: &[RecordId]) -> Result<()> {
    let mut untouched = Vec::new();
    for rule in in_force(db, project)? {
        let revision = db.revision_of(&rule.head)?;
        let Some(turn) = rule.head.turn else { continue };
        if revision.replaced_by.count == 0 && revision.text.corrections.is_empty() {
            untouched.push((rule, db.was_captured_here(turn)?));
        }
    }
    for (position, (old, old_is_ours)) in untouched.iter().enumerate() {
        let rival = untouched[position + 1..].iter().find(|(new, new_is_ours)| {
            let is_new_pair =
                (*old_is_ours && arrived.contains(&new.head.id)) || (*new_is_ours && arrived.contains(&old.head.id));
            is_new_pair && rules::replaces(&new.text, &old.text)
        });
        if let Some((new, _)) = rival {
            db.supersede(old.head.id, new.head.id)?;
        }
    }
    Ok(())
}

/// The oldest come first.
fn in_force(db: &Db, project: ProjectId) -> Result<Vec<Rule>> {
    let mut found = Vec::new();
    for head in db.notes(project, limits::RECORDS_AT_ONCE)? {
        let is_the_users = head.standing.origin == Origin::User && head.record_type == RecordType::Decision;
        if is_the_users && head.superseded_by.is_none() {
            found.push(Rule { text: db.content(head.id)?.narrative, head });
        }
    }
    found.retain(|rule| rule.text.len() <= rules::RULE_BYTES);
    found.sort_by_key(|rule| (rule.head.created_at, rule.head.id));
    Ok(found)
}

/// Judges again the rules that release 0.1.0 guessed. One that fails is superseded by the prompt that it came from.
pub fn judge_guessed(db: &Db) -> Result<()> {
    let mut upheld = Vec::new();
    for (id, project) in db.guessed_rules()? {
        let Some(head) = db.head(id, Reach::All)? else { continue };
        let Some(prompt_id) = db.prompt_before(project, &head)? else { continue };
        let rule = db.content(id)?.narrative;
        let prompt = db.content(prompt_id)?.narrative;
        // A backup does not say which rules were edited, but those no longer have the prompt's words.
        let was_edited = head.maker == Maker::Backup && !rules::could_quote(&rule, &prompt);
        db.note_judged(id)?;
        if was_edited || rules::still_holds(&rule, &prompt) {
            upheld.push((project, id));
        } else {
            db.supersede(id, prompt_id)?;
        }
    }
    for (project, id) in upheld {
        settle_rivals(db, project, id)?;
    }
    Ok(())
}
