//! Reading and saving settings.

use super::call::Call;
use memward_config::flatten;
use memward_protocol::{problem::Problem, settings::SettingList};
use serde_json::Value;

pub async fn values(call: Call) -> Result<Value, Problem> {
    Ok(call.state.settings.layers().tree())
}

pub async fn sources(call: Call) -> Result<SettingList, Problem> {
    Ok(SettingList { settings: call.state.settings.layers().explain() })
}

/// The body is a JSON merge patch (RFC 7396).
pub async fn change(call: Call) -> Result<Value, Problem> {
    let changes = flatten(call.json()?);
    let keys: Vec<&str> = changes.keys().map(String::as_str).collect();
    call.did(format_args!("changed {}", keys.join(", ")));
    call.state.settings.save(&call.state.store, changes).await?;
    call.state.model_wake.notify_one();
    values(call).await
}
