//! Other projects that may be this folder's memory: imported under its name, or left behind by a move or a new clone.
//!
//! A name or a remote is no proof, and a folder can claim any, so the user is only ever offered the link.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use memward_agents::shell::quote;
use memward_config::paths::open_regular;
use memward_protocol::project::Project;
use memward_protocol::text::counted;

use super::Workspace;

/// With more records than this, the user has chosen to keep a second clone apart.
pub const YOUNG_RECORDS: u64 = 30;
const MOST_NAMED: usize = 3;
const GIT_CONFIG_BYTES: u64 = 64 * 1024;

/// A sentence that offers to link this folder to the project that it may be.
pub fn offer(here: &Workspace, projects: &[Project]) -> Option<String> {
    let folder_name = Path::new(&here.folder).file_name()?;
    let is_own = |project: &Project| project.folders.contains(&here.folder);
    let own_records = projects.iter().find(|project| is_own(project)).map_or(0, |own| own.records);
    let others = projects.iter().filter(|project| !is_own(project) && project.records > 0);

    let remote = if own_records < YOUNG_RECORDS { first_remote(&here.folder) } else { None };
    let likely = others.clone().find(|project| {
        let has_moved = has_name(project, folder_name) && has_no_folder(project);
        has_moved || remote.as_deref().is_some_and(|remote| is_clone_of(project, remote))
    });
    if let Some(Project { name, records, .. }) = likely {
        let records = counted(*records, "record");
        return Some(format!("if this is the project {name} ({records}), run `memward project link {}`", quote(name)));
    }
    if own_records > 0 {
        return None;
    }
    let without_folder = others.filter(|project| has_no_folder(project)).take(MOST_NAMED);
    let names = Vec::from_iter(without_folder.map(|project| project.name.as_str()));
    let argument = match names[..] {
        [] => return None,
        [only] => quote(only),
        _ => "NAME".into(),
    };
    Some(format!("if this is the project {}, run `memward project link {argument}`", names.join(" or ")))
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

/// Whether one of the project's folders is this remote, or was cloned from it.
fn is_clone_of(project: &Project, remote: &str) -> bool {
    project.folders.iter().any(|folder| folder == remote || first_remote(folder).as_deref() == Some(remote))
}

fn first_remote(folder: &str) -> Option<String> {
    let mut config = String::new();
    let file = open_regular(&Path::new(folder).join(".git/config"))?;
    file.take(GIT_CONFIG_BYTES).read_to_string(&mut config).ok()?;
    let from_first_remote = config.lines().skip_while(|line| !line.starts_with("[remote "));
    let (_, url) = from_first_remote.filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "url")?;
    Some(url.trim().trim_end_matches("/.").trim_end_matches(".git").trim_end_matches('/').into())
}
