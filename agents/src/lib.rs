//! What memward knows about each coding agent: its hook payloads and answers, its transcripts, what setup registers
//! with it, and its instruction files.
//!
//! Each agent has one folder, which implements [`Agent`], and one line in [`AGENTS`]. No agent imports another: what
//! they share lies in the modules beside the folders. The crate knows nothing of the daemon or the terminal.

pub mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod vscode;

mod agent;
mod answer;
mod diff;
mod edited_file;
pub mod environment;
mod fields;
pub mod json;
mod list;
mod outcome;
pub mod past;
mod patch;
mod report;
mod settings_file;
pub mod setup;
pub mod shell;
mod tool;
pub mod transcript;
mod wrapper;

pub use agent::{Agent, Folders, InstructionFiles, Notice};
pub use answer::Answer;
pub use list::{AGENTS, UnknownAgent, find, has_own_hooks, ids, plugin_stands_down, sender_of, transcripts_at};
pub use report::Report;
pub use settings_file::SettingsFile;
