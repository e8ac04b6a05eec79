//! Asks what an agent should be given unasked, and compares that with the working tree.

use crate::connection::{Api, Result};
use crate::worktree::freshness::{self, HasFiles, Tree};
use crate::worktree::{Exclusion, Workspace};
use crate::{clock, pause};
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
        for Candidate { brief, .. } in recall.candidates.iter_mut().chain(&mut recall.summary) {
            brief.compare_branch(here);
            tree.compare(&here.root, brief.files());
        }
    }
    if ask.moment.name() == MomentName::Prompt {
        freshness::demote_discussions(&mut recall.candidates);
    } else {
        freshness::demote(&mut recall.candidates, |candidate| &candidate.brief);
    }
    let has_nothing_to_say = recall.candidates.is_empty() && ask.moment.name() != MomentName::Start;
    let layout = if has_nothing_to_say { Layout::default() } else { lay_out(&recall, &ask.moment, &clock::zone()) };
    Ok((recall, layout))
}

/// What a hook would give at this moment, with the reasons.
pub fn preview(api: &mut Api, here: &Workspace, ask: &Ask) -> anyhow::Result<(Layout, Vec<String>)> {
    if ask.within.project.is_none() && is_excluded(&Exclusion::load(&api.home)?, here) {
        return Ok((Layout::default(), vec!["this folder is in capture.exclude".into()]));
    }
    if pause::is_switched_off() {
        return Ok((Layout::default(), vec!["MEMWARD_OFF is set".into()]));
    }
    let (recall, layout) = recall(api, here, ask)?;
    let mut reasons = Vec::from_iter([recall.why].into_iter().filter(|why| !why.is_empty()));
    for Candidate { brief, why, .. } in recall.summary.iter().chain(&recall.candidates) {
        if layout.shown.contains(&brief.id) || layout.listed.contains(&brief.id) {
            reasons.push(format!("#{}: {why}", brief.id));
        }
    }
    Ok((layout, reasons))
}

fn is_excluded(exclusion: &Exclusion, here: &Workspace) -> bool {
    exclusion.covers_workspace(here) || std::env::current_dir().is_ok_and(|folder| exclusion.covers(&folder))
}
