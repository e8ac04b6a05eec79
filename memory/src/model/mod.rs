//! What a model is shown and asked, and how its answer is read.

pub mod answer;
pub mod batch;
pub mod fault;
pub mod ledger;
pub mod prompt;
