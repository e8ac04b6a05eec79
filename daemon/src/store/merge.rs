//! Merging one project into another, a step at a time. After a crash both exist, and merging again finishes.

use super::index::Entry;
use super::{Db, ProjectId, Result};

/// The index keeps a project's postings together, so each record is erased there and written anew.
const RECORDS_PER_STEP: i64 = 100;

impl Db {
    /// Returns whether `from` is gone.
    pub fn merge_step(&self, from: ProjectId, into: ProjectId) -> Result<bool> {
        let ids = self.record_ids("SELECT id FROM records WHERE project_id = ?1 LIMIT ?2", (from, RECORDS_PER_STEP))?;
        let mut old = Vec::new();
        let mut new = Vec::new();
        for &id in &ids {
            let content = self.content(id)?;
            old.push(Entry::of(from, id, &content));
            new.push(Entry::of(into, id, &content));
            self.tally(from, content.kind, -1)?;
            self.tally(into, content.kind, 1)?;
            self.run("UPDATE records SET project_id = ?2 WHERE id = ?1", (id.0, into))?;
            self.run("UPDATE notable_files SET project_id = ?2 WHERE record_id = ?1", (id.0, into))?;
            self.run("UPDATE vectors SET project_id = ?2 WHERE record_id = ?1", (id.0, into))?;
        }
        self.in_bulk(|db| db.unindex(&old))?;
        self.index(&new)?;
        if !ids.is_empty() {
            return Ok(false);
        }
        for sql in [
            "UPDATE OR IGNORE sessions SET project_id = ?2 WHERE project_id = ?1",
            // What is left are sessions that both projects have.
            "UPDATE turns SET session_id = kept.id FROM sessions twin JOIN sessions kept USING (name)
             WHERE twin.id = session_id AND twin.project_id = ?1 AND kept.project_id = ?2",
            "UPDATE folders SET project_id = ?2 WHERE project_id = ?1",
            "UPDATE aliases SET project_id = ?2 WHERE project_id = ?1",
            "UPDATE given_texts SET project_id = ?2 WHERE project_id = ?1",
            "INSERT INTO usage SELECT ?2, at, injections, bytes, searches, opens FROM usage WHERE project_id = ?1
             ON CONFLICT DO UPDATE SET injections = injections + excluded.injections, bytes = bytes + excluded.bytes,
                 searches = searches + excluded.searches, opens = opens + excluded.opens",
            "UPDATE audit SET project_id = ?2 WHERE project_id = ?1",
            "UPDATE projects SET (captured, last_event_at, last_injection_at) =
                 (SELECT sum(captured), max(last_event_at), max(last_injection_at) FROM projects WHERE id IN (?1, ?2))
             WHERE id = ?2",
        ] {
            self.run(sql, (from, into))?;
        }
        self.merge_repositories(from, into)?;
        self.merge_project_uids(from, into)?;
        self.run("DELETE FROM projects WHERE id = ?1", [from])?;
        Ok(true)
    }
}
