//! What a model is shown and asked, and how its answer is read.

pub mod answer;
pub mod batch;
pub mod cost;
mod evidence;
pub mod fault;
pub mod ledger;
pub mod log;
pub mod preference;
pub mod prompt;
