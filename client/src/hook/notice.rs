//! Gives the user each notice once.

use memward_agents::Notice;
use memward_config::{Home, owned};
use ring::digest;

/// Beyond this many the oldest notice is forgotten, and may be given again.
const REMEMBERED: usize = 1_000;

/// Returns the notice's text the first time that it comes up.
pub fn if_new(home: &Home, notice: Notice) -> Option<String> {
    // Only a hash is kept, because no project's path may lie on disk in the clear.
    let hash = hex::encode(&digest::digest(&digest::SHA256, &notice.subject).as_ref()[..16]);
    let given = owned::read(&home.shadow_note()).ok().flatten().unwrap_or_default();
    let given = String::from_utf8_lossy(&given);
    if given.lines().any(|line| line == hash) {
        return None;
    }
    let lines = Vec::from_iter([hash.as_str()].into_iter().chain(given.lines()).take(REMEMBERED));
    // If the hash cannot be kept the user hears the notice again, which is better than never.
    let _ = home.prepare().and_then(|()| owned::write(&home.shadow_note(), lines.join("\n").as_bytes()));
    Some(notice.text)
}
