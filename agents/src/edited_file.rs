//! Edits whose payload lacks the file as it was. Only the file as it is now can show what stands around them.

use std::io::Read;
use std::path::Path;

use memward_config::paths;
use memward_protocol::{limits, private};

use crate::diff;

/// An edit whose new text stands in more places than these cannot be found again.
const MOST_PLACES: usize = 8;

/// A file that does not exist or cannot be read is empty.
#[derive(Default)]
pub struct EditedFile {
    whole: String,
    /// What it holds now, without its private text.
    pub public: String,
    /// This is also set for a file that is too large to be searched.
    pub has_private_text: bool,
}

impl EditedFile {
    pub fn read(path: &Path) -> Self {
        let mut bytes = Vec::new();
        let Some(file) = paths::open_regular(path) else { return Self::default() };
        let read = file.take(limits::REQUEST_BYTES as u64).read_to_end(&mut bytes);
        let is_whole = read.is_ok_and(|count| count < limits::REQUEST_BYTES);
        let whole = String::from_utf8_lossy(&bytes).into_owned();
        let public = private::strip(&whole).into_owned();
        Self { has_private_text: public.len() != whole.len() || !is_whole, public, whole }
    }

    /// A file that is not opened, so that all of it counts as private.
    pub fn unopened() -> Self {
        Self { has_private_text: true, ..Self::default() }
    }

    /// The file with the edits taken back, the last one first.
    fn before(&self, edits: &[(&str, &str)]) -> Option<String> {
        let mut text = self.whole.clone();
        let mut searched_bytes = 0;
        for (old, new) in edits.iter().rev() {
            searched_bytes += text.len();
            let places = text.matches(new).take(MOST_PLACES + 1).count();
            if new.is_empty() || !(1..=MOST_PLACES).contains(&places) || searched_bytes > diff::SEARCH_BYTES {
                return None;
            }
            text = text.replace(new, old);
        }
        Some(text)
    }
}

/// The diff of replacements that were made in the file at `path`, or that failed there. If they cannot be found in it
/// and it has private text, they may have been made in that, and the diff is empty.
pub fn replacements(path: &Path, edits: &[(&str, &str)]) -> String {
    let file = EditedFile::read(path);
    if let Some(original) = file.before(edits) {
        return diff::replacements(&original, edits.iter().copied());
    }
    let removes_private_text = edits.len() > 1 && edits.iter().any(|(old, _)| private::strip(old).len() != old.len());
    if file.has_private_text || removes_private_text {
        return String::new();
    }
    diff::replacements("", edits.iter().copied())
}
