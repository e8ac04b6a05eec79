//! Reading and saving settings.

use super::call::Call;
use memward_config::{Layer, Spec, Write, flatten};
use memward_protocol::{problem::Problem, settings::SettingList};
use serde_json::Value;

pub async fn values(call: Call) -> Result<Value, Problem> {
    Ok(call.state.settings.layers().tree())
}

pub async fn sources(call: Call) -> Result<SettingList, Problem> {
    Ok(SettingList { settings: call.state.settings.layers().explain() })
}

/// A JSON merge patch (RFC 7396): `null` drops the saved value. All of it is saved, or none.
pub async fn change(call: Call) -> Result<Value, Problem> {
    let changes = flatten(call.json()?);
    let layers = call.state.settings.layers();
    for (key, value) in &changes {
        let spec = Spec::find(key).map_err(Problem::invalid)?;
        let value = spec.shape.accept(value).unwrap_or_default();
        layers.policy.check_change(&layers.in_force(), key, &value).map_err(Problem::forbidden)?;
        if spec.write != Write::Api {
            return Err(Problem::forbidden(format!(
                "the API may not write {key}: run `memward config set {key} VALUE`"
            )));
        }
    }
    // Ollama passes a model of this name on to its own servers, so here the name is a destination.
    let to_cloud = changes.get("compression.model").and_then(Value::as_str).is_some_and(memward_config::is_cloud_model);
    if to_cloud {
        return Err(Problem::forbidden(
            "the API may not choose a cloud model: run `memward config set compression.model NAME`",
        ));
    }
    call.did(format_args!("changed {}", Vec::from_iter(changes.keys().map(String::as_str)).join(", ")));
    let save = move |db: &crate::store::Db| {
        let mut saved = db.saved_settings()?;
        saved.extend(changes);
        saved.retain(|_, value| !value.is_null());
        let saved = Layer::new(saved).map_err(Problem::invalid)?;
        db.save_settings(&saved).map(|()| saved)
    };
    call.state.settings.set_saved(call.state.store.write(save).await?);
    call.state.model_wake.notify_one();
    values(call).await
}
