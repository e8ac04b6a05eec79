//! The one way in. The store takes text only as `Redacted`, and only this module can make one.
//!
//! Each value is taken apart field by field, with no `..`, so a new field does not compile until it is named here.

use crate::capture::Captured;
use crate::record::Draft;
use crate::secrets::{self, Scrubber};
use crate::turn::Digest;
use memward_protocol::event::{Action, Event, ToolCall, ToolClass};
use memward_protocol::record::{Content, Mention, SummaryFields};
use memward_protocol::revision::{Revision, Successor, TextRevision};
use memward_protocol::sync::{Provenance, SharedDigest, SharedTurn};
use memward_protocol::{is_fingerprint, limits, private, text};
use std::{borrow::Cow, collections::BTreeMap, mem};

/// A value whose every text has lost its `<private>` parts and its secrets.
#[derive(Clone, Debug)]
pub struct Redacted<T> {
    value: T,
    redactions: usize,
}

impl<T> Redacted<T> {
    pub fn redactions(&self) -> usize {
        self.redactions
    }
}

impl<T> std::ops::Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

pub struct Redactor(Scrubber);

/// One value's way through the redactor.
struct Pass<'a> {
    scrubber: &'a Scrubber,
    redactions: usize,
}

impl Pass<'_> {
    fn clean<'t>(&mut self, texts: impl IntoIterator<Item = &'t mut String>) {
        for text in texts {
            if let Cow::Owned(public) = private::strip(text) {
                *text = public;
            }
            let (scrubbed, count) = self.scrubber.scrub(text);
            if let Cow::Owned(scrubbed) = scrubbed {
                *text = scrubbed;
            }
            self.redactions += count;
        }
    }

    fn clean_keys<V>(&mut self, map: &mut BTreeMap<String, V>) {
        let mut entries = Vec::from_iter(mem::take(map));
        self.clean(entries.iter_mut().map(|(key, _)| key));
        map.extend(entries);
    }

    fn clean_action(&mut self, action: &mut Action) {
        match action {
            Action::SessionStart { resumed: _, source: _ } | Action::SessionEnd => {}
            Action::TaskEnd { task, outcome: _ } => self.clean([task]),
            Action::Prompt { text, speaker: _ } | Action::Said { text, speaker: _ } => self.clean([text]),
            Action::SubagentEnd { message } => self.clean([message]),
            Action::Compaction { summary } => self.clean([summary]),
            Action::TurnEnd { message, files } => {
                self.clean([message]);
                self.clean_keys(files);
            }
            Action::Tool(ToolCall {
                name,
                class,
                server,
                input,
                output,
                failed: _,
                ending: _,
                task,
                outside: _,
                files,
            }) => {
                if *class == ToolClass::Edit {
                    let (changes, count) = self.scrubber.scrub_diff(&private::strip(input));
                    *input = changes;
                    self.redactions += count;
                    *output = secrets::without_doubtful(&private::strip(output));
                }
                self.clean([name, input, output]);
                self.clean([server, task].into_iter().flatten());
                self.clean_keys(files);
            }
        }
    }

    fn clean_content(&mut self, content: &mut Content) {
        let Content {
            kind: _,
            record_type: _,
            title,
            facts,
            narrative,
            concepts,
            files_read,
            files_modified,
            file_hashes,
            mentions,
            dead_end: _,
            unfinished: _,
            summary: SummaryFields { request, investigated, learned, completed, next_steps },
        } = content;
        self.clean([title, narrative]);
        for list in [facts, concepts, files_read, files_modified] {
            self.clean(list.iter_mut());
            list.retain(|item| !item.is_empty());
        }
        self.clean([request, investigated, learned, completed, next_steps].into_iter().flatten());
        for Mention { names, files } in mentions {
            self.clean(names.iter_mut().chain(files));
        }
        self.clean_keys(file_hashes);
        self.clean(file_hashes.values_mut());
    }

    fn finish<T>(self, value: T) -> Redacted<T> {
        Redacted { value, redactions: self.redactions }
    }
}

impl Redactor {
    pub fn new(extra_patterns: &[String]) -> anyhow::Result<Self> {
        Scrubber::new(extra_patterns).map(Self)
    }

