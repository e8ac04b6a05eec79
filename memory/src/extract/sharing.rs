//! A record as somebody else may read it.

use super::{answer_in, drawn_part, request_in, title};
use memward_protocol::record::{Content, Kind};

/// The record without the requests that it quotes, also in its title.
pub fn without_requests(mut content: Content) -> Content {
    let is_title_a_request = match request_in(&content.narrative) {
        Some(request) => request.to_lowercase().contains(&drawn_part(&content.title).to_lowercase()),
        // A summary is often named after its first request, which its own list may no longer hold.
        None => content.kind == Kind::Summary,
    };
    content.narrative = answer_in(&content.narrative).into();
    content.summary.request = None;
    if is_title_a_request {
        let outcomes = [&content.summary.completed, &content.summary.learned].into_iter().flatten();
        let text = [&content.narrative].into_iter().chain(outcomes).find(|text| !text.trim().is_empty());
        content.title = title(text.map_or("Work with no recorded outcome", String::as_str));
    }
    content
}
