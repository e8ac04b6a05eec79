//! Asks what an agent should be given unasked, and compares that with the working tree.

use crate::api::{Api, Result};
use crate::clock;
use crate::freshness::{self, Tree};
use crate::workspace::Workspace;
use memward_config::{Layer, Spec};
use memward_protocol::layout::{Layout, lay_out};
use memward_protocol::recall::{Ask, Candidate, Moment, MomentName, Recall};
use memward_protocol::record::Within;

pub fn ask(within: Within, here: &Workspace, moment: Moment) -> Ask {
    let overrides = Layer::from_environment(|spec: &Spec| spec.key.starts_with("context.")).0.values().clone();
    Ask {
        branch: here.branch.clone().filter(|_| within.project.is_none()),
        within,
        session: None,
        subagent: None,
        moment,
        overrides,
    }
}

/// Asks the daemon for candidates, and compares them with the working tree if that is the project's.
pub fn recall(api: &mut Api, here: &Workspace, ask: &Ask) -> Result<(Recall, Layout)> {
    let (mut recall, mut tree): (Recall, _) = (api.post("/v1/recall", ask)?, Tree::default());
    for Candidate { brief, .. } in recall.candidates.iter_mut().filter(|_| ask.within.project.is_none()) {
        brief.changed_since = tree.changed(&here.root, &brief.file_hashes);
    }
    freshness::demote(&mut recall.candidates, |candidate| &candidate.brief);
    let is_empty = recall.candidates.is_empty() && ask.moment.name() != MomentName::Start;
    let layout = if is_empty { Layout::default() } else { lay_out(&recall, &ask.moment, &clock::zone()) };
    Ok((recall, layout))
}
