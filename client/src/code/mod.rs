//! The code tools: a file's structure, one symbol, or a search for symbols, without reading whole files.
//!
//! Only `root` and `ignored` touch the disk. `symbols` turns a `source` into a list, by the rules in `language`, and
//! `outline`, `unfold` and `search` lay that list out.

mod hazard;
mod ignored;
mod language;
mod name;
mod outline;
mod root;
mod search;
mod source;
mod symbols;
mod unfold;

pub use outline::outline;
pub use root::{Root, View};
pub use search::Search;
pub use unfold::unfold;
