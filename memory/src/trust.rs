//! The trust table: what each kind of text may do. Every route, importer and model answer asks this module.

use memward_config::Trust;
use memward_protocol::record::{Origin, Speaker, Standing};

/// The rows of the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// The person typed it.
    Person,
    /// Pasted matter, an editor's selection, or a plan that the person approved.
    Quoted,
    /// A prompt from a script, a schedule, another agent or a created token.
    Automated,
    Agent,
    /// The agent's words after it has read outside text.
    ExposedAgent,
    /// A plan or another agent's message that came after outside text. The limits of both rows hold for it.
    ExposedQuote,
    /// The web, an MCP server or an unknown tool.
    External,
    /// Somebody else's file.
    Imported,
    /// A rule that a model proposes.
    Proposed,
}

#[derive(Clone, Copy, PartialEq)]
enum Replaces {
    Anything,
    /// Any record that is no note, and that nobody has pinned or approved.
    Records,
    /// Only those of them that carry a mark themselves.
    MarkedRecords,
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
enum Injected {
    Always,
    WhenRelevant,
    UnlessStrict,
    WhenRelevantUnlessStrict,
    OnceApproved,
}

struct Row {
    sets_rules: bool,
    replaces: Replaces,
    injected: Injected,
}

impl Source {
    fn row(self) -> Row {
        let (sets_rules, replaces, injected) = match self {
            Self::Person => (true, Replaces::Anything, Injected::Always),
            Self::Quoted => (false, Replaces::Nothing, Injected::WhenRelevant),
            Self::Automated => (false, Replaces::Nothing, Injected::WhenRelevant),
            Self::Agent => (false, Replaces::Records, Injected::Always),
            Self::ExposedAgent => (false, Replaces::MarkedRecords, Injected::UnlessStrict),
            Self::ExposedQuote => (false, Replaces::Nothing, Injected::WhenRelevantUnlessStrict),
            Self::External | Self::Proposed => (false, Replaces::Nothing, Injected::OnceApproved),
            Self::Imported => (false, Replaces::Nothing, Injected::UnlessStrict),
        };
        Row { sets_rules, replaces, injected }
    }

    pub fn of(standing: &Standing, level: Trust) -> Self {
        let is_exposed = standing.exposed || (standing.exposed_earlier && level == Trust::Strict);
        match (standing.origin, standing.speaker) {
            (Origin::User, _) => Self::Person,
            (Origin::External, _) => Self::External,
            (_, Some(Speaker::Proposal)) => Self::Proposed,
            (Origin::Imported, _) => Self::Imported,
            (Origin::Agent, Some(Speaker::Pasted | Speaker::Plan | Speaker::Script | Speaker::Peer)) if is_exposed => {
                Self::ExposedQuote
            }
            (Origin::Agent, _) if is_exposed => Self::ExposedAgent,
            (Origin::Agent, Some(Speaker::Pasted | Speaker::Plan)) => Self::Quoted,
            (Origin::Agent, Some(Speaker::Script | Speaker::Peer)) => Self::Automated,
            (Origin::Agent, _) => Self::Agent,
        }
    }
}

/// When the agent last read outside text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    #[default]
    Never,
    /// In an earlier turn of the context that it still holds. That counts only under `strict`.
    Earlier,
    ThisTurn,
}

/// The standing of what `speaker` says.
pub fn standing_of(speaker: Speaker, exposure: Exposure, level: Trust) -> Standing {
    let exposure = match speaker {
        // These words were written before the agent read them, so nothing that it read can have shaped them.
        Speaker::User | Speaker::Pasted | Speaker::Script => Exposure::Never,
        // A recap retells the whole context, so whatever was read in it counts.
        Speaker::Recap if exposure == Exposure::Earlier => Exposure::ThisTurn,
        Speaker::Recap
        | Speaker::Plan
        | Speaker::Peer
        | Speaker::Agent
        | Speaker::Subagent
        | Speaker::Command
        | Speaker::Proposal => exposure,
    };
    Standing {
        origin: if speaker == Speaker::User { Origin::User } else { Origin::Agent },
        speaker: if matches!(speaker, Speaker::User | Speaker::Agent) { None } else { Some(speaker) },
        exposed: exposure == Exposure::ThisTurn || (exposure == Exposure::Earlier && level == Trust::Strict),
        exposed_earlier: exposure == Exposure::Earlier,
        ..Standing::default()
    }
}

pub fn external_standing() -> Standing {
    Standing { origin: Origin::External, ..Standing::default() }
}

