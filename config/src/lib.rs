//! Where memward keeps its files, and how it is configured.

mod home;
mod layers;
pub mod owned;
mod shape;
mod table;

pub use home::{Home, TokenName};
pub use layers::{Layer, Layers, SettingError, flatten, nest};
pub use shape::{Shape, is_cloud_model, is_loopback_url};
pub use table::*;
