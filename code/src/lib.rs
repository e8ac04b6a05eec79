//! The library behind `memward-code`: a file's structure, one symbol, or a search for symbols, without reading whole
//! files. It knows nothing of memory.
//!
//! `program` answers one `request`. Only `root` and `ignored` touch the disk. `symbols` turns a `source` into a list,
//! by the rules in `language`, and `outline`, `unfold` and `search` lay that list out.

mod hazard;
mod ignored;
mod language;
mod limits;
mod name;
mod outline;
mod program;
mod rank;
mod request;
mod root;
mod search;
mod source;
mod symbols;
mod unfold;

pub use program::main;
