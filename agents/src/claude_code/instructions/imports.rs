//! What Claude Code makes of an instruction file's text: whether it says anything, and what it imports.

use std::path::{Component, Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

#[derive(Debug, Default)]
pub struct Document {
    /// The file holds nothing but front matter, comments and white space.
    pub blank: bool,
    /// The front matter's `paths`: a rule that has some loads only once a matching file is read.
    pub paths: Vec<String>,
    /// The imported paths as they are written, without the `@`.
    pub imports: Vec<String>,
}

pub fn parse(text: &str) -> Document {
    let (front_matter, body) = split_front_matter(text);
    let blank = has_only_comments(body);
    // Most files import nothing, and a session's start need not parse those.
    let imports = if body.contains('@') { imports(body) } else { Vec::new() };
    Document { blank, paths: paths(front_matter), imports }
}

fn split_front_matter(text: &str) -> (&str, &str) {
    let opened = text.split_once('\n').filter(|(first, _)| first.trim_end() == "---");
    opened.and_then(|(_, rest)| rest.split_once("\n---")).unwrap_or(("", text))
}

/// Reads the one key that matters, as a YAML list in either style or as one string.
fn paths(front_matter: &str) -> Vec<String> {
    let mut lines = front_matter.lines().skip_while(|line| !line.starts_with("paths:"));
    let Some(inline) = lines.next().and_then(|line| line.strip_prefix("paths:")) else { return Vec::new() };
    let items = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '-', '#']));
    let items = items.filter_map(|line| line.trim_start().strip_prefix('-'));
    let patterns =
        [inline].into_iter().chain(items).map(|item| item.trim().trim_matches(['[', ']']).replace(['"', '\''], ""));
    patterns
        .filter(|pattern| !matches!(pattern.as_str(), "" | "**" | "null" | "~") && !pattern.starts_with('#'))
        .collect()
}

fn has_only_comments(mut text: &str) -> bool {
    while let Some(inside) = text.trim_start().strip_prefix("<!--")
        && let Some((_, after)) = inside.split_once("-->")
    {
        text = after;
    }
    text.trim().is_empty()
}

fn imports(body: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut in_code = false;
    for event in TextMergeStream::new(Parser::new(body)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => found.extend(mentions(&text)),
            _ => {}
        }
    }
    found
}

fn mentions(text: &str) -> Vec<String> {
    // No path holds a NUL, so it can stand for an escaped space while the words are split.
    let text = text.replace("\\ ", "\0");
    let targets = text.split_whitespace().filter_map(|word| word.strip_prefix('@')?.split('#').next());
    let is_path = |target: &&str| target.starts_with(|c: char| c.is_ascii_alphanumeric() || "./~_-".contains(c));
    targets.filter(is_path).map(|target| target.replace('\0', " ")).collect()
}

/// The file that `target` names from `folder`. Dots are resolved by the letter, not through links.
pub fn locate(target: &str, folder: &Path, home: Option<&Path>) -> PathBuf {
    let joined = match (target.strip_prefix("~/"), home) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => folder.join(target),
    };
    let mut path = PathBuf::new();
    for part in joined.components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path
}

/// Claude Code imports a file with no extension, or with one that it knows for text.
pub fn is_importable(path: &Path) -> bool {
    const KINDS: &str = "adoc asciidoc astro bash bat c cc cfg cjs clj cljc cljs cmake cmd conf config cpp cs css \
        csv cts cxx dart diff edn ejs elm env erb erl ex exs f f90 f95 fish for go gql gradle \
        graphql h hbs hpp hrl hs htm html hxx ini jade java js json jsx kt kts latex less lhs lock \
        log lua make makefile md mjs ml mli mts org patch php pl pm properties proto ps1 pug py \
        pyi pyw r rake rb rs rst sass sbt scala scss sh sql svelte swift tex text toml ts tsx txt \
        vue xml yaml yml zsh";
    path.extension().is_none_or(|extension| KINDS.split_whitespace().any(|kind| extension.eq_ignore_ascii_case(kind)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_found_in_prose_only() {
        let text = "**@bold.md** (@bracket.md) @a\\ b.md @u_v_w.md\r\n\r\n    @indented.md\r\n\r\n- @item.md#top\r\n";
        assert_eq!(parse(text).imports, ["bold.md", "a b.md", "u_v_w.md", "item.md"]);
    }

    #[test]
    fn only_known_kinds_of_text_are_imported() {
        let importable =
            ["a.MD", "Makefile", "a.sql", "a.mdc", "a.prisma", "a.png"].map(|name| is_importable(name.as_ref()));
        assert_eq!(importable, [true, true, true, false, false, false]);
    }

    #[test]
    fn front_matter_gives_paths_and_is_not_content() {
        let listed = parse("---\r\npaths:\r\n  - \"src/**\"\r\ntags:\r\n  - x\r\n---\r\n<!-- a -->\r\n");
        assert_eq!((listed.paths, listed.blank), (vec!["src/**".to_string()], true));
        assert_eq!(parse("---\npaths: ['*.rs']\n---\nx").paths, ["*.rs"]);
        assert!(["null", "# none"].iter().all(|none| parse(&format!("---\npaths: {none}\n---\nx")).paths.is_empty()));
        assert!(!parse("<!-- never closed").blank);
    }
}
