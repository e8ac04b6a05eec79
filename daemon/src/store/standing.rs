//! How records stand: pins, approvals, what replaced what, and what each session has been shown.

use super::{Db, ProjectId, Result, time_at};
use jiff::Timestamp;
use memward_protocol::problem::Problem;
use memward_protocol::recall::Injection;
use memward_protocol::record::{Concept, Content, Kind, RecordType};
use std::collections::HashSet;

/// A record about more files than this is not about any one of them.
const FILES_OF_A_NOTE: usize = 6;

/// What one agent holds in its context.
#[derive(Default)]
pub struct Reader {
    pub shown: HashSet<i64>,
    /// Given as a line of the index only.
    pub listed: HashSet<i64>,
    /// Its own session's work is in its context from this moment on.
    pub context_since: Timestamp,
}

impl Db {
    pub fn set_marks(&self, id: i64, pinned: bool, approved: bool) -> Result<()> {
        self.run("UPDATE records SET pinned = ?2, approved = ?3 WHERE id = ?1", (id, pinned, approved)).map(drop)
    }

    /// `None` undoes the link. Both records must be of one project, and no record may come to replace itself.
    pub fn supersede(&self, id: i64, by: Option<i64>) -> Result<()> {
        let changed = self.run(
            "WITH RECURSIVE chain (id) AS (SELECT ?2 UNION SELECT superseded_by FROM records JOIN chain USING (id))
             UPDATE records SET superseded_by = ?2 WHERE id = ?1 AND (?2 IS NULL OR (
                 NOT EXISTS (SELECT 1 FROM chain WHERE chain.id = ?1)
                 AND project_id = (SELECT project_id FROM records WHERE id = ?2)))",
            (id, by),
        )?;
        let refused = || {
            Problem::conflict("a record can only be replaced by another of its project that it does not itself replace")
        };
        if changed == 1 { Ok(()) } else { Err(refused().into()) }
    }

    pub fn mark_dead_end(&self, id: i64) -> Result<()> {
        self.run("UPDATE records SET dead_end = 1 WHERE id = ?1", [id])?;
        self.run("UPDATE bodies SET content = json_set(content, '$.dead_end', json('true')) WHERE record_id = ?1", [id])
            .map(drop)
    }

    /// Files a decision or a trap under the files that it is about.
    pub(super) fn file_under_paths(&self, project: ProjectId, id: i64, content: &Content) -> Result<()> {
        let notable = content.record_type == RecordType::Decision || content.dead_end || content.has(Concept::Gotcha);
        let paths = if content.files_modified.is_empty() { &content.files_read } else { &content.files_modified };
        for path in
            paths.iter().filter(|_| notable && content.kind == Kind::Observation && paths.len() <= FILES_OF_A_NOTE)
        {
            self.run("INSERT OR IGNORE INTO notable_files VALUES (?1, ?2, ?3)", (project, path, id))?;
        }
        Ok(())
    }

    /// Newest first.
    pub fn notable_about(&self, project: ProjectId, path: &str) -> Result<Vec<i64>> {
        self.column(
            "SELECT record_id FROM notable_files WHERE project_id = ?1 AND path = ?2 ORDER BY record_id DESC LIMIT 20",
            (project, path),
        )
    }

    fn session_row(&self, project: ProjectId, session: &str) -> Result<Option<(i64, Timestamp)>> {
        self.one(
            "SELECT id, context_since FROM sessions WHERE project_id = ?1 AND name = ?2",
            (project, session),
            |row| Ok((row.get(0)?, time_at(row, 1)?)),
        )
    }

    pub fn reader(&self, project: ProjectId, session: Option<&str>, subagent: Option<&str>) -> Result<Reader> {
        let Some((id, context_since)) = session.map(|name| self.session_row(project, name)).transpose()?.flatten()
        else {
            return Ok(Reader::default());
        };
        let given = |whole: bool| {
            let sql = "SELECT record_id FROM given WHERE session_id = ?1 AND subagent = ?2 AND whole = ?3";
            self.column::<i64>(sql, (id, subagent.unwrap_or_default(), whole)).map(HashSet::from_iter)
        };
        Ok(Reader { shown: given(true)?, listed: given(false)?, context_since })
    }

    /// The agent has a fresh context: it was started, cleared or compacted.
    pub(super) fn reset_reader(&self, session: i64, at: i64) -> Result<()> {
        self.run("DELETE FROM given WHERE session_id = ?1", [session])?;
        self.run("UPDATE sessions SET context_since = ?2 WHERE id = ?1", (session, at)).map(drop)
    }

    pub fn note_injection(&self, project: ProjectId, injection: &Injection, at: Timestamp) -> Result<()> {
        self.run("UPDATE projects SET last_injection_at = ?2 WHERE id = ?1", (project, at.as_microsecond()))?;
        let Some((session, _)) = self.session_row(project, &injection.session)? else { return Ok(()) };
        for (id, whole) in
            injection.shown.iter().map(|id| (id, true)).chain(injection.listed.iter().map(|id| (id, false)))
        {
            self.run(
                "INSERT INTO given VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET whole = whole OR ?4",
                (session, injection.subagent.as_deref().unwrap_or_default(), id, whole),
            )?;
        }
        Ok(())
    }
}
