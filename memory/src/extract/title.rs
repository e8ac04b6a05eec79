//! Choosing the sentence that says what a message found, decided or changed.

use crate::prose::{self, Form};
use crate::{cues, terms};
use memward_protocol::text;
use std::collections::HashSet;

const TITLE_BYTES: usize = 150;
/// How far into a message a title is looked for.
const SENTENCES: usize = 40;

/// A sentence that could stand alone in an index.
#[derive(Clone, Debug)]
pub struct Statement {
    pub text: String,
    /// How well it would do as a title. A plain statement has about 1.
    pub merit: f32,
    /// It gives a cause, a reason, a decision or a trap, which the code does not show.
    pub explains: bool,
}

/// One line without Markdown's bold marks or a final stop, cut between clauses if it is long.
pub fn title(text: &str) -> String {
    let line = prose::without_bold(&text::one_line(text::head(text.trim_start(), 4 * TITLE_BYTES)));
    let line = line.trim_end_matches(['.', ':', '。']);
    if line.len() <= TITLE_BYTES {
        return line.into();
    }
    let room = text::head(line, TITLE_BYTES);
    let clause_ends = [" — ", " - ", "; ", ", which ", ", so ", " ("].iter().filter_map(|mark| room.rfind(mark));
    let is_closed = |clause: &str| {
        clause.matches('`').count().is_multiple_of(2) && clause.matches('(').count() == clause.matches(')').count()
    };
    let lacks_its_verb = |end: usize| room[end..].starts_with(" (") && room[..end].ends_with('`');
    let whole_clause =
        clause_ends.filter(|end| *end > TITLE_BYTES / 2 && is_closed(&room[..*end]) && !lacks_its_verb(*end)).max();
    whole_clause.map_or_else(|| text::shorten(line, TITLE_BYTES).into(), |end| line[..end].into())
}

/// A plan's own title: its first heading that is more than the word "Plan", or else its first statement.
pub fn of_plan(plan: &str) -> Option<String> {
    let heading = plan.lines().take(6).find_map(prose::heading_of).unwrap_or_default();
    let name = heading.split_once(": ").filter(|(label, _)| label.to_lowercase().ends_with("plan"));
    let name = name.map_or(heading, |(_, name)| name);
    let name = if terms::meaningful(name).len() >= 2 { name.into() } else { best(plan, &HashSet::new())?.text };
    Some(title(&format!("Plan: {name}")))
}

/// The message's best statement. `asked` are the terms of the request that it answers.
pub fn best(message: &str, asked: &HashSet<String>) -> Option<Statement> {
    let mut best: Option<Statement> = None;
    let mut follows_a_cause = false;
    let mut position = 0.0;
    for sentence in
        prose::sentences(message).into_iter().filter(|sentence| sentence.form == Form::Paragraph).take(SENTENCES)
    {
        let names_a_cause = cues::CAUSE.is_match(sentence.text) || cues::CAUSE.is_match(sentence.heading);
        if let Some(mut statement) = statement(sentence.text, asked, names_a_cause || follows_a_cause) {
            statement.merit /= 1.0 + 0.2 * position;
            position += 1.0;
            follows_a_cause = false;
            if best.as_ref().is_none_or(|best| statement.merit > best.merit) {
                best = Some(statement);
            }
        } else {
            // After "I found the bug." comes the bug.
            follows_a_cause = names_a_cause;
        }
    }
    best
}

/// Whether a title, whoever wrote it, tells a reader something.
pub fn is_informative(title: &str) -> bool {
    let is_empty_talk = [&cues::NARRATION, &cues::ANNOUNCEMENT, &cues::QUESTION].iter().any(|cue| cue.is_match(title));
    let is_routine = cues::ROUTINE.is_match(title) && !cues::REASON.is_match(title);
    !is_empty_talk && !is_routine && terms::meaningful(title).len() >= 2
}

fn statement(sentence: &str, asked: &HashSet<String>, names_a_cause: bool) -> Option<Statement> {
    let plain = prose::without_bold(text::head(sentence, 4 * TITLE_BYTES)).replace('’', "'");
    let plain = cues::OPENER.replace(&plain, "");
    let words = terms::meaningful(&plain);
    let is_a_label = sentence.starts_with("**")
        && plain.split([':', '—']).next().is_some_and(|label| label.len() < plain.len().min(40));
    let has_own_words = plain.split('`').step_by(2).any(|words| words.contains(char::is_alphabetic));
    let starts_well = has_own_words && plain.starts_with(|c: char| c.is_alphabetic() || c == '`');
    let leads_to_a_list = plain.ends_with(':');
    let lists_a_file = plain.starts_with('`') && plain.split_once("` —").is_some_and(|(code, _)| !code.contains(' '));
    if !starts_well
        || !is_informative(&plain)
        || cues::TO_THE_USER.is_match(&plain)
        || (leads_to_a_list && (words.len() < 6 || breaks_off(&plain)))
        || lists_a_file
    {
        return None;
    }
    let explains = names_a_cause
        || [&cues::REASON, &cues::DECISION, &cues::GOTCHA, &cues::DEAD_END].iter().any(|cue| cue.is_match(&plain));
    let factors = [
        (true, words.len().min(7) as f32 / 6.0),
        (true, 1.0 + 0.12 * words.intersection(asked).count().min(3) as f32),
        (explains, 1.6),
        (cues::CHANGE.is_match(&plain), 1.35),
        (plain.contains('`'), 1.15),
        (leads_to_a_list, 0.6),
        (is_a_label, 0.6),
        (plain.len() > TITLE_BYTES, 0.7),
        (cues::NO_SUBJECT.is_match(&plain), 0.35),
        (cues::NEEDS_CONTEXT.is_match(&plain), 0.6),
        (cues::NUMBERED.is_match(&plain), 0.4),
        (cues::HYPOTHETICAL.is_match(&plain), 0.75),
        (cues::UPKEEP.is_match(&plain), 0.7),
        (cues::SUSPICION.is_match(&plain), 0.8),
        (cues::LEFT_TO_DO.is_match(&plain), 0.6),
    ];
    let merit = factors.into_iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product();
    Some(Statement { text: capitalised(&plain, sentence), merit, explains })
}

/// "The three causes were:" means nothing without its list.
fn breaks_off(sentence: &str) -> bool {
    let last_word = sentence.trim_end_matches(':').rsplit(' ').next().unwrap_or_default();
    last_word == "now" || last_word == "because" || terms::meaningful(last_word).is_empty()
}

/// Whether a request names its subject, and so makes sense without the message before it.
pub fn stands_alone(request: &str) -> bool {
    let leans = [&cues::REPLY, &cues::POINTS_AT_THE_SCREEN, &cues::NUMBERED].iter().any(|cue| cue.is_match(request));
    !leans && !request.starts_with('/') && terms::meaningful(request).len() >= 2
}

/// A sentence that has lost its opening words gets a capital again, unless it begins with a name from the code.
fn capitalised(plain: &str, whole: &str) -> String {
    let first_word = plain.split(' ').next().unwrap_or_default();
    if whole.starts_with(first_word) || !first_word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return plain.into();
    }
    plain[..1].to_uppercase() + &plain[1..]
}
