//! The way to the daemon: a typed API, what carries it, how the daemon is started, and the spool for when it is down.
//!
//! Nothing here knows an agent, a working tree or the terminal.

mod api;
mod enrolment;
mod error;
pub mod launch;
mod routes;
pub mod spool;
pub mod transport;
pub mod troubles;

pub use api::Api;
pub use error::{ApiError, Result};

use memward_config::{Home, Layer, Policy, PolicyError, TokenName};

/// Connects with the token for what an agent may do too.
pub fn as_agent() -> anyhow::Result<Api> {
    Ok(Api::new(Home::locate()?, TokenName::Agent))
}

pub fn as_admin() -> anyhow::Result<Api> {
    Ok(Api::new(Home::locate()?, TokenName::Admin))
}

/// A setting that the client applies itself. No variable can give it, since a project's settings can set those.
pub fn client_setting(home: &Home, key: &str) -> std::result::Result<Option<String>, PolicyError> {
    let from_file = || Layer::read_unchecked(&home.config()).ok()?.remove(key);
    let value = Policy::load()?.fixed(key).or_else(from_file);
    Ok(value.and_then(|value| value.as_str().map(String::from)))
}
