//! The page's files, built into the program.

/// The paths that the page itself routes.
const VIEWS: &[&str] = &["/", "/review", "/context", "/overview", "/settings"];

macro_rules! embedded {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("page/", $name)))),+] };
}

const ASSETS: &[(&str, &str)] = embedded! {
    "icon.svg" "frame.css" "records.css" "panels.css"
    "actions.js" "address.js" "api.js" "charts.js" "context.js" "dom.js" "feed.js" "filters.js" "format.js" "keys.js"
    "main.js" "marks.js" "overview.js" "record.js" "rows.js" "settings.js" "shortcuts.js" "signin.js"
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
