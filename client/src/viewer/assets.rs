//! The page's files, built into the program.

/// The paths that the page itself routes.
const VIEWS: &[&str] = &["/", "/review", "/rules", "/session", "/context", "/overview", "/settings"];

macro_rules! embedded {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("page/", $name)))),+] };
}

const ASSETS: &[(&str, &str)] = embedded! {
    "icon.svg" "frame.css" "records.css" "reading.css" "panels.css"
    "actions.js" "address.js" "api.js" "charts.js" "context.js" "conversation.js" "dialog.js" "dom.js" "editor.js"
    "feed.js" "filters.js" "forgetting.js" "format.js" "keys.js" "list.js" "main.js" "marks.js" "overview.js" "place.js"
    "prose.js" "record.js" "rows.js" "rules.js" "selection.js" "settings.js" "shortcuts.js" "signin.js"
};

/// The media type and the text of the file at `path`.
pub fn find(path: &str) -> Option<(&'static str, &'static str)> {
    if VIEWS.contains(&path) {
        return Some(("text/html; charset=utf-8", include_str!("page/index.html")));
    }
    let (name, text) = ASSETS.iter().find(|(name, _)| path.strip_prefix("/assets/") == Some(name))?;
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    Some((media_type, text))
}
