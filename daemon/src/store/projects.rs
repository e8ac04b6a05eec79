//! Projects, their folders, and how far a request may reach.

use super::{Db, Result, json_at};
use memward_memory::redact::Redacted;
use memward_protocol::project::{Project, Repository};
use memward_protocol::{fingerprint, limits, problem::Problem, record::Within, text};
use rusqlite::types::{FromSql, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProjectId(pub(super) i64);

/// The projects that a request covers. In SQL it is a project's id, or NULL for all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    All,
    One(ProjectId),
}

impl Reach {
    /// For a folder in which nothing has been recorded. Ids start at 1.
    pub const NOTHING: Self = Self::One(ProjectId(0));

    /// The project, if it is only one.
    pub fn project(self) -> Option<ProjectId> {
        match self {
            Self::All => None,
            Self::One(project) => Some(project),
        }
    }

    pub fn includes(self, project: ProjectId) -> bool {
        self == Self::All || self == Self::One(project)
    }
}

fn no_such_project() -> Problem {
    Problem::not_found("there is no project of that name: `memward project list` shows them")
}

impl Db {
    pub fn project_named(&self, name: &str, allowed: Reach) -> Result<ProjectId> {
        Ok(self.find_name(name)?.filter(|project| allowed.includes(*project)).ok_or_else(no_such_project)?)
    }

    pub fn project_name(&self, project: ProjectId) -> Result<Option<String>> {
        self.value("SELECT name FROM projects WHERE id = ?1", [project])
    }

    pub fn project_ids(&self) -> Result<Vec<ProjectId>> {
        self.column("SELECT id FROM projects", [])
    }

    pub fn projects(&self, reach: Reach) -> Result<Vec<Project>> {
        let rows: Vec<(ProjectId, String, Vec<String>, i64)> = self.all(
            "SELECT id, name, (SELECT json_group_array(path) FROM folders WHERE project_id = id),
                 observations + summaries + prompts
             FROM projects WHERE ?1 IS NULL OR id = ?1 ORDER BY name",
            [reach],
            |row| Ok((row.get(0)?, row.get(1)?, json_at(row, 2)?, row.get(3)?)),
        )?;
        let mut projects = Vec::new();
        for (id, name, folders, records) in rows {
            projects.push(Project { name, folders, records: records as u64, repositories: self.repositories(id)? });
        }
        Ok(projects)
    }

    /// What a read `within` covers, for a caller who is held to `allowed`.
    pub fn reach(&self, within: &Within, allowed: Reach) -> Result<Reach> {
        match (&within.project, &within.folder) {
            (Some(name), _) if !name.is_empty() => self.project_named(name, allowed).map(Reach::One),
            (_, Some(folder)) => {
                Ok(self.project_in(folder, &within.repository, allowed)?.map_or(Reach::NOTHING, Reach::One))
            }
            _ => Ok(allowed),
        }
    }

    /// The project that a write `within` goes to, made if it is new.
    pub fn destination(&self, within: &Within, allowed: Reach) -> Result<ProjectId> {
        match (&within.project, &within.folder, allowed) {
            (Some(name), _, Reach::All) => self.find_name(&label(name))?.map_or_else(|| self.create_project(name), Ok),
            (Some(name), _, _) => self.project_named(name, allowed),
            (None, Some(folder), _) => self.project_for(folder, &within.repository, allowed),
            (None, None, Reach::One(project)) => Ok(project),
            (None, None, Reach::All) => Err(Problem::invalid("name a project or a folder to write to").into()),
        }
    }

    /// The project of the repository that is `seen` in `folder`, made if it is new. It is then the folder's latest.
    pub fn project_for(&self, folder: &str, seen: &Repository, allowed: Reach) -> Result<ProjectId> {
        let project = match self.project_in(folder, seen, allowed)? {
            Some(project) => project,
            None => {
                let project = self.create_project(name_of_folder(folder))?;
                self.give_folder(project, folder)?;
                project
            }
        };
        if is_heeded(seen, allowed) {
            self.note_checkout(project, folder, seen)?;
        }
        Ok(project)
    }

    /// The project of the repository that is `seen` in `folder`, if it has one yet.
    pub(super) fn project_in(&self, folder: &str, seen: &Repository, allowed: Reach) -> Result<Option<ProjectId>> {
        seen.check()?;
        if is_heeded(seen, allowed) { self.project_of_checkout(folder, seen) } else { self.project_at(folder, allowed) }
    }

    /// The first name of the project that a write `within` would go to.
    pub fn first_name(&self, within: &Within, allowed: Reach) -> Result<String> {
        let (known, wanted) = match (&within.project, &within.folder) {
            (Some(name), _) => (self.find_name(&label(name))?, &**name),
            (None, Some(folder)) => (self.project_in(folder, &within.repository, allowed)?, name_of_folder(folder)),
            (None, None) => (Some(self.destination(within, allowed)?), ""),
        };
        self.value("SELECT first_name FROM projects WHERE id = ?1", [known])?.map_or_else(|| self.free_name(wanted), Ok)
    }

