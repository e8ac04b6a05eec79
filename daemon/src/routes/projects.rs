//! Listing, placing, linking, renaming and merging projects.

use super::call::Call;
use crate::store::{Db, ProjectId, Reach};
use memward_protocol::problem::Problem;
use memward_protocol::project::{Placement, Project, ProjectChange, Projects};

pub async fn list(call: Call) -> Result<Projects, Problem> {
    let limit = call.limit();
    Ok(Projects { projects: call.state.store.read(move |db| db.projects(limit)).await? })
}

pub async fn place(call: Call) -> Result<Project, Problem> {
    let Placement { name, folder, source } = call.json()?;
    let name = call.state.redactor.text(name);
    call.did("placed a project for an import");
    described(&call, call.state.store.write(move |db| db.place(&name, folder.as_deref(), source.as_deref())).await?)
        .await
}

pub async fn change(call: Call) -> Result<Project, Problem> {
    let (change, store) = (call.json()?, &call.state.store);
    let named = |name: String| store.read(move |db| db.project_named(&name, Reach::All));
    let mut project = named(call.parameter.clone()).await?;
    match change {
        ProjectChange::Rename(name) => {
            call.did("renamed a project");
            let name = call.state.redactor.text(name);
            store.write(move |db| db.rename_project(project, &name)).await?;
        }
        ProjectChange::Link(folder) => {
            call.did("linked a folder to a project");
            let place = folder.clone();
            match store.read(move |db| db.project_only_at(&place)).await? {
                Some(own) if own != project => merge(&call, own, project).await?,
                _ => store.write(move |db| db.link(project, &folder)).await?,
            }
        }
        ProjectChange::MergeInto(name) => {
            call.did("merged two projects");
            let into = named(name).await?;
            if into == project {
                return Err(Problem::invalid("a project cannot be merged into itself: name two"));
            }
            merge(&call, std::mem::replace(&mut project, into), into).await?;
        }
    }
    described(&call, project).await
}

async fn merge(call: &Call, from: ProjectId, into: ProjectId) -> Result<(), Problem> {
    while !call.state.store.write(move |db| db.merge_step(from, into)).await? {}
    call.state.tokens.keep_only_for(&call.state.store.read(Db::project_ids).await?)
}

async fn described(call: &Call, project: ProjectId) -> Result<Project, Problem> {
    let found = call.state.store.read(move |db| db.projects(Reach::One(project))).await?.pop();
    found.ok_or_else(|| Problem::conflict("the project was forgotten meanwhile"))
}
