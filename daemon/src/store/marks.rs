//! What is noted about records: pins, approvals, what replaced what, and which files they are about.

use super::{Db, ProjectId, Reach, Result, name_at, optional_name_at};
use memward_config::Trust;
use memward_memory::{record::RecordId, trust, turn::TurnId};
use memward_protocol::problem::Problem;
use memward_protocol::record::{Concept, Content, Kind, Origin, RecordType, Standing};

/// A record about more files than this is not about any one of them.
const FILES_OF_A_NOTE: usize = 6;

/// The condition of the index `records_unapproved`, spelled as it is there, within one project.
const UNAPPROVED: &str = "FROM records INDEXED BY records_unapproved
    WHERE project_id = ?1 AND kind = 'observation' AND NOT approved
      AND superseded_by IS NULL AND (origin IN ('external', 'imported') OR exposed OR exposed_earlier OR speaker = 'proposal')";

impl Db {
    pub fn set_marks(&self, id: RecordId, standing: &Standing) -> Result<()> {
        let sql = "UPDATE records SET pinned = ?2, approved = ?3 WHERE id = ?1";
        self.revising(id, || self.run(sql, (id.0, standing.pinned, standing.approved))).map(drop)
    }

    pub fn set_hidden(&self, id: RecordId, hidden: bool) -> Result<()> {
        let sql = "UPDATE records SET hidden = ?2 WHERE id = ?1 AND hidden != ?2";
        self.revising(id, || self.run(sql, (id.0, hidden))).map(drop)
    }

    pub fn set_promoted(&self, id: RecordId, promoted: bool) -> Result<()> {
        let sql = "UPDATE records SET promoted = ?2 WHERE id = ?1 AND promoted != ?2";
        self.revising(id, || self.run(sql, (id.0, promoted))).map(drop)
    }

    pub fn note_corrected(&self, id: RecordId) -> Result<()> {
        let sql = "UPDATE records SET corrected_through = created_at WHERE id = ?1";
        self.revising(id, || self.run(sql, [id.0])).map(drop)
    }

    /// Whether anything of the turn was hidden, promoted or corrected.
    pub fn is_curated(&self, turn: TurnId) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM records INDEXED BY records_curated WHERE turn_id = ?1 AND (hidden OR promoted OR corrected_through IS NOT NULL)",
            [turn.0],
        )
    }

    /// Both records must be of one project, and no record may come to replace itself. The caller asks the trust table.
    pub fn supersede(&self, old: RecordId, new: RecordId) -> Result<()> {
        if !self.revising(old, || self.try_to_supersede(old, new))? {
            let why = "a record can only be replaced by another of its project that it does not itself replace";
            return Err(Problem::conflict(why).into());
        }
        Ok(())
    }

    pub(super) fn try_to_supersede(&self, old: RecordId, new: RecordId) -> Result<bool> {
        let changed = self.run(
            "WITH RECURSIVE chain (id) AS (SELECT ?2 UNION SELECT superseded_by FROM records JOIN chain USING (id))
             UPDATE records SET superseded_by = ?2 WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM chain WHERE chain.id = ?1)
                 AND project_id = (SELECT project_id FROM records WHERE id = ?2)",
            (old.0, new.0),
        )?;
        Ok(changed > 0)
    }

    /// The records that this one replaces.
    pub(super) fn replaced_by(&self, id: RecordId) -> Result<Vec<RecordId>> {
        self.record_ids("SELECT id FROM records WHERE superseded_by = ?1", [id.0])
    }

    pub fn make_current(&self, id: RecordId) -> Result<()> {
        self.revising(id, || self.run("UPDATE records SET superseded_by = NULL WHERE id = ?1", [id.0])).map(drop)
    }

    pub fn mark_dead_end(&self, id: RecordId) -> Result<()> {
        self.run("UPDATE records SET dead_end = 1 WHERE id = ?1", [id.0])?;
        let sql = "UPDATE bodies SET content = json_set(content, '$.dead_end', json('true')) WHERE record_id = ?1";
        self.revising(id, || self.run(sql, [id.0])).map(drop)
    }

    /// The observations of these origins that wait for approval.
    pub fn held_back_of(&self, origins: &[Origin], reach: Reach, level: Trust) -> Result<Vec<(RecordId, Standing)>> {
        // Where the table lets imported records through, a large import must not be read at every session start.
        let skips_imported = !trust::is_held_back(&trust::imported_standing(&Standing::default()), level);
        let origins = origins.iter().filter(|origin| **origin != Origin::Imported || !skips_imported);
        let origins = Vec::from_iter(origins.map(|origin| format!("'{origin}'"))).join(", ");
        let projects = match reach {
            Reach::One(project) => vec![project],
            Reach::All => self.project_ids()?,
        };
        let sql = format!(
            "SELECT id, origin, exposed, exposed_earlier, speaker {UNAPPROVED} AND origin IN ({origins}) AND NOT hidden"
        );
        let mut held = Vec::new();
        for project in projects {
            let unapproved = self.all(&sql, [project], |row| {
                let standing = Standing {
                    origin: name_at(row, 1)?,
                    exposed: row.get(2)?,
                    exposed_earlier: row.get(3)?,
                    speaker: optional_name_at(row, 4)?,
                    ..Standing::default()
                };
                Ok((RecordId(row.get(0)?), standing))
            })?;
            held.extend(unapproved.into_iter().filter(|(_, standing)| trust::is_held_back(standing, level)));
        }
        Ok(held)
    }

    /// Files a decision or a trap under the files that it is about.
    pub(super) fn file_under_paths(&self, project: ProjectId, id: RecordId, content: &Content) -> Result<()> {
        let is_notable =
            content.record_type == RecordType::Decision || content.dead_end || content.has(Concept::Gotcha);
        let paths = if content.files_modified.is_empty() { &content.files_read } else { &content.files_modified };
        if !is_notable || content.kind != Kind::Observation || paths.len() > FILES_OF_A_NOTE {
            return Ok(());
        }
        for path in paths {
            self.run("INSERT OR IGNORE INTO notable_files VALUES (?1, ?2, ?3)", (project, path, id.0))?;
        }
        Ok(())
    }

    /// The newest come first.
    pub fn notable_about(&self, project: ProjectId, path: &str) -> Result<Vec<RecordId>> {
        self.record_ids(
            "SELECT record_id FROM notable_files WHERE project_id = ?1 AND path = ?2 ORDER BY record_id DESC LIMIT 20",
            (project, path),
        )
    }
}
