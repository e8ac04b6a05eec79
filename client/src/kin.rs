//! Other projects that may be this folder's memory: imported under its name, or left behind by a move or a new clone.
//!
//! A name or a remote is no proof, and a folder can claim any, so the user is only ever offered the link.

use crate::shell::quote;
use crate::workspace::{self, Workspace};
use memward_protocol::{project::Project, text::counted};
use std::io::Read;
use std::path::Path;

/// With more records than this, the user has chosen to keep a second clone apart.
pub const YOUNG_RECORDS: u64 = 30;
const MOST_NAMED: usize = 3;

pub fn offer(here: &Workspace, projects: &[Project]) -> Option<String> {
    let (own, others): (Vec<_>, Vec<_>) = projects.iter().partition(|project| project.folders.contains(&here.folder));
    let others = others.into_iter().filter(|project| project.records > 0);
    let (own_records, name) = (own.first().map_or(0, |own| own.records), Path::new(&here.folder).file_name()?);
    let homeless = |project: &Project| !project.folders.iter().any(|folder| Path::new(folder).is_dir());
    let namesake = |project: &Project| {
        // An import whose name was taken has a suffix.
        let stem =
            project.name.rsplit_once('-').filter(|(_, suffix)| suffix.parse::<u8>().is_ok()).map(|(stem, _)| stem);
        *project.name == *name
            || stem.is_some_and(|stem| *stem == *name)
            || project.folders.iter().any(|folder| Path::new(folder).file_name() == Some(name))
    };
    let remote = (own_records < YOUNG_RECORDS).then(|| first_remote(&here.folder)).flatten();
    let cloned = |project: &Project| {
        let same = |remote: &String, folder: &String| remote == folder || first_remote(folder).as_ref() == Some(remote);
        remote.as_ref().is_some_and(|remote| project.folders.iter().any(|folder| same(remote, folder)))
    };
    if let Some(kin) = others.clone().find(|project| (namesake(project) && homeless(project)) || cloned(project)) {
        let records = counted(kin.records, "record");
        return Some(format!(
            "if this is the project {} ({records}), run `memward project link {}`",
            kin.name,
            quote(&kin.name)
        ));
    }
    let strays = Vec::from_iter(others.filter(|project| own_records == 0 && homeless(project)).take(MOST_NAMED));
    let names = Vec::from_iter(strays.iter().map(|project| &*project.name)).join(" or ");
    let argument = if let [only] = &strays[..] { quote(&only.name) } else { "NAME".into() };
    (!strays.is_empty()).then(|| format!("if this is the project {names}, run `memward project link {argument}`"))
}

fn first_remote(folder: &str) -> Option<String> {
    let mut config = String::new();
    workspace::open_regular(&Path::new(folder).join(".git/config"))?
        .take(64 * 1024)
        .read_to_string(&mut config)
        .ok()?;
    let mut settings =
        config.lines().skip_while(|line| !line.starts_with("[remote ")).filter_map(|line| line.split_once('='));
    let (_, url) = settings.find(|(key, _)| key.trim() == "url")?;
    Some(url.trim().trim_end_matches("/.").trim_end_matches(".git").trim_end_matches('/').into())
}
