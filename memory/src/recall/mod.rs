//! What to give an agent unasked. Silence beats clutter, so each part here is mostly about what to leave out.

pub mod ending;
pub mod gate;
pub mod index;
pub mod pack;
