//! Every limit of memory that a user can meet. `docs/reference.md` lists them.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub const HOOK_INPUT_BYTES: usize = 64 * MIB;
pub const HOOK_INPUT_VALUES: usize = 500_000;
pub const EVENT_TEXT_BYTES: usize = 32 * KIB;
/// What the client sends of one text. The margin lets the daemon see a secret whole before it cuts.
pub const LOOSE_TEXT_BYTES: usize = EVENT_TEXT_BYTES + 8 * KIB;
/// What the client sends of an edit, with the parts of the file around it.
pub const EDIT_BYTES: usize = 96 * KIB;
pub const EVENT_FILES: usize = 100;
pub const RECORD_BYTES: usize = 256 * KIB;
/// A stored record as JSON. A title, corrections and redaction can take it past the size at which it came in.
pub const STORED_RECORD_BYTES: usize = 4 * MIB;
pub const REQUEST_BYTES: usize = MIB;
/// An import of one exported record alone.
pub const LONE_RECORD_REQUEST_BYTES: usize = STORED_RECORD_BYTES + MIB;
/// An id, a session, a branch, a tool's or a project's name.
pub const LABEL_BYTES: usize = 256;
pub const PATH_BYTES: usize = 4 * KIB;

pub const CONTEXT_BYTES: usize = 9_500;
pub const PROMPT_BYTES: usize = 4_000;
pub const BRIEFING_BYTES: usize = 2_000;
pub const REMEDY_BYTES: usize = 1_000;
pub const FILE_NOTE_BYTES: usize = 1_100;
pub const HOOK_DEADLINE: Duration = Duration::from_secs(1);
pub const SESSION_START_DEADLINE: Duration = Duration::from_secs(3);

pub const QUERY_BYTES: usize = 8 * KIB;
pub const QUERY_TERMS: usize = 48;
pub const SEARCH_RESULTS: usize = 200;
pub const TIMELINE_DEPTH: usize = 50;
pub const RECORDS_AT_ONCE: usize = 200;
/// About 100 tokens.
pub const RESULT_BYTES: usize = 360;
/// About 200 tokens.
pub const TIMELINE_ENTRY_BYTES: usize = 720;
/// About 1,000 tokens.
pub const SHOWN_RECORD_BYTES: usize = 4_000;
/// Under the 50,000 characters at which Claude Code moves a tool's answer to a file.
pub const TOOL_ANSWER_BYTES: usize = 40_000;

pub const SPOOL_FILES: usize = 20_000;
pub const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
pub const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// How long `GET /v1/changes` waits for one.
pub const CHANGES_WAIT: Duration = Duration::from_secs(25);
pub const VIEWER_LINK_LIFE: Duration = Duration::from_secs(120);

pub const SOCKET_CONNECTIONS: usize = 512;
pub const PORT_CONNECTIONS: usize = 128;
/// Requests a second, and at once.
pub const TOKEN_RATE: (u32, u32) = (500, 2_000);
/// For the client's own two tokens, which all of a user's sessions and subagents share.
pub const OWN_TOKEN_RATE: (u32, u32) = (20_000, 20_000);
/// For each listener.
pub const FAILED_AUTHENTICATION_RATE: (u32, u32) = (5, 50);
pub const TOKENS: usize = 200;
/// In characters.
pub const SHORTEST_PASSPHRASE: usize = 8;
/// Of each class, and for injections of each project.
pub const AUDIT_ENTRIES: usize = 5_000;
/// The latest injections of a project whose words are kept.
pub const GIVEN_TEXTS: usize = 200;
