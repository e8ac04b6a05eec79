//! Every limit of the code tools. `docs/api.md` lists them.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub const PATH_BYTES: usize = 4 * KIB;
pub const SOURCE_FILE_BYTES: usize = 2 * MIB;
pub const SOURCE_FOLDER_DEPTH: usize = 64;
pub const IGNORE_FILE_BYTES: usize = 256 * KIB;

pub const PARSE_DEADLINE: Duration = Duration::from_secs(5);
pub const SYMBOL_DEPTH: usize = 16;
/// A symbol's name, with whatever qualifies it.
pub const NAME_BYTES: usize = 256;

pub const QUERY_BYTES: usize = 8 * KIB;
pub const QUERY_WORDS: usize = 48;
pub const SEARCH_DEADLINE: Duration = Duration::from_secs(10);
pub const SEARCH_FILES: usize = 20_000;
pub const SEARCH_RESULTS: usize = 200;

/// This is under the 50,000 characters at which Claude Code moves a tool's answer to a file.
pub const ANSWER_BYTES: usize = 40_000;
/// What an outline may take even where that is more than a fifth of the file.
pub const SMALL_OUTLINE_BYTES: usize = 2_000;
