//! Where memward keeps its files, and how it is configured.

mod home;
mod layers;
pub mod owned;
mod table;

pub use home::{Home, TokenName};
pub use layers::{Layer, Layers, SettingError, flatten, nest};
pub use table::*;
