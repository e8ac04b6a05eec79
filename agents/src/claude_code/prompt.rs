//! Parts what arrives in the user's name into what a person typed and everything else. The hook and the import both
//! come here, so a session gives the same memory either way.

use memward_protocol::private;
use memward_protocol::record::Speaker;

use super::notification::{self, Notification};
use crate::fields::as_label;
use crate::wrapper::{self, Tag, element};

const REMINDER: &str = "system-reminder";
/// Elements that hold what the user selected or pasted.
const PASTED: &[&str] = &["ide_selection", "pasted_content"];
/// Elements that hold only the editor's state.
const EDITOR_STATE: &[&str] = &["ide_opened_file", "ide_diagnostics"];
/// Elements that hold another agent's message. A line of Claude Code's may introduce them.
const PEERS: &[&str] = &["agent-message", "teammate-message", "cross-session-message"];
/// How Claude Code's notes on its own doings start.
const NOTES: &[&str] = &[
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-prompt-submit-hook>",
    INTERRUPTION,
    "Caveat: The messages below",
    "Operation stopped by hook",
    "Stop hook feedback:",
    "[SYSTEM NOTIFICATION",
];
pub const INTERRUPTION: &str = "[Request interrupted";
const PLAN_LEAD_IN: &str = "Implement the following plan:";
const PLAN_POINTER: &str = "If you need specific details from before exiting plan mode";

#[derive(Debug, Default, PartialEq)]
pub struct Parts {
    /// What the model is asked, and by whom. This is `None` if Claude Code only notes or notifies.
    pub request: Option<(Speaker, String)>,
    pub pasted: Vec<String>,
    /// The agent whose message the request is.
    pub peer: Option<String>,
    pub notifications: Vec<Notification>,
}

impl Parts {
    fn request(speaker: Speaker, text: &str) -> Self {
        Self { request: Some((speaker, text.trim().into())), ..Self::default() }
    }
}

/// Who sends a prompt, going by how Claude Code was started and by the source that it may name.
pub fn sender(entrypoint: &str, source: &str) -> Speaker {
    // These drive Claude Code through the SDK on behalf of a person.
    let is_editor = matches!(entrypoint, "claude-vscode" | "claude-desktop");
    match source {
        "system" | "poll_event" => Speaker::Peer,
        "loop_wakeup" | "schedule_wakeup" => Speaker::Script,
        "sdk" if !is_editor => Speaker::Script,
        _ if entrypoint.starts_with("sdk-") || entrypoint.ends_with("github-action") => Speaker::Script,
        _ => Speaker::User,
    }
}

/// `sender` is the speaker of whatever turns out to be plain text.
pub fn part(prompt: &str, sender: Speaker) -> Parts {
    // Private text goes first, or a cut could part it from its opening tag.
    let public = private::strip(prompt);
    let without_reminders = private::without_element(&public, REMINDER);
    let text = wrapper::trim_start(&without_reminders);
    let is_only_reminders = text.is_empty() && without_reminders.len() < public.len();
    if is_only_reminders || is_note(text) {
        return Parts { notifications: notification::all_in(&public), ..Parts::default() };
    }
    if let Some(tag) = tags_at_line_starts(text).find(|tag| PEERS.contains(&tag.name)) {
        let peer = tag.attribute("from").or(tag.attribute("teammate_id")).and_then(as_label);
        let is_alone = tags_at_line_starts(text).filter(|tag| PEERS.contains(&tag.name)).count() == 1;
        let (message, after) = tag.split();
        let message = if is_alone && after.trim().is_empty() { message } else { text };
        return Parts { peer, ..Parts::request(Speaker::Peer, message) };
    }
    let sender =
        if sender == Speaker::User && has_doubtful_bounds(prompt, &public, text) { Speaker::Pasted } else { sender };
    let (typed, mut pasted) = take_pasted(text);
    let typed = wrapper::trim_start(&typed);
    if typed.is_empty() && !pasted.is_empty() {
        let first = pasted.remove(0);
        return Parts { pasted, ..Parts::request(Speaker::Pasted, &first) };
    }
    let parts = if let Some(command) = slash_command(typed) {
        Parts::request(sender, &command)
    } else if let Some(plan) = typed.strip_prefix(PLAN_LEAD_IN) {
        let (plan, _) = plan.rsplit_once(PLAN_POINTER).unwrap_or((plan, ""));
        Parts::request(if sender == Speaker::User { Speaker::Plan } else { sender }, plan)
    } else {
        Parts::request(wrapper::speaker_of(typed, sender), typed)
    };
    Parts { pasted, ..parts }
}

/// Whether a wrapper's contents may have imitated or hidden its end, and so could pass for the user's words. `public`
/// is the prompt without its private text, and `text` is that without its reminders.
fn has_doubtful_bounds(prompt: &str, public: &str, text: &str) -> bool {
    let ends = |text: &str, name: &str| text.matches(&format!("</{name}")).count();
    ends(prompt, REMINDER) > public.matches(&format!("<{REMINDER}")).count()
        || EDITOR_STATE.iter().any(|name| ends(prompt, name) > 1)
        || PASTED.iter().any(|name| ends(prompt, name) > ends(text, name))
}

fn is_note(text: &str) -> bool {
    NOTES.iter().any(|start| text.starts_with(start))
        || Tag::leading(text).is_some_and(|tag| notification::TAGS.contains(&tag.name))
}

