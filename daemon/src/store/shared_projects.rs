//! Projects as one person's machines know them.
//!
//! Each machine gives a project a random uid. When two projects turn out to be one, it has both uids from then on.

use super::{Author, Db, ProjectId, Result, Subject, json};
use memward_protocol::fingerprint;
use memward_protocol::sync::SharedProject;

impl Db {
    pub(super) fn give_projects_uids(&self) -> Result<()> {
        let sql = "INSERT INTO project_uids SELECT lower(hex(randomblob(10))), id FROM projects
                   WHERE id NOT IN (SELECT project_id FROM project_uids)";
        self.run(sql, []).map(drop)
    }

    /// The first is the one that names it in a batch.
    fn project_uids(&self, project: ProjectId) -> Result<Vec<String>> {
        self.column("SELECT uid FROM project_uids WHERE project_id = ?1 ORDER BY uid", [project])
    }

    pub fn shared_project(&self, project: ProjectId) -> Result<SharedProject> {
        Ok(SharedProject {
            uids: self.project_uids(project)?,
            name: self.project_name(project)?.unwrap_or_default(),
            repositories: self.repositories_to_share(project)?,
        })
    }

    /// The projects that have one of these uids. Those with a folder here come first, and then the oldest.
    pub fn projects_with_uids(&self, uids: &[String]) -> Result<Vec<ProjectId>> {
        self.column(
            "SELECT DISTINCT project_id FROM project_uids WHERE uid IN (SELECT value FROM json_each(?1))
             ORDER BY project_id NOT IN (SELECT project_id FROM folders), project_id",
            [json(&uids)],
        )
    }

    /// If the project here has other uids too, the other machines are told that all are one.
    pub fn add_project_uids(&self, project: ProjectId, uids: &[String]) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO project_uids SELECT value, ?2 FROM json_each(?1)";
        let added = self.run(sql, (json(&uids), project))?;
        if added > 0 && self.project_uids(project)?.len() > uids.len() {
            self.note_project_change(project)?;
        }
        Ok(())
    }

    /// A project that has no uid has never been sent, and will be described along with its first record.
    pub(super) fn note_project_change(&self, project: ProjectId) -> Result<()> {
        match self.project_uids(project)?.first() {
            Some(uid) => self.note_change(Subject::Project, uid, Author::ThisMachine),
            None => Ok(()),
        }
    }

    pub(super) fn merge_project_uids(&self, from: ProjectId, into: ProjectId) -> Result<()> {
        self.run("UPDATE project_uids SET project_id = ?2 WHERE project_id = ?1", (from, into))?;
        self.note_project_change(into)
    }

    /// Leaves tombstones for a project that is being removed, so that a mere mention does not bring its name back.
    pub(super) fn forget_project_uids(&self, project: ProjectId) -> Result<()> {
        for uid in self.project_uids(project)? {
            self.add_tombstone(fingerprint(&[&uid]), Author::ThisMachine)?;
        }
        Ok(())
    }
}
