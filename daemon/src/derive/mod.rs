//! Makes records of what was captured: at once by the extractor, and later by a model if there is one.

pub mod curation;
pub mod drawing;
pub mod extraction;
pub mod model;
pub mod reindex;
mod related;
pub mod rules;
pub mod upgrade;
pub mod vectors;
