//! What setup registers with an agent, in the shapes that the agents share.

mod entries;
mod invocation;

use serde_json::Value;

pub use entries::{Entries, Wanted};
pub(crate) use entries::{Hook, Permissions, SERVER, edit_rules, our_hooks_in, our_invocation, registered_hooks};
pub use invocation::Invocation;

/// A backstop well beyond the hook's own deadline. The agents' defaults are a minute and more.
pub(crate) const TIMEOUT_SECONDS: u32 = 10;

/// The routes by which an agent's settings lead to memward.
#[derive(Default)]
pub struct Registration {
    /// What the hooks that setup registered run.
    pub hooks: Option<Invocation>,
    /// Whether memward's plugin is switched on.
    pub plugin: bool,
    /// An administrator's settings have memward's hooks.
    pub by_administrator: bool,
    /// An administrator's settings keep the hooks that setup registered from running.
    pub is_overruled: bool,
}

/// An obstacle that the user can remove.
pub(crate) fn switch_off(setting: impl std::fmt::Display) -> String {
    format!("runs no hook: switch off {setting}")
}

/// Whether an agent's table of plugins has ours, switched on.
pub(crate) fn has_plugin(plugins: &Value, is_on: impl Fn(&Value) -> bool) -> bool {
    plugins.as_object().into_iter().flatten().any(|(name, entry)| name.starts_with("memward@") && is_on(entry))
}
