//! Linking, renaming and merging projects.

use crate::derive::reindex;
use crate::state::State;
use crate::store::{Db, ProjectId, Reach, Result, refuse_if_personal};
use memward_protocol::problem::Problem;
use memward_protocol::project::{ProjectChange, Repository};

/// Returns the project that holds the records afterwards. `seen` is the repository in a folder that is linked.
pub async fn change(state: &State, name: String, change: ProjectChange, seen: Repository) -> Result<ProjectId> {
    let named = |name: String| state.store.read(move |db| db.project_named(&name, Reach::All));
    refuse_if_personal(&name)?;
    if let ProjectChange::Rename(other) | ProjectChange::MergeInto(other) = &change {
        refuse_if_personal(other)?;
    }
    let project = named(name).await?;
    match change {
        ProjectChange::Rename(name) => {
            let name = state.redactor.text(name);
            state.store.write(move |db| db.rename_project(project, &name)).await?;
            Ok(project)
        }
        ProjectChange::Link(folder) => {
            link(state, project, folder, seen).await?;
            Ok(project)
        }
        ProjectChange::MergeInto(name) => {
            let into = named(name).await?;
            if into == project {
                return Err(Problem::invalid("a project cannot be merged into itself: name two").into());
            }
            merge(state, project, into).await?;
            Ok(into)
        }
    }
}

async fn link(state: &State, project: ProjectId, folder: String, seen: Repository) -> Result<()> {
    let place = folder.clone();
    let repository = seen.clone();
    match state.store.read(move |db| db.project_only_at(&place, &repository)).await? {
        Some(own) if own != project => merge(state, own, project).await,
        _ => state.store.write(move |db| db.link(project, &folder, &seen)).await,
    }
}

/// Merges each project that came from another machine into the one here that has turned out to be the same repository.
pub async fn join_twins(state: &State) -> Result<()> {
    while let Some(twins) = state.store.read(Db::next_twins).await? {
        merge(state, twins.arrived, twins.local).await?;
    }
    Ok(())
}

pub async fn merge(state: &State, from: ProjectId, into: ProjectId) -> Result<()> {
    reindex::finish(state).await?;
    while !state.store.write(move |db| db.merge_step(from, into)).await? {}
    state.store.scour().await?;
    Ok(state.tokens.keep_only_for(&state.store.read(Db::project_ids).await?)?)
}
