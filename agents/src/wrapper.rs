//! The tags in which agents wrap what the user did not type.

use memward_protocol::record::Speaker;
use memward_protocol::text;

/// How far a tag's name and attributes may reach.
const TAG_BYTES: usize = 400;

pub struct Tag<'a> {
    pub name: &'a str,
    /// Everything between the name and the `>`.
    pub attributes: &'a str,
    /// The text that follows the tag.
    pub rest: &'a str,
}

impl<'a> Tag<'a> {
    /// The opening tag with which `text` starts. One whose end is out of reach still counts, without attributes.
    pub fn leading(text: &'a str) -> Option<Self> {
        let inside = text.strip_prefix('<').filter(|inside| inside.starts_with(|c: char| c.is_ascii_alphabetic()))?;
        let after_name = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_:".contains(c));
        let name = &inside[..inside.len() - after_name.len()];
        if !after_name.starts_with(|c: char| c.is_whitespace() || c == '>') && !after_name.starts_with("/>") {
            return None;
        }
        Some(match text::head(after_name, TAG_BYTES).find('>') {
            Some(end) => Self { name, attributes: &after_name[..end], rest: &after_name[end + 1..] },
            None => Self { name, attributes: "", rest: after_name },
        })
    }

    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        let (_, value) = self.attributes.split_once(&format!(" {name}=\""))?;
        value.split('"').next()
    }

    /// The element's contents, and the text after it. The contents may imitate the closing tag, so the last one counts,
    /// unless the closing tag repeats an id that the contents cannot know. Without one, everything is contents.
    pub fn split(&self) -> (&'a str, &'a str) {
        let Self { name, attributes, rest } = *self;
        let with_id = if attributes.is_empty() { None } else { rest.split_once(&format!("</{name}{attributes}>")) };
        with_id.or_else(|| rest.rsplit_once(&format!("</{name}>"))).unwrap_or((rest, ""))
    }
}

/// What stands between the first `<name>` and the last `</name>`.
pub fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.rsplit_once(&format!("</{name}>"))?.0)
}

/// The speaker of a prompt that `sender` seems to have written. The agents keep adding wrappers for messages that are
/// not the user's, so a leading tag that nobody has recognised is taken for one of those.
pub fn speaker_of(prompt: &str, sender: Speaker) -> Speaker {
    if Tag::leading(trim_start(prompt)).is_some() { Speaker::Peer } else { sender }
}

/// Also removes the invisible marks with which pasted text can start.
pub fn trim_start(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}
