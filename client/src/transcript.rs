//! Reading Claude Code's transcripts. The format is its own and may change, so what is not understood is passed over.

use crate::{agent_json, workspace};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// A longer line is passed over, so that memory stays bounded.
const LINE_BYTES: u64 = 32 << 20;

/// Each line that is not blank, with its number. It is `None` if it is not JSON, or is too long.
pub fn lines(file: impl Read) -> impl Iterator<Item = (usize, Option<Value>)> {
    let (mut reader, mut bytes, mut number) = (BufReader::new(file), Vec::new(), 0);
    std::iter::from_fn(move || {
        loop {
            bytes.clear();
            reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes).ok().filter(|count| *count > 0)?;
            number += 1;
            if !bytes.ends_with(b"\n") {
                reader.skip_until(b'\n').ok()?;
            }
            if !bytes.trim_ascii().is_empty() {
                return Some((
                    number,
                    (!agent_json::has_too_many_values(&bytes)).then(|| agent_json::parse(&bytes)).flatten(),
                ));
            }
        }
    })
}

/// Only the first `cwd` is the launch folder: later ones follow the agent's `cd`.
pub fn launch_folder(transcript: &Path) -> Option<PathBuf> {
    let first =
        lines(workspace::open_regular(transcript)?).find_map(|(_, line)| line?["cwd"].as_str().map(PathBuf::from));
    first.filter(|folder| folder.is_absolute())
}

/// The transcripts at or below `path`, subagents' included. Links to folders are not followed.
pub fn find(path: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(path).standard_filters(false).max_depth(Some(7)).build();
    let files = walk.flatten().filter(|entry| entry.depth() == 0 || entry.path().extension() == Some("jsonl".as_ref()));
    files.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}
