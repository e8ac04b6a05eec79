//! Where memward keeps its files, and how it is configured.

mod credential_files;
mod home;
pub mod host;
mod layers;
mod mount;
pub mod owned;
pub mod paths;
mod policy;
pub mod provider;
mod settings;
mod shape;
mod table;
mod variables;

pub use credential_files::is_credential_file;
pub use home::{Home, SYSTEM_SOCKETS, TokenName, system_config};
pub use layers::{Layer, Layers, SettingError, flatten, nest};
pub use mount::Mount;
pub use policy::{Policy, PolicyError};
pub use settings::*;
pub use shape::{Shape, is_cloud_model, is_loopback_url};
pub use table::{Spec, TABLE, Write};
pub use variables::apply_variable;