    /// As `Placement` says.
    pub fn place(&self, name: &Redacted<String>, folder: Option<&str>, source: Option<&str>) -> Result<ProjectId> {
        let alias = source.map(|source| fingerprint(&[source, name]));
        let (aliased, linked): (Option<ProjectId>, bool) = self
            .one(
                "SELECT project_id, project_id IN (SELECT project_id FROM folders) FROM aliases WHERE fingerprint = ?1",
                [alias],
                |row| row.try_into(),
            )?
            .unwrap_or_default();
        let at_folder = folder.map(|folder| self.project_at(folder, Reach::All)).transpose()?.flatten();
        let unlinked = "SELECT id FROM projects WHERE name = ?1 AND id NOT IN (SELECT project_id FROM folders)";
        // An alias gives way to a folder once its project has one of its own.
        let aliased = if linked && folder.is_some() { None } else { aliased };
        let project = match aliased.or(at_folder) {
            Some(project) => project,
            None => self.value(unlinked, [label(name)])?.map_or_else(|| self.create_project(name), Ok)?,
        };
        if let (Some(folder), None) = (folder, at_folder) {
            self.link(project, folder, &Repository::default())?;
        }
        self.run("INSERT OR REPLACE INTO aliases SELECT ?1, ?2 WHERE ?1 IS NOT NULL", (alias, project))?;
        Ok(project)
    }

    /// Gives `folder` to the project, with the repository that is `seen` there, or else with the one that is seen next.
    pub fn link(&self, project: ProjectId, folder: &str, seen: &Repository) -> Result<()> {
        if !seen.is_unknown() {
            return self.note_checkout(project, folder, seen);
        }
        self.run("DELETE FROM checkouts WHERE path = ?1 AND project_id = ?2", (folder, project))?;
        self.give_folder(project, folder)
    }

    pub(super) fn give_folder(&self, project: ProjectId, folder: &str) -> Result<()> {
        if !folder.starts_with('/') || folder.len() > limits::PATH_BYTES {
            return Err(Problem::invalid("a folder must be an absolute path").into());
        }
        let sql =
            "INSERT INTO folders VALUES (?1, ?2) ON CONFLICT DO UPDATE SET project_id = ?2 WHERE project_id != ?2";
        self.run(sql, (folder, project)).map(drop)
    }

    /// The project of the repository that is `seen` in `folder`, if it has that folder and no other.
    pub fn project_only_at(&self, folder: &str, seen: &Repository) -> Result<Option<ProjectId>> {
        self.value(
            "SELECT project_id FROM folders WHERE project_id = ?2 GROUP BY 1 HAVING count(*) = 1 AND min(path) = ?1",
            (folder, self.project_in(folder, seen, Reach::All)?),
        )
    }

    pub fn rename_project(&self, project: ProjectId, name: &Redacted<String>) -> Result<()> {
        if name.trim().is_empty() || name.len() > limits::LABEL_BYTES {
            return Err(
                Problem::invalid(format!("a project's name has from 1 to {} bytes", limits::LABEL_BYTES)).into()
            );
        }
        let taken = Problem::conflict("another project has that name: choose another, or use `memward project merge`");
        let renamed = self.run("UPDATE OR IGNORE projects SET name = ?2 WHERE id = ?1", (project, label(name)))?;
        if renamed == 1 { Ok(()) } else { Err(taken.into()) }
    }

    /// A container sees its project under a path of its own, so to a limited caller an unknown folder is their project.
    pub(super) fn project_at(&self, folder: &str, allowed: Reach) -> Result<Option<ProjectId>> {
        match (self.value("SELECT project_id FROM folders WHERE path = ?1", [folder])?, allowed) {
            (Some(project), _) if allowed.includes(project) => Ok(Some(project)),
            (Some(_), _) => {
                Err(Problem::forbidden("this token is for another project: use one made for this one").into())
            }
            (None, Reach::One(project)) => Ok(Some(project)),
            (None, Reach::All) => Ok(None),
        }
    }

    fn find_name(&self, name: &str) -> Result<Option<ProjectId>> {
        self.value("SELECT id FROM projects WHERE name = ?1", [name])
    }

    fn free_name(&self, wanted: &str) -> Result<String> {
        let wanted = label(wanted);
        let mut name = wanted.clone();
        let mut suffix = 1;
        while self.find_name(&name)?.is_some() {
            suffix += 1;
            name = format!("{}-{suffix}", text::head(&wanted, limits::LABEL_BYTES - 8));
        }
        Ok(name)
    }

    pub(super) fn create_project(&self, wanted: &str) -> Result<ProjectId> {
        self.run("INSERT INTO projects (name, first_name) VALUES (?1, ?1)", [self.free_name(wanted)?])?;
        Ok(ProjectId(self.connection.last_insert_rowid()))
    }
}

/// A token that is held to a project gains nothing and changes nothing by naming a repository.
fn is_heeded(seen: &Repository, allowed: Reach) -> bool {
    allowed == Reach::All && !seen.is_unknown()
}

fn name_of_folder(folder: &str) -> &str {
    // A bare repository among its worktrees is called after the folder that holds them all.
    let folder = folder.strip_suffix("/.bare").unwrap_or(folder);
    let name = Path::new(folder).file_name().and_then(|name| name.to_str()).unwrap_or("root");
    name.strip_suffix(".git").unwrap_or(name)
}

fn label(name: &str) -> String {
    let line = text::one_line(name);
    if line.is_empty() { "unnamed".into() } else { text::head(&line, limits::LABEL_BYTES).into() }
}

impl ToSql for ProjectId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

impl FromSql for ProjectId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

impl ToSql for Reach {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::All => rusqlite::types::Null.to_sql(),
            Self::One(project) => project.to_sql(),
        }
    }
}
