//! Listing, placing, linking, renaming and merging projects.

use super::call::Call;
use crate::ingest::projects;
use crate::store::{ProjectId, Reach, refuse_if_personal};
use memward_protocol::problem::Problem;
use memward_protocol::project::{Placement, Project, ProjectChange, Projects};

pub async fn list(call: Call) -> Result<Projects, Problem> {
    let allowed = call.allowed();
    Ok(Projects { projects: call.state.store.read(move |db| db.projects(allowed)).await? })
}

pub async fn place(call: Call) -> Result<Project, Problem> {
    let Placement { name, folder, source } = call.json()?;
    if folder.is_some() {
        refuse_if_personal(&name)?;
    }
    let name = call.state.redactor.text(name);
    call.did("placed a project for an import");
    let project = call.state.store.write(move |db| db.place(&name, folder.as_deref(), source.as_deref())).await?;
    described(&call, project).await
}

pub async fn change(call: Call) -> Result<Project, Problem> {
    let change = call.json()?;
    call.did(match change {
        ProjectChange::Rename(_) => "renamed a project",
        ProjectChange::Link(_) => "linked a folder to a project",
        ProjectChange::MergeInto(_) => "merged two projects",
    });
    let project = projects::change(&call.state, call.parameter.clone(), change, call.query()?).await?;
    described(&call, project).await
}

async fn described(call: &Call, project: ProjectId) -> Result<Project, Problem> {
    let found = call.state.store.read(move |db| db.projects(Reach::One(project))).await?.pop();
    found.ok_or_else(|| Problem::conflict("the project was forgotten meanwhile"))
}
