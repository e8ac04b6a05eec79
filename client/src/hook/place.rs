//! Keeps a session with its project after its worktree has been removed, when no file says any more where it belongs.

use memward_agents::Report;
use memward_protocol::fingerprint;
use serde::{Deserialize, Serialize};

use crate::connection::Api;
use crate::worktree::Workspace;

/// Where a session belongs whose working tree is not its project's folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Place {
    Excluded,
    /// A fingerprint of the project's folder.
    Project(String),
}

impl Place {
    /// Returns `None` for a working tree that is its project's folder.
    pub fn of(workspace: &Workspace, is_excluded: bool) -> Option<Self> {
        if workspace.root.as_os_str() == workspace.folder.as_str() {
            return None;
        }
        Some(if is_excluded { Self::Excluded } else { Self::project(&workspace.folder) })
    }

    fn project(folder: &str) -> Self {
        Self::Project(hex::encode(fingerprint(&[folder])))
    }

    /// The folder of the project, if the daemon knows it.
    pub fn folder(&self, api: &mut Api) -> Option<String> {
        let projects = api.projects().ok()?.projects;
        projects.into_iter().flat_map(|project| project.folders).find(|folder| Self::project(folder) == *self)
    }
}

pub fn is_gone(report: &Report) -> bool {
    report.launch.try_exists().is_ok_and(|exists| !exists)
}
