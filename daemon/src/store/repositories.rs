//! Knowing a project by its repository.
//!
//! Any folder can claim any remote and first commit. So a claim only chooses among the projects that have had that
//! very path, and those that came from another machine and have no folder here yet.

use super::{Db, ProjectId, Result};
use memward_memory::redact::Redacted;
use memward_memory::repository::{Fit, History};
use memward_protocol::project::Repository;

/// The projects that have, or once had, a folder on this machine.
const LOCAL: &str = "(SELECT project_id FROM folders UNION SELECT project_id FROM checkouts)";

/// One repository that has two projects.
pub struct Twins {
    /// It came from another machine.
    pub arrived: ProjectId,
    pub local: ProjectId,
}

impl Db {
    /// The project of the repository that is `seen` in `folder`, if it has one yet.
    pub(super) fn project_of_checkout(&self, folder: &str, seen: &Repository) -> Result<Option<ProjectId>> {
        let latest: Option<ProjectId> = self.value("SELECT project_id FROM folders WHERE path = ?1", [folder])?;
        let earlier: Vec<(ProjectId, Option<String>)> =
            self.all("SELECT project_id, checkout FROM checkouts WHERE path = ?1", [folder], |row| row.try_into())?;
        // A folder that was linked by hand, or before it was a repository, keeps its project whatever it holds.
        if latest.is_some_and(|latest| earlier.iter().all(|(project, _)| *project != latest)) {
            return Ok(latest);
        }
        let mut candidates = Vec::new();
        for (project, checkout) in earlier {
            let fit = History { checkout, repositories: self.repositories(project)? }.fit(seen);
            let is_latest = Some(project) == latest;
            if fit > Fit::NothingToCompare || (fit == Fit::NothingToCompare && is_latest) {
                candidates.push((fit, is_latest, project));
            }
        }
        match candidates.into_iter().max() {
            Some((_, _, project)) => Ok(Some(project)),
            None => self.value(
                &format!(
                    "SELECT project_id FROM repositories
                     WHERE remote = ?1 AND first_commit = ?2 AND project_id NOT IN {LOCAL} ORDER BY id"
                ),
                (&seen.remote, &seen.first_commit),
            ),
        }
    }

    /// Gives `folder` to the project whose repository is `seen` there. Nothing is written unless something is new.
    pub(super) fn note_checkout(&self, project: ProjectId, folder: &str, seen: &Repository) -> Result<()> {
        self.give_folder(project, folder)?;
        self.run(
            "INSERT INTO checkouts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET checkout = ?3 WHERE checkout IS NOT ?3",
            (folder, project, &seen.checkout),
        )?;
        self.learn_repositories(project, std::slice::from_ref(seen))
    }

    /// The project that has this session, among those that have had `folder`.
    pub(super) fn project_of_session_at(&self, folder: &str, session: &str) -> Result<Option<ProjectId>> {
        self.value(
            "SELECT project_id FROM checkouts JOIN sessions USING (project_id)
             WHERE path = ?1 AND name = ?2 ORDER BY last_at DESC",
            (folder, session),
        )
    }

    pub fn learn_repositories(&self, project: ProjectId, repositories: &[Repository]) -> Result<()> {
        for repository in repositories {
            repository.check()?;
            let added = self.run(
                "INSERT OR IGNORE INTO repositories (project_id, remote, first_commit)
                 SELECT ?1, coalesce(?2, ''), coalesce(?3, '') WHERE coalesce(?2, ?3) IS NOT NULL",
                (project, &repository.remote, &repository.first_commit),
            )?;
            if added > 0 {
                self.note_project_change(project)?;
            }
        }
        Ok(())
    }

    pub(super) fn repositories(&self, project: ProjectId) -> Result<Vec<Repository>> {
        self.all(
            "SELECT nullif(remote, ''), nullif(first_commit, '') FROM repositories WHERE project_id = ?1 ORDER BY id",
            [project],
            |row| Ok(Repository { remote: row.get(0)?, first_commit: row.get(1)?, checkout: None }),
        )
    }

    /// What another machine may know the project by. A second clone that nobody has linked gets nothing, or it would
    /// join the first by way of that machine.
    pub fn repositories_to_share(&self, project: ProjectId) -> Result<Vec<Repository>> {
        let mut shared = Vec::new();
        for repository in self.repositories(project)? {
            if self.project_of_repositories(std::slice::from_ref(&repository))? == Some(project) {
                shared.push(repository);
            }
        }
        Ok(shared)
    }

    /// The project that was first seen with both the remote and the first commit of one of these.
    pub fn project_of_repositories(&self, repositories: &[Repository]) -> Result<Option<ProjectId>> {
        for repository in repositories {
            repository.check()?;
            let sql = "SELECT project_id FROM repositories WHERE remote = ?1 AND first_commit = ?2 ORDER BY id";
            if let Some(project) = self.value(sql, (&repository.remote, &repository.first_commit))? {
                return Ok(Some(project));
            }
        }
        Ok(None)
    }

    /// The project here for one of another machine. If none agrees, it is a new one with no folder.
    pub fn project_from_elsewhere(&self, name: &Redacted<String>, repositories: &[Repository]) -> Result<ProjectId> {
        let project = match self.project_of_repositories(repositories)? {
            Some(project) => project,
            None => self.create_project(name)?,
        };
        self.learn_repositories(project, repositories)?;
        Ok(project)
    }

    /// Twins come about when a project arrives before the remote or the first commit of the one here is known.
    pub fn next_twins(&self) -> Result<Option<Twins>> {
        self.one(
            &format!(
                "SELECT arrived.project_id, here.project_id
                 FROM repositories arrived JOIN repositories here USING (remote, first_commit)
                 WHERE remote != '' AND first_commit != ''
                   AND arrived.project_id NOT IN {LOCAL} AND here.project_id IN {LOCAL}
                 ORDER BY here.id"
            ),
            [],
            |row| Ok(Twins { arrived: row.get(0)?, local: row.get(1)? }),
        )
    }

    /// Where both projects have claimed one repository, the earlier claim stays.
    pub(super) fn merge_repositories(&self, from: ProjectId, into: ProjectId) -> Result<()> {
        for sql in [
            "DELETE FROM repositories WHERE project_id IN (?1, ?2) AND id NOT IN
                 (SELECT min(id) FROM repositories WHERE project_id IN (?1, ?2) GROUP BY remote, first_commit)",
            "UPDATE repositories SET project_id = ?2 WHERE project_id = ?1",
            "UPDATE OR REPLACE checkouts SET project_id = ?2 WHERE project_id = ?1",
        ] {
            self.run(sql, (from, into))?;
        }
        Ok(())
    }
}
