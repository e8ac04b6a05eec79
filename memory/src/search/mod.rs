//! Text as terms, and the ranking of what holds them.

pub mod excerpt;
pub mod fragment;
pub mod fusion;
mod query;
pub mod rank;
pub mod vector;
pub mod vocabulary;

pub use fragment::{body, gist, terms_in, weight_of};
pub use query::{Query, Term};
