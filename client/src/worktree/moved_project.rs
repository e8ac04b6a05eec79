//! Other projects that may be this folder's memory: imported under its name, left behind by a move or a new clone, or
//! recorded in a folder around it.
//!
//! A name or a remote is no proof, and a folder can claim any, so the user is only ever offered the link.

use std::ffi::OsStr;
use std::path::Path;

use memward_agents::shell::quote;
use memward_protocol::project::{Project, Repository};
use memward_protocol::recall::Recall;
use memward_protocol::text::{counted, one_line};

use super::git::remote;
use super::workspace::{Workspace, is_home_above};

/// With more records than this, the user has chosen to keep a second clone apart.
pub const YOUNG_RECORDS: u64 = 30;
const MOST_NAMED: usize = 3;

/// A sentence that offers to give this folder the memory of the project that it may be.
pub fn offer(here: &Workspace, repository: &Repository, recall: &Recall) -> Option<String> {
    let is_own = |project: &Project| recall.project.as_ref() == Some(&project.name);
    let own_records = recall.projects.iter().find(|project| is_own(project)).map_or(0, |own| own.records);
    let is_young = own_records < YOUNG_RECORDS;
    let others = Vec::from_iter(recall.projects.iter().filter(|project| !is_own(project) && project.records > 0));

    if is_young && let Some(remedy) = offer_trust(here) {
        return Some(remedy);
    }
    let likely = others.iter().find(|project| {
        let may_have_moved = is_namesake_without_folder(project, here);
        if is_young {
            is_same_repository(project, here, repository) || (may_have_moved && !has_other_remote(project, repository))
        } else {
            may_have_moved && agrees(project, repository) != Some(false)
        }
    });
    if let Some(Project { name, records, .. }) = likely {
        let records = counted(*records, "record");
        return Some(format!("if this is the project {name} ({records}), run `memward project link {}`", quote(name)));
    }
    if is_young && let Some(Project { name, records, .. }) = project_around(here, &others) {
        let records = counted(*records, "record");
        return Some(format!(
            "sessions that start above this repository are kept in the project {name} ({records}): to share one memory, \
             run `memward project link {}`",
            quote(name)
        ));
    }
    if own_records > 0 {
        return None;
    }
    let is_candidate = |project: &&Project| {
        lies_beneath(project, here) || (has_no_folder(project) && agrees(project, repository) != Some(false))
    };
    let candidates = others.into_iter().filter(is_candidate).take(MOST_NAMED);
    let names = Vec::from_iter(candidates.map(|project| project.name.as_str()));
    let argument = match names[..] {
        [] => return None,
        [only] => quote(only),
        _ => "NAME".into(),
    };
    Some(format!("if this is the project {}, run `memward project link {argument}`", names.join(" or ")))
}

fn offer_trust(here: &Workspace) -> Option<String> {
    let root = here.foreign_root.as_ref().filter(|_| here.common.is_none())?;
    Some(format!(
        "the repository around this folder is another user's, so the folder has a memory of its own: if you trust it, \
         run `git config --global --add safe.directory {}`",
        quote(&one_line(&root.to_string_lossy()))
    ))
}

fn is_namesake_without_folder(project: &Project, here: &Workspace) -> bool {
    let is_namesake = Path::new(&here.folder).file_name().is_some_and(|name| has_name(project, name));
    is_namesake && has_no_folder(project)
}

/// Another first commit alone does not rule a project out, because a history can be started over.
fn has_other_remote(project: &Project, seen: &Repository) -> bool {
    let mut remotes = project.repositories.iter().filter_map(|known| known.remote.as_ref()).peekable();
    seen.remote.as_ref().is_some_and(|seen| remotes.peek().is_some() && remotes.all(|known| known != seen))
}

fn is_same_repository(project: &Project, here: &Workspace, repository: &Repository) -> bool {
    here.claimed.as_ref().is_some_and(|claimed| has_folder(project, claimed))
        || agrees(project, repository) == Some(true)
        || repository.remote.as_ref().is_some_and(|remote| is_clone_of(project, remote))
}

/// Whether the project was seen with this remote or first commit. Returns `None` if there is nothing to compare.
fn agrees(project: &Project, seen: &Repository) -> Option<bool> {
    let compare = |known: &Option<String>, seen: &Option<String>| Some(known.as_ref()? == seen.as_ref()?);
    let compare_both =
        |known: &Repository| compare(&known.remote, &seen.remote).max(compare(&known.first_commit, &seen.first_commit));
    project.repositories.iter().filter_map(compare_both).max()
}

/// Whether one of the project's folders is this remote, or was cloned from it.
fn is_clone_of(project: &Project, wanted: &str) -> bool {
    let has_remote = |common: &Path| remote::of(common).as_deref() == Some(wanted);
    project.folders.iter().map(Path::new).any(|folder| {
        // A project that has had no session since 0.1.0 is not known by its repository yet.
        let is_unknown = project.repositories.is_empty();
        remote::for_folder(folder) == wanted || (is_unknown && (has_remote(&folder.join(".git")) || has_remote(folder)))
    })
}

/// The project of the nearest folder that holds this repository, such as a submodule's parent.
fn project_around<'a>(here: &Workspace, others: &[&'a Project]) -> Option<&'a Project> {
    here.common.as_ref()?;
    let with_folder = |folder: &Path| others.iter().copied().find(|project| has_folder(project, folder));
    for folder in here.root.ancestors().skip(1).take_while(|folder| !is_home_above(folder, &here.root)) {
        // The top of a worktree is not its project's folder.
        let is_top = folder.join(".git").is_file();
        let project = if is_top { with_folder(Workspace::of(folder).folder.as_ref()) } else { with_folder(folder) };
        if project.is_some() {
            return project;
        }
    }
    None
}

/// Whether this is a plain folder above one of the project's.
fn lies_beneath(project: &Project, here: &Workspace) -> bool {
    let is_beneath = |folder: &Path| folder.starts_with(&here.root) && !is_home_above(&here.root, folder);
    here.common.is_none() && project.folders.iter().map(Path::new).any(is_beneath)
}

fn has_folder(project: &Project, wanted: &Path) -> bool {
    project.folders.iter().any(|folder| Path::new(folder) == wanted)
}

fn has_no_folder(project: &Project) -> bool {
    !project.folders.iter().any(|folder| Path::new(folder).is_dir())
}

fn has_name(project: &Project, name: &OsStr) -> bool {
    // An import whose name was taken has a number after it.
    let numbered = project.name.rsplit_once('-').filter(|(_, suffix)| suffix.parse::<u8>().is_ok());
    *project.name == *name
        || numbered.is_some_and(|(stem, _)| *stem == *name)
        || project.folders.iter().any(|folder| Path::new(folder).file_name() == Some(name))
}
