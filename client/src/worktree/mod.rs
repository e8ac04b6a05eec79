//! What only the client can know, because the daemon never opens a project's files: which project a folder belongs
//! to, what must not be recorded, and whether the files that a record is about have changed.

pub mod credentials;
mod exclusion;
pub mod freshness;
mod git;
mod home_paths;
pub mod moved_project;
mod workspace;

pub use exclusion::Exclusion;
pub use home_paths::HomePaths;
pub use memward_config::paths::{open_regular, resolve};
pub use workspace::Workspace;
