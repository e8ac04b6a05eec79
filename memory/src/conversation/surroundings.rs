//! Choosing what to show of the conversation around a record.

use memward_protocol::record::{Said, Speaker};

/// What a passage's heading and indents take.
const OVERHEAD_BYTES: usize = 30;
/// What follows a passage says how things ended, so it gets this many times the room of what went before.
const FORWARD_BIAS: f32 = 1.5;

/// Both lists begin with the nearest passage. The result is oldest first, and leaves no gap but for commands.
pub fn choose(before: Vec<Said>, after: Vec<Said>, mut room: usize) -> (Vec<Said>, Vec<Said>) {
    let mut sides = [before, after].map(|side| side.into_iter().filter(is_worth_showing).peekable());
    let mut chosen = [Vec::new(), Vec::new()];
    let mut used = [0, 0];
    loop {
        let order = if used[0] as f32 * FORWARD_BIAS < used[1] as f32 { [0, 1] } else { [1, 0] };
        let fits = |passage: &Said| passage.text.len() + OVERHEAD_BYTES <= room;
        let Some((side, passage)) = order.into_iter().find_map(|side| Some((side, sides[side].next_if(fits)?))) else {
            let [mut before, after] = chosen;
            before.reverse();
            return (before, after);
        };
        room -= passage.text.len() + OVERHEAD_BYTES;
        used[side] += passage.text.len() + OVERHEAD_BYTES;
        chosen[side].push(passage);
    }
}

/// A command is shown only where it failed and says why.
fn is_worth_showing(passage: &Said) -> bool {
    passage.standing.speaker != Some(Speaker::Command) || !super::commands::error_in(&passage.text).is_empty()
}
