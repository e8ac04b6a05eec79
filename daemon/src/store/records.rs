//! Writing records, and reading them whole.

use super::index::Entry;
use super::{Db, Draft, Head, Maker, ProjectId, Reach, Result, json, json_at};
use memward_memory::redact::Redacted;
use memward_protocol::record::{Content, Kind, Record};
use memward_protocol::{fingerprint, text};

/// The part of a title that lists show.
const HEADLINE_BYTES: usize = 160;

impl Db {
    /// Returns each draft's new id, or `None` where its uid is present already or was forgotten.
    pub fn add_records<'a>(
        &self,
        drafts: impl IntoIterator<Item = (ProjectId, &'a Redacted<Draft>)>,
    ) -> Result<Vec<Option<i64>>> {
        let (mut ids, mut entries) = (Vec::new(), Vec::new());
        for (project, draft) in drafts {
            let id = self.insert_row(project, draft)?;
            entries.extend(id.map(|id| Entry::of(project, id, &draft.content)));
            ids.push(id);
        }
        self.index(&entries)?;
        Ok(ids)
    }

    fn insert_row(&self, project: ProjectId, draft: &Redacted<Draft>) -> Result<Option<i64>> {
        let Draft { content, standing, .. } = &**draft;
        // A summary is drawn from turns that are not forgotten, so the tombstone of an earlier one does not bar it.
        let redrawn =
            draft.maker == Maker::Extractor && content.kind == Kind::Summary && self.id_of(&draft.uid)?.is_none();
        if !redrawn && !self.accepts(&draft.uid)? {
            return Ok(None);
        }
        self.run(
            "INSERT INTO records (uid, project_id, session, agent, branch, created_at, turn_id, maker, kind, type, headline,
                 origin, exposed, approved, pinned, dead_end, unfinished, file_hashes)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            rusqlite::params![
                draft.uid,
                project,
                draft.session,
                draft.agent,
                draft.branch,
                draft.created_at.as_microsecond(),
                draft.turn,
                draft.maker.as_str(),
                content.kind.as_str(),
                content.record_type.as_str(),
                headline(content),
                standing.origin.as_str(),
                standing.exposed,
                standing.approved,
                standing.pinned,
                content.dead_end,
                content.unfinished,
                json(&content.file_hashes),
            ],
        )?;
        let id = self.0.last_insert_rowid();
        self.run("INSERT INTO bodies VALUES (?1, ?2)", (id, json(content)))?;
        self.file_under_paths(project, id, content)?;
        self.count_redactions(draft.redactions())?;
        Ok(Some(id))
    }

    /// Adds the draft, or brings the record with its uid up to date. The id stays, since an agent may hold it.
    pub fn put_record(&self, project: ProjectId, draft: &Redacted<Draft>) -> Result<Option<i64>> {
        let Some(head) = self.id_of(&draft.uid)?.map(|id| self.head(id, Reach::One(project))).transpose()?.flatten()
        else {
            return Ok(self.add_records([(project, draft)])?[0]);
        };
        if head.maker == draft.maker {
            self.rewrite(&head, draft)?;
        }
        Ok(Some(head.brief.id))
    }

    /// An approval was for the old text, so it lapses unless the draft carries one.
    pub fn rewrite(&self, head: &Head, draft: &Redacted<Draft>) -> Result<()> {
        let Draft { content, standing, .. } = &**draft;
        let (id, old) = (head.brief.id, self.content(head.brief.id)?);
        if old == *content
            && (head.brief.standing.origin, head.brief.standing.exposed) == (standing.origin, standing.exposed)
            && head.maker == draft.maker
        {
            return Ok(());
        }
        self.run(
            "UPDATE records SET created_at = ?, maker = ?, type = ?, headline = ?, origin = ?, exposed = ?, approved = ?,
                 dead_end = ?, unfinished = ?, file_hashes = ?,
                 superseded_by = (SELECT id FROM records r WHERE id = records.superseded_by AND r.turn_id IS NOT records.turn_id) WHERE id = ?",
            (
                draft.created_at.as_microsecond(),
                draft.maker.as_str(),
                content.record_type.as_str(),
                headline(content),
                standing.origin.as_str(),
                standing.exposed,
                standing.approved,
                content.dead_end,
                content.unfinished,
                json(&content.file_hashes),
                id,
            ),
        )?;
        self.run("UPDATE bodies SET content = ?2 WHERE record_id = ?1", (id, json(content)))?;
        self.run("DELETE FROM notable_files WHERE record_id = ?1", [id])?;
        self.file_under_paths(head.project, id, content)?;
        self.unindex(&[Entry::of(head.project, id, &old)])?;
        self.index(&[Entry::of(head.project, id, content)])
    }

    /// Removes records without a trace or a tombstone. Forgetting is in `erase`.
    pub fn remove_records(&self, ids: &[i64]) -> Result<()> {
        let mut entries = Vec::new();
        for &id in ids {
            if let Some(project) = self.value("SELECT project_id FROM records WHERE id = ?1", [id])? {
                entries.push(Entry::of(project, id, &self.content(id)?));
                self.run("DELETE FROM records WHERE id = ?1", [id])?;
            }
        }
        self.unindex(&entries)
    }

    pub fn id_of(&self, uid: &str) -> Result<Option<i64>> {
        self.value("SELECT id FROM records WHERE uid = ?1", [uid])
    }

    /// Whether `uid` is neither present nor forgotten.
    pub fn accepts(&self, uid: &str) -> Result<bool> {
        let tombstone = self.value::<i64>("SELECT 1 FROM tombstones WHERE fingerprint = ?1", [fingerprint(&[uid])])?;
        Ok(tombstone.is_none() && self.id_of(uid)?.is_none())
    }

    pub fn records_of_turn(&self, turn: i64, maker: Maker) -> Result<Vec<i64>> {
        self.column("SELECT id FROM records WHERE turn_id = ?1 AND maker = ?2 ORDER BY id", (turn, maker.as_str()))
    }

    pub fn content(&self, id: i64) -> Result<Content> {
        Ok(self
            .one("SELECT content FROM bodies WHERE record_id = ?1", [id], |row| json_at(row, 0))?
            .unwrap_or_default())
    }

    pub fn record(&self, id: i64, reach: Reach) -> Result<Option<Record>> {
        let Some(Head { brief, session, agent, branch, .. }) = self.head(id, reach)? else { return Ok(None) };
        Ok(Some(Record {
            id,
            uid: brief.uid,
            content: self.content(id)?,
            standing: brief.standing,
            project: brief.project,
            session,
            agent,
            branch,
            created_at: brief.created_at,
            superseded_by: brief.superseded_by,
            changed_since: vec![],
        }))
    }

    /// Moves a project's counts by `sign` for one record.
    pub(super) fn tally(&self, project: ProjectId, kind: Kind, words: i64, sign: i64) -> Result<()> {
        let by = |counted| if kind == counted { sign } else { 0 };
        self.run(
            "UPDATE projects SET observations = observations + ?, summaries = summaries + ?, prompts = prompts + ?,
                 words = words + ? WHERE id = ?",
            (by(Kind::Observation), by(Kind::Summary), by(Kind::Prompt), (sign - by(Kind::Prompt)) * words, project),
        )
        .map(drop)
    }
}

fn headline(content: &Content) -> String {
    text::shorten(&text::one_line(text::head(&content.title, 4 * HEADLINE_BYTES)), HEADLINE_BYTES).into()
}