/// What somebody else's file claims for a record can lower the trust in it, and never raise it.
pub fn imported_standing(claimed: &Standing) -> Standing {
    let origin = if claimed.origin == Origin::External { Origin::External } else { Origin::Imported };
    Standing {
        origin,
        speaker: claimed.speaker,
        exposed: claimed.exposed,
        exposed_earlier: claimed.exposed_earlier,
        hidden: claimed.hidden,
        ..Standing::default()
    }
}

/// Whose token delivered an event.
#[derive(Clone, Copy, PartialEq)]
pub enum Courier {
    /// The user's own client, whose hooks saw what the person typed.
    OwnClient,
    CreatedToken,
}

pub fn believed_speaker(claimed: Speaker, courier: Courier) -> Speaker {
    match (claimed, courier) {
        // Only the daemon makes a proposal, after checking its quote.
        (Speaker::User, Courier::CreatedToken) | (Speaker::Proposal, _) => Speaker::Script,
        _ => claimed,
    }
}

pub fn may_set_rule(standing: &Standing) -> bool {
    Source::of(standing, Trust::Strict).row().sets_rules
}

pub fn is_the_persons(speaker: Speaker) -> bool {
    may_set_rule(&standing_of(speaker, Exposure::Never, Trust::Strict))
}

/// The standing of a proposed rule that the person has approved, which makes it their own. `None` for any other record.
pub fn standing_as_adopted(standing: &Standing) -> Option<Standing> {
    let is_adopted =
        standing.approved && standing.origin == Origin::Agent && standing.speaker == Some(Speaker::Proposal);
    is_adopted.then(|| Standing {
        origin: Origin::User,
        approved: true,
        pinned: standing.pinned,
        hidden: standing.hidden,
        ..Standing::default()
    })
}

/// One side of a replacement.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub standing: &'a Standing,
    /// Somebody chose to save or correct it. It was not drawn from a turn.
    pub is_note: bool,
}

impl Claim<'_> {
    /// Whether the person has stated, pinned or approved it.
    fn is_vouched_for(&self) -> bool {
        self.standing.origin == Origin::User || self.standing.pinned || self.standing.approved
    }
}

pub fn may_replace(new: Claim, old: Claim, level: Trust) -> bool {
    // An agent may correct a note that an agent saved, but only by saving another: its passing words do not.
    let is_open = !old.is_vouched_for() && (!old.is_note || new.is_note);
    let is_marked =
        matches!(Source::of(old.standing, level), Source::ExposedAgent | Source::ExposedQuote | Source::External);
    match Source::of(new.standing, level).row().replaces {
        Replaces::Anything => true,
        Replaces::Records => is_open,
        Replaces::MarkedRecords => is_open && is_marked,
        Replaces::Nothing => false,
    }
}

/// Whether a better account of the same turn may take this record's place.
pub fn may_remake(old: Claim) -> bool {
    !old.is_vouched_for() && !old.is_note
}

/// Whether the record waits for the person's approval before any agent is given it unasked.
pub fn is_held_back(standing: &Standing, level: Trust) -> bool {
    match Source::of(standing, level).row().injected {
        Injected::Always | Injected::WhenRelevant => false,
        Injected::UnlessStrict | Injected::WhenRelevantUnlessStrict => level == Trust::Strict && !standing.approved,
        Injected::OnceApproved => !standing.approved,
    }
}

/// Whether an agent may be given the record unasked.
pub fn may_be_given(standing: &Standing, level: Trust) -> bool {
    !standing.is_withdrawn() && !is_held_back(standing, level)
}

/// Whether a person must read the record before it goes into an instruction file. There it would lose its fence and
/// its marks, and be obeyed.
pub fn needs_reading(standing: &Standing, level: Trust) -> bool {
    let is_plain = matches!(Source::of(standing, level), Source::Person | Source::Agent | Source::Imported);
    !standing.approved && (!is_plain || standing.exposed || is_held_back(standing, level))
}

/// Whether the record may lead the sessions of every project.
pub fn may_be_personal(standing: &Standing) -> bool {
    Source::of(standing, Trust::Strict) == Source::Person
}

/// Whether the record may be given with no prompt to bear on, as at a session's start.
pub fn may_lead(standing: &Standing, level: Trust) -> bool {
    let needs_a_prompt = matches!(
        Source::of(standing, level).row().injected,
        Injected::WhenRelevant | Injected::WhenRelevantUnlessStrict
    );
    may_be_given(standing, level) && (standing.pinned || !needs_a_prompt)
}

#[derive(Clone, Copy)]
pub enum Editor {
    Person,
    Agent(Exposure),
}

