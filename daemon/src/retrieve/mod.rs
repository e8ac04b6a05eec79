//! Reads memory: by search, and unasked for an agent.

pub mod export;
pub mod feed;
pub mod promotion;
pub mod recall;
pub mod record;
pub mod search;