    fn pass(&self) -> Pass<'_> {
        Pass { scrubber: &self.0, redactions: 0 }
    }

    /// It redacts before it cuts, because a cut through a secret could leave a piece that no rule knows.
    pub fn event(&self, mut captured: Captured) -> Redacted<Captured> {
        let mut pass = self.pass();
        // The fields that are passed over are identities, by which later events must find this one's session again.
        let Event {
            id: _,
            folder: _,
            repository: _,
            session: _,
            subagent: _,
            agent: _,
            branch,
            at: _,
            overrides: _,
            action,
        } = &mut captured.event;
        pass.clean(branch);
        pass.clean_action(action);
        cut_to_size(action);
        pass.finish(captured)
    }

    pub fn draft(&self, mut draft: Draft) -> Redacted<Draft> {
        let mut pass = self.pass();
        let Draft { uid, content, standing: _, session, agent, branch, created_at: _, turn: _, maker: _ } = &mut draft;
        pass.clean([uid]);
        pass.clean([session, agent, branch].into_iter().flatten());
        pass.clean_content(content);
        pass.finish(draft)
    }

    /// This is for text that is about to be cut into a record's fields, or to become a name.
    pub fn text(&self, mut text: String) -> Redacted<String> {
        let mut pass = self.pass();
        pass.clean([&mut text]);
        pass.finish(text)
    }

    /// Returns `None` if a field that must be a fingerprint is none, or if the digest cannot be read.
    pub fn shared_turn(&self, mut turn: SharedTurn) -> Option<Redacted<SharedTurn>> {
        let mut pass = self.pass();
        let SharedTurn {
            uid,
            project,
            session,
            session_uid,
            agent,
            branch,
            opening,
            started_at: _,
            ended_at: _,
            exposed: _,
            exposed_earlier: _,
            digest: SharedDigest { erasures: _, count: _, json },
        } = &mut turn;
        if ![uid, project, session_uid].into_iter().chain(opening).all(|uid| is_fingerprint(uid)) {
            return None;
        }
        pass.clean([session, agent].into_iter().chain(branch));
        if let Some(json) = json {
            let digest = self.digest(serde_json::from_str(json).ok()?);
            *json = serde_json::to_string(&*digest).ok()?;
        }
        Some(pass.finish(turn))
    }

    /// Returns `None` if a field that must be a fingerprint is none.
    pub fn revision(&self, mut revision: Revision) -> Option<Redacted<Revision>> {
        let mut pass = self.pass();
        let Revision {
            text: TextRevision { times_forgotten: _, erasures: _, corrections, count: _, source: _, hash },
            approved: _,
            pinned: _,
            hidden: _,
            promoted: _,
            replaced_by: Successor { count: _, uid: successor },
            split_from,
        } = &mut revision;
        if !corrections.iter().chain(&*hash).all(|id| is_fingerprint(id)) {
            return None;
        }
        pass.clean([successor, split_from].into_iter().flatten());
        Some(pass.finish(revision))
    }

    /// Returns `None` if a field that must be a fingerprint is none.
    pub fn provenance(&self, provenance: Provenance) -> Option<Redacted<Provenance>> {
        let Provenance { turn, quoted_by, version: _, corrected_through: _, imported: _ } = &provenance;
        let is_valid = turn.iter().chain(quoted_by).all(|uid| is_fingerprint(uid));
        is_valid.then(|| self.pass().finish(provenance))
    }

    pub fn digest(&self, mut digest: Digest) -> Redacted<Digest> {
        let mut pass = self.pass();
        let Digest {
            at: _,
            exposed: _,
            unfinished: _,
            by_model: _,
            title,
            request,
            investigated,
            modified,
            learned,
            completed,
            next_steps,
        } = &mut digest;
        pass.clean([title, request]);
        pass.clean([investigated, modified, learned, completed, next_steps].into_iter().flatten());
        pass.finish(digest)
    }
}

/// The shorter text is cut first, so that the longer has whatever room it leaves.
fn cut_to_size(action: &mut Action) {
    let mut texts = action.texts_mut();
    texts.sort_by_key(|text| text.len());
    let mut room = limits::EVENT_TEXT_BYTES;
    let count = texts.len();
    for (done, text) in texts.into_iter().enumerate() {
        if let Cow::Owned(cut) = text::both_ends(text, room / (count - done)) {
            *text = cut;
        }
        room -= text.len();
    }
}