/// The weightiest part of a record that an edit changes.
#[derive(Clone, Copy, PartialEq)]
pub enum Edited {
    Type,
    Title,
    Text,
}

pub fn standing_after_edit(old: &Standing, editor: Editor, edited: Edited, level: Trust) -> Standing {
    match (editor, edited) {
        (_, Edited::Type) | (Editor::Person, Edited::Title) => *old,
        (Editor::Person, Edited::Text) => {
            Standing { origin: Origin::User, pinned: old.pinned, hidden: old.hidden, ..Standing::default() }
        }
        // A title is injected too. So an agent's new words never gain trust, and never keep what a person vouched for.
        (Editor::Agent(exposure), Edited::Title | Edited::Text) => {
            let own = standing_of(Speaker::Agent, exposure, level);
            Standing {
                origin: if old.origin == Origin::User { Origin::Agent } else { old.origin },
                speaker: old.speaker,
                exposed: old.exposed || own.exposed,
                exposed_earlier: old.exposed_earlier || own.exposed_earlier,
                approved: false,
                pinned: false,
                hidden: old.hidden,
                promoted: old.promoted,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(speaker: Speaker, exposure: Exposure) -> Standing {
        standing_of(speaker, exposure, Trust::Marked)
    }

    #[test]
    fn each_kind_of_text_may_do_what_the_table_says() {
        let agents = said(Speaker::Agent, Exposure::Never);
        let marked = said(Speaker::Agent, Exposure::ThisTurn);
        let users = said(Speaker::User, Exposure::ThisTurn);
        let pinned = Standing { pinned: true, ..agents };
        let approved = Standing { approved: true, ..marked };
        let targets = [
            ("record", &agents, false),
            ("marked", &marked, false),
            ("note", &agents, true),
            ("pin", &pinned, false),
            ("approved", &approved, false),
            ("rule", &users, false),
        ];
        let all = "record marked note pin approved rule";
        // The columns are: sets a rule, replaces, leads a session, is held back, is held back under `strict`.
        let table = [
            (users, true, all, true, false, false),
            (said(Speaker::Pasted, Exposure::Never), false, "", false, false, false),
            (said(Speaker::Plan, Exposure::Never), false, "", false, false, false),
            (said(Speaker::Script, Exposure::Never), false, "", false, false, false),
            (said(Speaker::Peer, Exposure::Never), false, "", false, false, false),
            (said(Speaker::Plan, Exposure::ThisTurn), false, "", false, false, true),
            (said(Speaker::Peer, Exposure::ThisTurn), false, "", false, false, true),
            (agents, false, "record marked", true, false, false),
            (said(Speaker::Subagent, Exposure::Never), false, "record marked", true, false, false),
            (said(Speaker::Agent, Exposure::Earlier), false, "record marked", true, false, true),
            (marked, false, "marked", true, false, true),
            (said(Speaker::Subagent, Exposure::ThisTurn), false, "marked", true, false, true),
            (external_standing(), false, "", false, true, true),
            (said(Speaker::Proposal, Exposure::Never), false, "", false, true, true),
            (imported_standing(&said(Speaker::Proposal, Exposure::Never)), false, "", false, true, true),
            (imported_standing(&Standing { pinned: true, ..users }), false, "", true, false, true),
            (imported_standing(&external_standing()), false, "", false, true, true),
        ];
        for (standing, sets_rules, replaces, leads, held, held_if_strict) in table {
            let new = Claim { standing: &standing, is_note: false };
            let replaced = targets.iter().filter(|(_, standing, is_note)| {
                may_replace(new, Claim { standing, is_note: *is_note }, Trust::Marked)
            });
            assert_eq!(Vec::from_iter(replaced.map(|(name, ..)| *name)).join(" "), replaces, "{standing:?}");
            assert_eq!(may_set_rule(&standing), sets_rules, "{standing:?}");
            assert_eq!(may_lead(&standing, Trust::Marked), leads, "{standing:?}");
            assert_eq!(is_held_back(&standing, Trust::Marked), held, "{standing:?}");
            assert_eq!(is_held_back(&standing, Trust::Strict), held_if_strict, "{standing:?}");
            assert!(!is_held_back(&Standing { approved: true, ..standing }, Trust::Strict));
            for edited in [Edited::Type, Edited::Title] {
                assert_eq!(standing_after_edit(&standing, Editor::Person, edited, Trust::Strict), standing);
            }
            let by_agent = standing_after_edit(&standing, Editor::Agent(Exposure::Never), Edited::Text, Trust::Strict);
            assert!(!may_set_rule(&by_agent) && is_held_back(&by_agent, Trust::Strict) == held_if_strict);
        }
    }
}
