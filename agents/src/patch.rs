//! The tool `apply_patch` as an edit. It is Codex's, and other agents offer it to OpenAI's models.
//!
//! The file as it was is gone, so each hunk is looked for in the file as it is now. A hunk inside a private block
//! shows neither of its tags. So where a file has any private block, only those lines of the patch are kept that now
//! stand outside one.

use std::path::Path;

use memward_protocol::diff::{ADDED, CONTEXT, REMOVED, UNPLACED};
use memward_protocol::event::{ToolCall, ToolClass};
use memward_protocol::{limits, private};

use crate::diff::{self, Diff};
use crate::edited_file::EditedFile;
use crate::tool;

const ADD_HEADING: &str = "*** Add File: ";
const HEADINGS: [&str; 4] = [ADD_HEADING, "*** Update File: ", "*** Delete File: ", "*** Move to: "];

#[derive(Default)]
struct Reader<'a> {
    diff: Diff,
    /// The file that the patch is about at this point.
    target: EditedFile,
    /// The patch has all of that file.
    is_new: bool,
    /// The signs and lines of the hunk that is being read.
    hunk: Vec<(char, &'a str)>,
    hunk_bytes: usize,
    searched_bytes: usize,
}

pub fn call(name: &str, patch: &str, cwd: &Path) -> ToolCall {
    let mut edit = tool::call(name, ToolClass::Edit, String::new(), String::new());
    let patch = private::strip(patch);
    let mut reader = Reader::default();
    let mut headings = 0;
    for line in patch.split_inclusive('\n') {
        if let Some(path) = HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)).map(str::trim) {
            reader.end_hunk();
            headings += 1;
            reader.is_new = line.starts_with(ADD_HEADING);
            reader.target = if headings <= limits::EVENT_FILES {
                EditedFile::read(&cwd.join(path))
            } else {
                EditedFile::unopened()
            };
            edit.files.insert(path.into(), None);
            continue;
        }
        match line.chars().next() {
            Some(sign @ (ADDED | REMOVED | CONTEXT)) => reader.add_line(sign, &line[1..]),
            Some('\n') => reader.add_line(CONTEXT, line),
            _ => reader.end_hunk(),
        }
    }
    reader.end_hunk();
    edit.input = reader.diff.into_text();
    edit
}

impl<'a> Reader<'a> {
    fn may_search(&mut self) -> bool {
        self.searched_bytes += self.target.public.len();
        self.searched_bytes <= diff::SEARCH_BYTES
    }

    fn add_line(&mut self, sign: char, line: &'a str) {
        self.hunk_bytes += line.len();
        if self.hunk_bytes > limits::LOOSE_TEXT_BYTES {
            return;
        }
        if !self.target.has_private_text || (self.may_search() && self.target.public.contains(line.trim_end())) {
            self.hunk.push((sign, line));
        }
    }

    fn end_hunk(&mut self) {
        self.hunk_bytes = 0;
        let hunk = std::mem::take(&mut self.hunk);
        if hunk.is_empty() {
            return;
        }
        if self.is_new {
            return self.diff.add_at("", 0..0, hunk);
        }
        let result = String::from_iter(hunk.iter().filter(|(sign, _)| *sign != REMOVED).map(|(_, line)| *line));
        let file = if self.may_search() { self.target.public.as_str() } else { "" };
        match file.match_indices(&result).take(2).collect::<Vec<_>>()[..] {
            [(at, _)] if !result.is_empty() => self.diff.add_at(file, at..at + result.len(), hunk),
            _ => self.diff.add(UNPLACED, hunk),
        }
    }
}
