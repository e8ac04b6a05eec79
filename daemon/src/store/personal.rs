//! The project that holds the personal notes.
//!
//! To the rest of the store it is a project like any other. So a token that is held to a project is kept from it by the
//! same `Reach` that keeps it from all others.

use super::{Db, ProjectId, Reach, Result};
use memward_memory::{record::Draft, trust};
use memward_protocol::{problem::Problem, project::PERSONAL, record::Kind, text};

/// Refuses to treat the personal notes as a project that has folders, tokens or another name.
pub fn refuse_if_personal(name: &str) -> std::result::Result<(), Problem> {
    if text::one_line(name) == PERSONAL {
        return Err(Problem::conflict(format!(
            "{PERSONAL} is kept for your personal notes, and has no folder, token or other name: name another project"
        )));
    }
    Ok(())
}

impl Db {
    /// Returns `None` before the first personal note, and to a caller who is held to a project.
    pub fn personal_project(&self, allowed: Reach) -> Result<Option<ProjectId>> {
        if allowed != Reach::All {
            return Ok(None);
        }
        self.value("SELECT id FROM projects WHERE name = ?1", [PERSONAL])
    }

    /// Every new record passes here, so no route and no file can put other words in the personal project.
    pub(super) fn check_personal(&self, project: ProjectId, draft: &Draft) -> Result<()> {
        let is_a_persons_note = draft.content.kind == Kind::Observation && trust::may_be_personal(&draft.standing);
        if !is_a_persons_note && self.personal_project(Reach::All)? == Some(project) {
            let why = "only a person makes a personal note: run `memward remember --everywhere` in a terminal";
            return Err(Problem::forbidden(why).into());
        }
        Ok(())
    }
}
