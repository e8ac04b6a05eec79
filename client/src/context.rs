//! Lays out what an agent is given unasked: whole items, fenced, within the size limit.

use crate::api::{Api, Result};
use crate::{freshness::Tree, render, workspace::Workspace};
use memward_config::{Layer, Spec};
use memward_protocol::limits;
use memward_protocol::recall::{Ask, Candidate, Moment, Recall};
use memward_protocol::record::Within;

#[derive(Default)]
pub struct Layout {
    /// Empty when there is nothing to say.
    pub text: String,
    pub shown: Vec<i64>,
    pub listed: Vec<i64>,
}

/// Asks the daemon for candidates and compares them with the working tree, if that is the project's.
pub fn recall(
    api: &mut Api,
    within: Within,
    here: &Workspace,
    session: Option<&str>,
    moment: Moment,
) -> Result<Recall> {
    let own_tree = within.project.is_none();
    let overrides = Layer::from_environment(|spec: &Spec| spec.key.starts_with("context.")).0.values().clone();
    let mut recall: Recall =
        api.post("/v1/recall", &Ask { within, session: session.map(String::from), moment, overrides })?;
    let mut tree = Tree::default();
    for Candidate { brief, .. } in recall.candidates.iter_mut().filter(|_| own_tree) {
        brief.changed_since = tree.changed(&here.root, &brief.file_hashes);
    }
    Ok(recall)
}

pub fn lay_out(recall: &Recall) -> Layout {
    const FOOTER: &str = "\nmemward's get_observations tool gives a record in full by its id; search finds more.";
    let (mut layout, mut body) = (Layout::default(), String::new());
    let room = limits::CONTEXT_BYTES - render::fence(FOOTER).len();
    let mut add = |item: String| (body.len() + item.len() <= room).then(|| body += &item).is_some();
    let full =
        |candidate: &Candidate| format!("\n{}{}", render::heading(&candidate.brief), render::indent(&candidate.text));
    layout.shown.extend(recall.summary.iter().filter(|summary| add(full(summary))).map(|summary| summary.brief.id));
    for candidate in &recall.candidates {
        if !candidate.text.is_empty() && add(full(candidate)) {
            layout.shown.push(candidate.brief.id);
        } else if add(format!("\n{}", render::heading(&candidate.brief))) {
            layout.listed.push(candidate.brief.id);
        }
    }
    if !body.is_empty() {
        layout.text = render::fence(&(body + FOOTER));
    }
    layout
}
