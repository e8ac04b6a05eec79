//! The shared flags are accepted by every command, and shown only in the help of those that use them.

use clap::{Arg, Command};

const ALL: &[&str] = &["project", "all_projects", "json"];
const PROJECT_AND_JSON: &[&str] = &["project", "json"];
const JSON: &[&str] = &["json"];

/// The flags that a command uses, by its words. A command that is not named uses those of its parent.
fn used_by(words: &str) -> Option<&'static [&'static str]> {
    Some(match words {
        "search" | "rules" | "forget" | "export" => ALL,
        "context" | "remember" | "import" | "container" | "audit" | "token create" => PROJECT_AND_JSON,
        "view" => &["project", "all_projects"],
        "doctor" | "timeline" | "show" | "instructions" | "edit" | "pin" | "unpin" | "hide" | "unhide" | "approve"
        | "promote" | "status" | "flush" | "sync" | "project" | "import claude-mem" | "import transcripts"
        | "config get" | "config list" | "secret list" | "token list" | "token rotate" => JSON,
        _ => return None,
    })
}

pub fn hide_where_unused(whole: Command) -> Command {
    let flags = Vec::from_iter(whole.get_arguments().cloned());
    whole.mut_args(|flag| flag.hide(true)).mut_subcommands(|command| {
        let words = command.get_name().to_string();
        show_where_used(command, &words, &flags)
    })
}

/// A command's own copy of a flag takes the place of the one that it would inherit.
fn show_where_used(mut command: Command, words: &str, flags: &[Arg]) -> Command {
    if let Some(used) = used_by(words) {
        let copies = flags.iter().map(|flag| flag.clone().hide(!used.contains(&flag.get_id().as_str())));
        command = command.args(copies);
    }
    command.mut_subcommands(|inner| {
        let words = format!("{words} {}", inner.get_name());
        show_where_used(inner, &words, flags)
    })
}