fn tags_at_line_starts(text: &str) -> impl Iterator<Item = Tag<'_>> {
    let later_starts = text.match_indices("\n<").map(|(at, _)| at + 1);
    std::iter::once(0).chain(later_starts).filter_map(|start| Tag::leading(&text[start..]))
}

/// Returns the text without what an editor or a paste added, and the selections and pastes themselves.
fn take_pasted(text: &str) -> (String, Vec<String>) {
    let mut typed = String::new();
    let mut pasted = Vec::new();
    let mut rest = text;
    while let Some(at) = rest.find('<') {
        typed += &rest[..at];
        rest = &rest[at..];
        match Tag::leading(rest) {
            Some(tag) if PASTED.contains(&tag.name) || EDITOR_STATE.contains(&tag.name) => {
                let (contents, after) = tag.split();
                if PASTED.contains(&tag.name) {
                    pasted.push(contents.trim().into());
                }
                rest = after;
            }
            _ => {
                typed.push('<');
                rest = &rest[1..];
            }
        }
    }
    (typed + rest, pasted)
}

/// A transcript spells a slash command out in elements. The hook gets it as it was typed.
fn slash_command(text: &str) -> Option<String> {
    let name = element(text, "command-name").filter(|_| text.starts_with("<command-"))?;
    let typed = format!("{name} {}", element(text, "command-args").unwrap_or_default());
    Some(typed.trim_end().into())
}

/// The text from which a prompt's id is made, or `None` if the message has no id of its own. Stores hold these ids, so
/// this must stay as it is whatever `part` learns, or an import would bring old prompts in again.
pub fn id_text(prompt: &str) -> Option<String> {
    const WITHOUT_ID: &[&str] =
        &["<local-command-", "<bash-", "<task-notification>", "[Request interrupted", "Caveat: The messages below"];
    let mut text = private::strip(prompt).into_owned();
    if let Some(command) = slash_command(&text) {
        return Some(command);
    }
    for name in ["system-reminder", "ide_opened_file", "ide_selection"] {
        text = private::without_element(&text, name).into();
    }
    (!WITHOUT_ID.iter().any(|start| text.trim_start().starts_with(start))).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    #[test]
    fn each_kind_of_prompt_gets_its_speaker() {
        let plan = format!("{PLAN_LEAD_IN}\n\n# Page it\n\n\n{PLAN_POINTER}, read the full transcript at: /a.jsonl");
        for (prompt, speaker, text) in [
            ("Is a <b> tag < 3 bytes?", Speaker::User, "Is a <b> tag < 3 bytes?"),
            ("<system-reminder>x</system-reminder>\nFix it", Speaker::User, "Fix it"),
            ("<ide_opened_file>a.py</ide_opened_file>Fix it", Speaker::User, "Fix it"),
            ("<command-name>/review</command-name><command-args>cart</command-args>", Speaker::User, "/review cart"),
            ("<ide_selection>x = 1</ide_selection>", Speaker::Pasted, "x = 1"),
            (&plan, Speaker::Plan, "# Page it"),
            ("A teammate says:\n<teammate-message teammate_id=\"qa\">\nHi\n</teammate-message>", Speaker::Peer, "Hi"),
            ("\u{feff} <new-thing a=\"1\">Hi", Speaker::Peer, "<new-thing a=\"1\">Hi"),
        ] {
            assert_eq!(part(prompt, Speaker::User).request, Some((speaker, text.into())), "{prompt}");
        }
    }

    fn untrusted() -> impl Strategy<Value = String> {
        let tag = "</?(ide_selection|ide_opened_file|agent-message|task-notification|result|pasted_content|private)>";
        prop::collection::vec(prop_oneof![Just("THEIRS".to_string()), tag, "[ \né<>]{0,3}"], 0..8)
            .prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4_000, ..ProptestConfig::default() })]

        #[test]
        fn nothing_inside_a_wrapper_becomes_the_users_word(
            name in "ide_selection|ide_opened_file|agent-message|task-notification|system-reminder|never-seen",
            inside in untrusted(),
            imitates_its_end: bool,
        ) {
            let imitation = if imitates_its_end { format!("</{name}>THEIRS") } else { String::new() };
            let parts = part(&format!("<{name}>{inside}{imitation}</{name}>\nmine"), Speaker::User);
            if let Some((Speaker::User, typed)) = parts.request {
                prop_assert!(!typed.contains("THEIRS"), "{typed}");
            }
        }

        #[test]
        fn private_text_reaches_no_part(before in untrusted(), inside in untrusted(), after in untrusted()) {
            let inside = inside.replace("private", "");
            let parts = part(&format!("{before}<private>{inside}SECRET</private>{after}"), Speaker::User);
            let everything = format!("{parts:?}");
            prop_assert!(!everything.contains("SECRET"), "{everything}");
        }

        #[test]
        fn typed_text_beside_a_selection_is_kept_whole(typed in "[a-zé][a-z é<>\n]{0,20}[a-z]", selected in "[a-z<>]{1,9}") {
            let parts = part(&format!("<ide_selection>{selected}</ide_selection>\n{typed}"), Speaker::User);
            prop_assert_eq!(parts.request, Some((Speaker::User, typed)));
            prop_assert_eq!(parts.pasted, [selected]);
        }
    }
}
