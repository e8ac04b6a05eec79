//! The offline extractor: records drawn from a turn's conversation, in the words that were said.

mod correction;
pub mod dead_end;
mod external;
pub mod files;
mod note;
mod sharing;
mod summary;
mod title;
mod work;

pub use correction::corrected;
pub use note::{drawn_part, note};
pub use sharing::without_requests;
pub use summary::{summary, summary_uid};
pub use title::{is_informative, title};
pub use work::OUTCOME_SLOT;

use crate::conversation::Passage;
use crate::record::RecordId;
use crate::trust;
use crate::turn::{Digest, Step, Turn};
use files::Files;
use jiff::Timestamp;
use memward_config::Trust;
use memward_protocol::event::Action;
use memward_protocol::record::{Content, Kind, Speaker, Standing};

/// How a narrative introduces the request that it answers.
pub const ASKED: &str = "Asked: ";
const PROMPT_SLOT: &str = "prompt";

/// A record in the making.
pub struct Piece {
    /// Its name within the turn, which stays the same as the turn grows.
    pub slot: String,
    pub at: Timestamp,
    pub content: Content,
    pub standing: Standing,
    /// The passages that it quotes whole, and so stands for.
    pub quotes: Vec<RecordId>,
}

impl Piece {
    pub fn new(slot: impl Into<String>, at: Timestamp, standing: Standing, content: Content) -> Self {
        Self { slot: slot.into(), at, content, standing, quotes: vec![] }
    }
}

pub struct Extraction {
    /// These come from the raw events, and cannot be drawn again once those have expired.
    pub verbatim: Vec<Piece>,
    /// These come from the conversation.
    pub observations: Vec<Piece>,
    /// What the turn adds to its session's summary.
    pub digest: Option<Digest>,
}

/// `earlier` is the turn's outcome as it stands, if some of the turn's events have expired.
pub fn turn(turn: &Turn, passages: &[Passage], earlier: Option<&Content>, level: Trust) -> Extraction {
    let work = work::Work::of(turn, passages, Files::of(&turn.steps, earlier), level);
    let observations = work.observations();
    let mut verbatim = Vec::from_iter(turn.steps.iter().find_map(|step| prompt(step, turn, level)));
    verbatim.extend(external::records(turn));
    Extraction { digest: work.digest(&observations), verbatim, observations }
}

/// The request that a narrative quotes.
pub fn request_in(narrative: &str) -> Option<&str> {
    narrative.strip_prefix(ASKED)?.lines().next()
}

/// A narrative without the request that it quotes.
pub fn answer_in(narrative: &str) -> &str {
    match narrative.strip_prefix(ASKED) {
        Some(request) => request.split_once('\n').map_or("", |(_, answer)| answer.trim_start()),
        None => narrative,
    }
}

fn prompt(step: &Step, turn: &Turn, level: Trust) -> Option<Piece> {
    let Action::Prompt { text, speaker } = &step.action else { return None };
    if text.trim().is_empty() || *speaker == Speaker::Peer {
        return None;
    }
    let plan_title = if *speaker == Speaker::Plan { title::of_plan(text) } else { None };
    let content = Content {
        kind: Kind::Prompt,
        title: plan_title.unwrap_or_else(|| title(text)),
        narrative: text.trim().into(),
        ..Content::default()
    };
    Some(Piece::new(PROMPT_SLOT, step.at, trust::standing_of(*speaker, turn.exposure, level), content))
}

/// Sorts the paths that a model named into read and modified, with their hashes. A path that the steps never touched
/// is dropped. If none is left, the record is about all of the turn's files.
pub fn attach_files(content: &mut Content, steps: &[Step]) {
    let named = std::mem::take(&mut content.files_read);
    let mut files = Files::of(steps, None);
    files.narrow_to(|path| named.contains(path));
    files.attach_to(content);
    content.mentions = files::mentions(&content.narrative, steps);
}
