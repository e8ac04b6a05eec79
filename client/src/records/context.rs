//! Asks what an agent should be given unasked, and compares that with the working tree.

use crate::clock;
use crate::connection::{Api, Result};
use crate::worktree::Workspace;
use crate::worktree::freshness::{self, Tree};
use memward_config::{Layer, Spec};
use memward_protocol::layout::{Layout, lay_out};
use memward_protocol::recall::{Ask, Candidate, Moment, MomentName, Recall};
use memward_protocol::record::Within;

pub fn ask(within: Within, here: &Workspace, moment: Moment) -> Ask {
    let (variables, _) = Layer::from_environment(|spec: &Spec| spec.key.starts_with("context."));
    // A project that is asked for by name may have another working tree than this one.
    let branch = if within.project.is_none() { here.branch.clone() } else { None };
    Ask { branch, within, session: None, subagent: None, moment, overrides: variables.values().clone() }
}

/// Asks the daemon for candidates, and compares them with the working tree if that is the project's.
pub fn recall(api: &mut Api, here: &Workspace, ask: &Ask) -> Result<(Recall, Layout)> {
    let mut recall = api.recall(ask)?;
    if ask.within.project.is_none() {
        let mut tree = Tree::default();
        for Candidate { brief, .. } in &mut recall.candidates {
            brief.changed_since = tree.changed(&here.root, &brief.file_hashes);
        }
    }
    freshness::demote(&mut recall.candidates, |candidate| &candidate.brief);
    let has_nothing_to_say = recall.candidates.is_empty() && ask.moment.name() != MomentName::Start;
    let layout = if has_nothing_to_say { Layout::default() } else { lay_out(&recall, &ask.moment, &clock::zone()) };
    Ok((recall, layout))
}
