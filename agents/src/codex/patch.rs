//! Codex's `apply_patch` as an edit.
//!
//! A hunk inside a private block shows neither of its tags, and the file as it was is gone. So where a file has any
//! private block, only those lines of the patch are kept that now stand outside one.

use std::io::Read;
use std::path::Path;

use memward_config::paths;
use memward_protocol::event::{ToolCall, ToolClass};
use memward_protocol::{limits, private};

use crate::{diff, tool};

const HEADINGS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub fn call(name: &str, patch: &str, output: &str, cwd: &Path) -> ToolCall {
    let mut edit = tool::call(name, ToolClass::Edit, String::new(), String::new());
    // The public text of the current file, if it has private text too.
    let mut public: Option<String> = None;
    let mut headings = 0;
    let mut searched_bytes = 0;
    for line in private::strip(patch).lines() {
        if let Some(path) = HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)).map(str::trim) {
            headings += 1;
            public = if headings <= limits::EVENT_FILES {
                public_text_if_any_is_private(&cwd.join(path))
            } else {
                // A file beyond the limit is not opened, so all of it counts as private.
                Some(String::new())
            };
            edit.files.insert(path.into(), None);
            continue;
        }
        let Some(changed) = line.strip_prefix(['+', '-']) else { continue };
        if edit.input.len() >= limits::LOOSE_TEXT_BYTES {
            continue;
        }
        if let Some(public) = &public {
            searched_bytes += public.len();
            if searched_bytes > diff::PRIVACY_SEARCH_BYTES || !public.contains(changed) {
                continue;
            }
        }
        edit.input.push_str(line);
        edit.input.push('\n');
    }
    if !output.contains("Success.") {
        edit.failed = true;
        edit.output = output.lines().next().unwrap_or_default().into();
    }
    edit
}

fn public_text_if_any_is_private(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    paths::open_regular(path)?.take(limits::REQUEST_BYTES as u64).read_to_end(&mut bytes).ok()?;
    let whole = String::from_utf8_lossy(&bytes);
    let public = private::strip(&whole);
    (public.len() != whole.len()).then(|| public.into_owned())
}
