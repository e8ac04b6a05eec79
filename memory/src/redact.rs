//! The one way in. The store takes text only as `Redacted`, and only this module can make one.

use crate::capture::Captured;
use crate::record::Draft;
use crate::secrets::Scrubber;
use crate::turn::Digest;
use memward_protocol::{event::Action, limits, private, text};
use std::{borrow::Cow, collections::BTreeMap, mem};

/// A value whose every text has lost its `<private>` parts and its secrets.
#[derive(Debug)]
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

    /// Redacts, then cuts: a cut through a secret could leave a piece that no rule knows.
    pub fn event(&self, mut captured: Captured) -> Redacted<Captured> {
        let (mut pass, event) = (self.pass(), &mut captured.event);
        pass.clean(event.action.texts_mut().into_iter().chain(&mut event.branch));
        if let Some(files) = event.action.files_mut() {
            pass.clean_keys(files);
        }
        if let Action::Tool(call) = &mut event.action {
            pass.clean([&mut call.name].into_iter().chain(&mut call.server));
        }
        let mut texts = event.action.texts_mut();
        texts.sort_by_key(|text| text.len());
        // The shorter text goes first, so that the longer has whatever it leaves.
        let (mut room, count) = (limits::EVENT_TEXT_BYTES, texts.len());
        for (done, text) in texts.into_iter().enumerate() {
            if let Cow::Owned(cut) = text::both_ends(text, room / (count - done)) {
                *text = cut;
            }
            room -= text.len();
        }
        pass.finish(captured)
    }

    pub fn draft(&self, mut draft: Draft) -> Redacted<Draft> {
        let (mut pass, content) = (self.pass(), &mut draft.content);
        pass.clean([&mut content.title, &mut content.narrative, &mut draft.uid]);
        for list in [&mut content.facts, &mut content.concepts, &mut content.files_read, &mut content.files_modified] {
            pass.clean(list.iter_mut());
            list.retain(|item| !item.is_empty());
        }
        pass.clean(content.summary.texts_mut());
        pass.clean_keys(&mut content.file_hashes);
        pass.clean(content.file_hashes.values_mut());
        pass.clean([&mut draft.session, &mut draft.agent, &mut draft.branch].into_iter().flatten());
        pass.finish(draft)
    }

    /// For text that is about to be cut into a record's fields, or to become a name.
    pub fn text(&self, mut text: String) -> Redacted<String> {
        let mut pass = self.pass();
        pass.clean([&mut text]);
        pass.finish(text)
    }

    pub fn digest(&self, mut digest: Digest) -> Redacted<Digest> {
        let mut pass = self.pass();
        pass.clean(digest.texts_mut());
        pass.finish(digest)
    }
}
