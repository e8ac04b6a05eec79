//! Writing records, and reading them whole.

use super::format::StoredContent;
use super::index::Entry;
use super::{Db, ProjectId, Reach, Result, json, json_at};
use memward_memory::extract;
use memward_memory::record::{Draft, EXTRACTOR_VERSION, Head, Maker, RecordId};
use memward_memory::redact::Redacted;
use memward_memory::revision;
use memward_memory::turn::TurnId;
use memward_protocol::record::{Content, Kind, Record, Speaker, Standing};
use memward_protocol::{limits, problem::Problem, text};

/// The part of a title that lists show.
const HEADLINE_BYTES: usize = 160;

impl Db {
    /// Returns each draft's new id, or `None` where its uid is present already or was forgotten.
    pub fn add_records<'a>(
        &self,
        drafts: impl IntoIterator<Item = (ProjectId, &'a Redacted<Draft>)>,
    ) -> Result<Vec<Option<RecordId>>> {
        let mut ids = Vec::new();
        let mut entries = Vec::new();
        for (project, draft) in drafts {
            let id = self.insert_row(project, draft)?;
            entries.extend(id.map(|id| Entry::of(project, id, &draft.content)));
            ids.push(id);
        }
        self.index(&entries)?;
        Ok(ids)
    }

    fn insert_row(&self, project: ProjectId, draft: &Redacted<Draft>) -> Result<Option<RecordId>> {
        let Draft { content, standing, .. } = &**draft;
        // A summary is drawn from turns that are not forgotten, so the tombstone of an earlier one does not bar it.
        let is_redrawn = draft.maker == Maker::Extractor && content.kind == Kind::Summary;
        if self.id_of(&draft.uid)?.is_some() || (!is_redrawn && self.is_forgotten(&draft.uid)?) {
            return Ok(None);
        }
        self.check_personal(project, draft)?;
        self.run(
            "INSERT INTO records (uid, project_id, session, agent, branch, created_at, turn_id, maker, kind, type, headline,
                 origin, speaker, exposed, exposed_earlier, approved, pinned, dead_end, unfinished, file_hashes, version,
                 hidden, promoted)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            rusqlite::params![
                draft.uid,
                project,
                draft.session,
                draft.agent,
                draft.branch,
                draft.created_at.as_microsecond(),
                draft.turn.map(|turn| turn.0),
                draft.maker.as_str(),
                content.kind.as_str(),
                content.record_type.as_str(),
                headline(content),
                standing.origin.as_str(),
                standing.speaker.map(Speaker::as_str),
                standing.exposed,
                standing.exposed_earlier,
                standing.approved,
                standing.pinned,
                content.dead_end,
                content.unfinished,
                json(&content.file_hashes),
                // A file does not say which extractor made its records, so they count as the oldest.
                if matches!(draft.maker, Maker::Import | Maker::Backup) { 1 } else { EXTRACTOR_VERSION },
                standing.hidden,
                standing.promoted,
            ],
        )?;
        let id = RecordId(self.connection.last_insert_rowid());
        self.run("INSERT INTO bodies VALUES (?1, ?2)", (id.0, body_of(content)?))?;
        self.revise_if_remade(id, &draft.uid)?;
        if is_redrawn && self.lift_tombstone(&draft.uid)? {
            // Release 0.1.0 left only the tombstone.
            self.revise(id, |revision| revision.text.times_forgotten = revision.text.times_forgotten.max(1))?;
        }
        if !matches!(draft.maker, Maker::Import | Maker::Backup) {
            self.note_if_misdated(id)?;
        }
        self.file_under_paths(project, id, content)?;
        self.file_remedy(id, content)?;
        self.await_vector(id)?;
        self.count_redactions(draft.redactions())?;
        self.tally(project, content.kind, 1)?;
        Ok(Some(id))
    }

    /// Adds the draft, or brings the record with its uid up to date. The id stays, since an agent may hold it.
    pub fn put_record(&self, project: ProjectId, draft: &Redacted<Draft>) -> Result<Option<RecordId>> {
        let Some(head) = self.head_by_uid(&draft.uid, Reach::One(project))? else {
            return Ok(self.add_records([(project, draft)])?[0]);
        };
        if head.maker == draft.maker && head.is_open_to_revision() {
            self.rewrite(&head, draft)?;
        }
        Ok(Some(head.id))
    }

    /// An approval was for the old text, so it lapses unless the draft carries one.
    pub fn rewrite(&self, head: &Head, draft: &Redacted<Draft>) -> Result<()> {
        let Draft { content, standing, .. } = &**draft;
        let old = self.content(head.id)?;
        let Standing { approved, pinned, hidden, promoted, .. } = head.standing;
        let with_old_marks = Standing { approved, pinned, hidden, promoted, ..*standing };
        if old == *content && with_old_marks == head.standing && head.maker == draft.maker {
            return Ok(());
        }
        self.revising(head.id, || self.overwrite(head, &old, draft))
    }

    fn overwrite(&self, head: &Head, old: &Content, draft: &Redacted<Draft>) -> Result<()> {
        let Draft { content, standing, .. } = &**draft;
        // Once the extractor has redrawn a record, the model's account of the turn no longer stands in for it.
        let is_redrawn = draft.maker == Maker::Extractor && content.kind != Kind::Passage;
        self.run(
            "UPDATE records SET created_at = ?, maker = ?, type = ?, headline = ?, origin = ?, speaker = ?, exposed = ?,
                 exposed_earlier = ?, approved = ?, dead_end = ?, unfinished = ?, file_hashes = ?, version = ?,
                 superseded_by = (SELECT id FROM records r WHERE id = records.superseded_by
                                  AND (NOT ? OR r.turn_id IS NULL OR r.turn_id IS NOT records.turn_id))
             WHERE id = ?",
            (
                draft.created_at.as_microsecond(),
                draft.maker.as_str(),
                content.record_type.as_str(),
                headline(content),
                standing.origin.as_str(),
                standing.speaker.map(Speaker::as_str),
                standing.exposed,
                standing.exposed_earlier,
                standing.approved,
                content.dead_end,
                content.unfinished,
                json(&content.file_hashes),
                EXTRACTOR_VERSION,
                is_redrawn,
                head.id.0,
            ),
        )?;
        let Some(project) = self.project_of(head.id)?.filter(|_| old != content) else { return Ok(()) };
        let body = body_of(content)?;
        self.run("UPDATE bodies SET content = ?2 WHERE record_id = ?1", (head.id.0, body))?;
        self.run("DELETE FROM notable_files WHERE record_id = ?1", [head.id.0])?;
        self.file_under_paths(project, head.id, content)?;
        self.await_vector(head.id)?;
        self.unindex(&[Entry::of(project, head.id, old)])?;
        self.index(&[Entry::of(project, head.id, content)])
    }

    /// Removes records without a tombstone. Forgetting is in `erase`.
    pub fn remove_records(&self, ids: &[RecordId]) -> Result<()> {
        for &id in ids {
            for earlier in self.replaced_by(id)? {
                self.make_current(earlier)?;
            }
            self.revise(id, revision::drop_text)?;
        }
        self.take_records(ids).map(drop)
    }

    /// Returns what left the index.
    pub(super) fn take_records(&self, ids: &[RecordId]) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for &id in ids {
            let Some(project) = self.project_of(id)? else { continue };
            let content = self.content(id)?;
            entries.push(Entry::of(project, id, &content));
            self.run("DELETE FROM records WHERE id = ?1", [id.0])?;
            self.tally(project, content.kind, -1)?;
        }
        self.unindex(&entries)?;
        Ok(entries)
    }

    pub fn id_of(&self, uid: &str) -> Result<Option<RecordId>> {
        Ok(self.value("SELECT id FROM records WHERE uid = ?1", [uid])?.map(RecordId))
    }

    pub(super) fn uid_of(&self, id: RecordId) -> Result<Option<String>> {
        self.value("SELECT uid FROM records WHERE id = ?1", [id.0])
    }

    pub fn project_of(&self, id: RecordId) -> Result<Option<ProjectId>> {
        self.value("SELECT project_id FROM records WHERE id = ?1", [id.0])
    }

    pub fn records_of_turn(&self, turn: TurnId, maker: Maker) -> Result<Vec<RecordId>> {
        self.record_ids(
            "SELECT id FROM records WHERE turn_id = ?1 AND maker = ?2 ORDER BY id",
            (turn.0, maker.as_str()),
        )
    }

    pub fn content(&self, id: RecordId) -> Result<Content> {
        let body = self.one("SELECT content FROM bodies WHERE record_id = ?1", [id.0], |row| json_at(row, 0))?;
        Ok(body.map(|StoredContent(content)| content).unwrap_or_default())
    }

    pub fn record(&self, id: RecordId, reach: Reach) -> Result<Option<Record>> {
        let Some(head) = self.head(id, reach)? else { return Ok(None) };
        Ok(Some(head.into_record(self.content(id)?)))
    }

    /// Changes a project's count of records of one kind.
    pub(super) fn tally(&self, project: ProjectId, kind: Kind, change: i64) -> Result<()> {
        let column = match kind {
            Kind::Observation => "observations",
            Kind::Summary => "summaries",
            Kind::Prompt => "prompts",
            Kind::Passage => "passages",
        };
        self.run(&format!("UPDATE projects SET {column} = {column} + ?2 WHERE id = ?1"), (project, change))?;
        Ok(())
    }
}

/// Refuses a record that an import could not take back once it was exported.
fn body_of(content: &Content) -> Result<String> {
    let body = json(&StoredContent(content.clone()));
    if body.len() > limits::STORED_RECORD_BYTES {
        let why = format!("once redacted, a record may have {} bytes as JSON: split it", limits::STORED_RECORD_BYTES);
        return Err(Problem::too_large(why).into());
    }
    Ok(body)
}

/// A passage has no title, and is listed by its first words.
pub(super) fn headline(content: &Content) -> String {
    if content.title.is_empty() {
        return extract::title(&content.narrative);
    }
    let line = text::one_line(text::head(&content.title, 4 * HEADLINE_BYTES));
    text::shorten(&line, HEADLINE_BYTES).into()
}
