//! Reads memory: by search, and unasked for an agent.

pub mod recall;
pub mod search;
