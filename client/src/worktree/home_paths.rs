//! Takes the user's home out of the paths in a text that somebody else will read.

use super::{Workspace, resolve};
use memward_protocol::record::Content;
use std::path::Path;

/// Records also come from containers and other machines, whose homes lie in these folders.
const HOME_PARENTS: [&str; 2] = ["/home/", "/Users/"];

pub struct HomePaths {
    /// Each way of writing the start of a path, with what stands for it. The longest comes first.
    starts: Vec<(String, &'static str)>,
}

impl HomePaths {
    pub fn of(here: &Workspace) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        Self::new(&here.root, &[&home, &resolve(&home)])
    }

    fn new(root: &Path, homes: &[&Path]) -> Self {
        let mut starts = Vec::new();
        for home in homes.iter().filter(|home| home.parent().is_some()) {
            if root.starts_with(home) && root != *home {
                starts.push((root.display().to_string(), "."));
            }
            let home = home.components().as_path().display().to_string();
            // Claude Code names a project's folder after its path, with dashes.
            starts.push((home.replace(|c: char| !c.is_ascii_alphanumeric(), "-") + "-", "~-"));
            starts.push((home, "~"));
        }
        starts.sort_by_key(|(start, _)| std::cmp::Reverse(start.len()));
        Self { starts }
    }

    pub fn remove_from(&self, content: &mut Content) {
        let lists = [&mut content.facts, &mut content.concepts, &mut content.files_read, &mut content.files_modified];
        let mentioned =
            content.mentions.iter_mut().flat_map(|mention| mention.files.iter_mut().chain(&mut mention.names));
        let texts = [&mut content.title, &mut content.narrative].into_iter().chain(content.summary.texts_mut());
        for text in texts.chain(lists.into_iter().flatten()).chain(mentioned) {
            *text = self.without(text);
        }
        let hashes = std::mem::take(&mut content.file_hashes).into_iter();
        content.file_hashes = hashes.map(|(path, hash)| (self.without(&path), hash)).collect();
    }

    pub fn without(&self, text: &str) -> String {
        let mut result = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            // In `src/home/page.js` and `example.com/home/news`, no path starts at `/home`.
            let may_start = !result.ends_with(|c: char| c.is_alphanumeric() || c == '.' || c == '~');
            match self.own_start(rest).or_else(|| other_home(rest)).filter(|_| may_start) {
                Some((length, stand_in)) => {
                    result += stand_in;
                    rest = &rest[length..];
                }
                None => {
                    result.push(next);
                    rest = &rest[next.len_utf8()..];
                }
            }
        }
        result
    }

    /// The length of the start that `text` begins with, and what stands for it.
    fn own_start(&self, text: &str) -> Option<(usize, &'static str)> {
        self.starts.iter().find_map(|(start, stand_in)| {
            let after = text.strip_prefix(start.as_str())?;
            (start.ends_with('-') || name_at(after).is_empty()).then_some((start.len(), *stand_in))
        })
    }
}

fn other_home(text: &str) -> Option<(usize, &'static str)> {
    let parent = HOME_PARENTS.iter().find(|parent| text.starts_with(**parent))?;
    let user = name_at(&text[parent.len()..]);
    (!user.is_empty()).then_some((parent.len() + user.len(), "~"))
}

/// The file name that `text` begins with. A final dot ends the sentence, and is no part of it.
fn name_at(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).unwrap_or(text.len());
    text[..end].trim_end_matches('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_path_in_a_home_is_replaced() {
        let paths = HomePaths::new("/srv/ann/shop".as_ref(), &["/srv/ann/".as_ref()]);
        for (text, expected) in [
            ("see /srv/ann/shop/src/a.rs and `/srv/ann/.ssh`.", "see ./src/a.rs and `~/.ssh`."),
            ("It is in /srv/ann.", "It is in ~."),
            ("/srv/ann/shop2 /srv/anna", "~/shop2 /srv/anna"),
            ("file:///home/vscode/x /Users/a.b/y", "file://~/x ~/y"),
            ("/srv/ann/.claude/projects/-srv-ann-shop", "~/.claude/projects/~-shop"),
            ("src/home/page.js ./home/a /home/", "src/home/page.js ./home/a /home/"),
        ] {
            assert_eq!(paths.without(text), expected);
        }
    }
}
