//! Every decision that memward makes: what to keep, whom to trust, what a turn taught, and what to give an agent.
//!
//! All of it is functions of values. Nothing here knows SQL, files or the clock: the time comes in as an argument.

pub mod capture;
pub mod clock;
pub mod conversation;
mod cues;
pub mod extract;
pub mod failure;
pub mod languages;
mod letters;
pub mod model;
mod prose;
pub mod recall;
pub mod record;
pub mod redact;
pub mod repository;
pub mod revision;
pub mod rules;
pub mod search;
mod secrets;
pub mod terms;
pub mod trust;
pub mod turn;
