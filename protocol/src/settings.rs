//! Settings as the API shows them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// Values by dotted key, as in `context.observations`.
pub type Overrides = BTreeMap<String, Value>;

crate::named_enum! {
    /// Where a value comes from, weakest first.
    #[derive(JsonSchema)]
    Source, "source" { Default = "default", File = "config.toml", Saved = "saved", Environment = "environment", Policy = "policy" }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    pub key: String,
    pub value: Value,
    pub source: Source,
    /// Weaker sources that also give a value, to no effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadows: Vec<Source>,
    pub allowed: String,
    pub form: Form,
    pub help: String,
    /// Whether `PATCH /v1/settings` may write it.
    pub writable: bool,
    /// Why nothing may change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub locked: Option<String>,
}

/// What `Setting::allowed` says, for a program.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Form {
    Number { least: u64, most: u64 },
    Choice { names: Vec<String> },
    Switch,
    Text,
    List,
}

/// The answer of `GET /v1/settings/sources`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettingList {
    pub settings: Vec<Setting>,
}
