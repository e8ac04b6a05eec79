//! Which folder each of claude-mem's projects was. claude-mem knows only names, and two repositories can share one.

use super::rows::{self, Sessions};
use crate::worktree::Workspace;
use memward_agents::claude_code::past;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

/// For each project, the folders on this machine that something points to.
#[derive(Default)]
pub struct Evidence {
    from_paths: HashMap<String, BTreeSet<String>>,
    from_transcripts: HashMap<String, BTreeSet<String>>,
    /// The candidates that have been weighed, so that the disk is asked once about each.
    weighed: HashSet<(String, Vec<PathBuf>)>,
}

impl Evidence {
    pub fn weigh_paths(&mut self, row: &Value) {
        let Some(project) = rows::project(row) else { return };
        let columns = ["files_read", "files_modified", "files_edited"];
        for path in columns.iter().flat_map(|column| rows::list(row, column).unwrap_or_default()) {
            let roots = rows::namesakes(row, &path);
            let is_new = self.weighed.insert((project.into(), roots.iter().map(PathBuf::from).collect()));
            if !is_new {
                continue;
            }
            let repository = roots.iter().find(|root| root.join(".git").exists());
            if let Some(root) = repository.or(roots.first())
                && root.is_dir()
            {
                self.from_paths.entry(project.into()).or_default().insert(Workspace::of(root).folder);
            }
        }
    }

    /// A session's transcript is named by its id, and says where it was launched.
    pub fn weigh_transcripts(&mut self, sessions: &Sessions) {
        let files = past::files();
        let by_id = HashMap::<_, &Path>::from_iter(
            files.iter().filter_map(|file| Some((file.file_stem()?.to_str()?, &**file))),
        );
        for session in &sessions.all {
            let launch =
                by_id.get(&*session.id).and_then(|file| past::launch_folder(file)).filter(|folder| folder.is_dir());
            if let Some((project, launch)) = session.project.clone().zip(launch) {
                self.from_transcripts.entry(project).or_default().insert(Workspace::of(&launch).folder);
            }
        }
    }

    /// The projects for which all signs point to one folder. A transcript outweighs a path, since an agent can read
    /// another checkout's files.
    pub fn proven(mut self) -> HashMap<String, String> {
        self.from_paths.extend(self.from_transcripts);
        let certain = self.from_paths.into_iter().filter(|(_, folders)| folders.len() == 1);
        certain.filter_map(|(project, mut folders)| Some((project, folders.pop_first()?))).collect()
    }
}
