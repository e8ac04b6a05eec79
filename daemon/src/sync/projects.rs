//! Finding the project here for each project of a batch.

use crate::ingest::projects;
use crate::state::State;
use crate::store::{Db, ProjectId, Reach, Result};
use memward_memory::redact::Redacted;
use memward_protocol::project::PERSONAL;
use memward_protocol::record::Within;
use memward_protocol::sync::SharedProject;

/// Gives the project's uids to the one here. If there is none, it is made when the batch has something `to_store` in it.
pub async fn meet(state: &State, theirs: SharedProject, to_store: bool) -> Result<()> {
    let name = state.redactor.text(theirs.name.clone());
    let known = state.store.write(move |db| find_or_make(db, &name, &theirs, to_store)).await?;
    let Some((&project, others)) = known.split_first() else { return Ok(()) };
    // The other machine knows that these are one project.
    for &other in others {
        projects::merge(state, other, project).await?;
    }
    projects::join_twins(state).await
}

fn find_or_make(db: &Db, name: &Redacted<String>, theirs: &SharedProject, to_store: bool) -> Result<Vec<ProjectId>> {
    let mut known = db.projects_with_uids(&theirs.uids)?;
    let is_personal = **name == PERSONAL;
    if known.is_empty() {
        let is_here = db.project_of_repositories(&theirs.repositories)?.is_some();
        // That two projects are one must be kept for their records, which may come later and name only one each.
        let joins_two = theirs.uids.len() > 1 && !is_forgotten(db, theirs)?;
        if !(to_store || is_here || joins_two) {
            return Ok(known);
        }
        known.push(if is_personal {
            db.destination(&Within { project: Some(PERSONAL.into()), ..Within::default() }, Reach::All)?
        } else {
            db.project_from_elsewhere(name, &theirs.repositories)?
        });
    }
    let personal = db.personal_project(Reach::All)?;
    known.retain(|project| (Some(*project) == personal) == is_personal);
    if let Some(&project) = known.first() {
        db.learn_repositories(project, &theirs.repositories)?;
        db.add_project_uids(project, &theirs.uids)?;
    }
    Ok(known)
}

/// Whether the project was forgotten as a whole, on any machine.
pub fn is_forgotten(db: &Db, project: &SharedProject) -> Result<bool> {
    for uid in &project.uids {
        if db.is_forgotten(uid)? {
            return Ok(true);
        }
    }
    Ok(false)
}
