//! The sources of settings, and which one wins.

use crate::{Policy, Settings, Spec, TABLE, Write, variables};
use memward_protocol::settings::{Overrides, Setting, Source};
use memward_protocol::text::{one_line, shorten};
use serde_json::{Map, Value};
use std::{io::ErrorKind, os::unix::fs::MetadataExt, path::Path};

#[derive(Debug, thiserror::Error)]
pub enum SettingError {
    #[error("there is no setting `{}`: the settings are {}", shorten(&one_line(.0), 60), keys())]
    Unknown(String),
    #[error("{name} must be {allowed}")]
    NotAllowed { name: String, allowed: String },
    #[error("{path}: {cause}; correct the file")]
    InFile { path: String, cause: String },
}

fn keys() -> String {
    TABLE.iter().map(|spec| spec.key).collect::<Vec<_>>().join(", ")
}

impl Spec {
    pub fn find(key: &str) -> Result<&'static Self, SettingError> {
        TABLE.iter().find(|spec| spec.key == key).ok_or_else(|| SettingError::Unknown(key.into()))
    }

    /// The value of the setting's own variable, or else of claude-mem's. An empty variable counts as unset.
    fn read_variable(&self) -> Result<Option<Value>, SettingError> {
        let own = self.variable();
        for name in [Some(own.as_str()), self.claude_mem].into_iter().flatten() {
            if let Ok(text) = std::env::var(name)
                && !text.is_empty()
            {
                return self.accept(name, &text.into()).map(Some);
            }
        }
        Ok(None)
    }

    /// `name` is how the user wrote the setting: its key, or a variable.
    fn accept(&self, name: &str, value: &Value) -> Result<Value, SettingError> {
        self.shape
            .accept(value)
            .ok_or_else(|| SettingError::NotAllowed { name: name.into(), allowed: self.shape.describe() })
    }
}

/// Values from one source, each known to be allowed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layer(Overrides);

impl Layer {
    pub fn new(values: Overrides) -> Result<Self, SettingError> {
        let mut checked = Overrides::new();
        for (key, value) in values {
            let value = Spec::find(&key)?.accept(&key, &value)?;
            checked.insert(key, value);
        }
        Ok(Self(checked))
    }

    /// A missing file is an empty layer.
    pub fn from_file(path: &Path) -> Result<Self, SettingError> {
        Self::new(Self::read_unchecked(path)?)
            .map_err(|cause| SettingError::InFile { path: path.display().to_string(), cause: cause.to_string() })
    }

    /// The values of a TOML file by dotted key, allowed or not.
    pub fn read_unchecked(path: &Path) -> Result<Overrides, SettingError> {
        let in_file = |cause: String| SettingError::InFile { path: path.display().to_string(), cause };
        // It names programs and destinations, so nobody else may be able to write it.
        let me = nix::unistd::geteuid().as_raw();
        if path.metadata().is_ok_and(|file| file.mode() & 0o002 != 0 || ![0, me].contains(&file.uid())) {
            return Err(in_file("another user owns it or can write it, and it should be yours with mode 600".into()));
        }
        if path.metadata().is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
            return Ok(Overrides::new());
        }
        read_toml(path).map(flatten).map_err(in_file)
    }

    /// The variables of the settings that `wanted` picks. One that is not allowed is returned as an error beside
    /// the rest, so that a hook can go on without it.
    pub fn from_environment(wanted: impl Fn(&Spec) -> bool) -> (Self, Vec<SettingError>) {
        let mut values = Overrides::new();
        let mut errors = Vec::new();
        for spec in TABLE.iter().filter(|spec| spec.has_variable() && wanted(spec)) {
            match spec.read_variable() {
                Ok(Some(value)) => {
                    values.insert(spec.key.into(), value);
                }
                Ok(None) => {}
                Err(error) => errors.push(error),
            }
        }
        (Self(values), errors)
    }

    pub fn values(&self) -> &Overrides {
        &self.0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Layers {
    pub policy: Policy,
    pub environment: Layer,
    pub saved: Layer,
    pub file: Layer,
}

impl Layers {
    /// These layers under the variables of a client.
    pub fn overridden(&self, variables: Layer) -> Self {
        let mut layers = self.clone();
        layers.environment.0.extend(variables.0);
        layers
    }

    /// The sources under the policy that give `spec` a value, strongest first. The default is always the last.
    fn sources(&self, spec: &Spec) -> Vec<(Source, Value)> {
        let mut sources = Vec::new();
        for (source, layer) in [(Source::Saved, &self.saved), (Source::File, &self.file)] {
            if let Some(value) = layer.0.get(spec.key) {
                sources.push((source, value.clone()));
            }
        }
        if let Some(variable) = self.environment.0.get(spec.key) {
            let value = match sources.first() {
                Some((_, set)) => variables::combine(spec.key, set, variable),
                None => variable.clone(),
            };
            sources.insert(0, (Source::Environment, value));
        }
        sources.push((Source::Default, spec.default_value()));
        sources
    }

    /// What would be in force without the policy.
    fn chosen(&self) -> Overrides {
        let mut values = Overrides::new();
        for spec in TABLE {
            let (_, strongest) = self.sources(spec).remove(0);
            values.insert(spec.key.into(), strongest);
        }
        values
    }

    pub fn in_force(&self) -> Overrides {
        let mut values = self.chosen();
        self.policy.apply(&mut values);
        values
    }

    /// The values in force, nested as in the TOML file.
    pub fn tree(&self) -> Value {
        nest(self.in_force())
    }

    /// Why the policy has put `offline` in the place of the provider that was chosen.
    pub fn objection_to_provider(&self) -> Option<String> {
        const KEY: &str = "compression.provider";
        let mut values = self.in_force();
        values.insert(KEY.into(), self.policy.fixed(KEY).or_else(|| self.chosen().remove(KEY))?);
        self.policy.objection_to_provider(&values)
    }

    pub fn settings(&self) -> Settings {
        serde_json::from_value(self.tree()).expect("every layer holds allowed values only")
    }

    /// Every setting with its source. A client adds its own variables with [`crate::apply_variable`].
    pub fn explain(&self) -> Vec<Setting> {
        let in_force = self.in_force();
        TABLE.iter().map(|spec| self.explain_one(spec, &in_force[spec.key])).collect()
    }

    fn explain_one(&self, spec: &Spec, in_force: &Value) -> Setting {
        let locked = self.policy.lock(spec.key);
        let mut sources = self.sources(spec);
        let (_, chosen) = &sources[0];
        if locked.is_some() || chosen != in_force {
            sources.insert(0, (Source::Policy, in_force.clone()));
        }
        let (source, value) = sources.remove(0);
        let weaker = sources.into_iter().map(|(source, _)| source);
        Setting {
            key: spec.key.into(),
            value,
            source,
            shadows: weaker.filter(|source| *source != Source::Default).collect(),
            allowed: spec.shape.describe(),
            form: spec.shape.form(),
            help: spec.help.into(),
            writable: spec.write == Write::Api && locked.is_none(),
            locked,
        }
    }
}

pub(crate) fn read_toml(path: &Path) -> Result<Map<String, Value>, String> {
    let text = std::fs::read_to_string(path).map_err(|cause| match cause.kind() {
        ErrorKind::InvalidData => "it is not saved as UTF-8".into(),
        _ => cause.to_string(),
    })?;
    // The parser's own message quotes the line, where a pasted key could stand.
    toml_edit::de::from_str(&text).map_err(|cause| {
        let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, cause.message())
    })
}

/// `{"a": {"b": 1}}` as `{"a.b": 1}`.
pub fn flatten(tree: Map<String, Value>) -> Overrides {
    let mut flat = Overrides::new();
    for (section, value) in tree {
        match value {
            Value::Object(values) => {
                flat.extend(values.into_iter().map(|(name, value)| (format!("{section}.{name}"), value)))
            }
            value => {
                flat.insert(section, value);
            }
        }
    }
    flat
}

/// `{"a.b": 1}` as `{"a": {"b": 1}}`.
pub fn nest(flat: Overrides) -> Value {
    let mut tree = Value::Object(Map::new());
    for (key, value) in flat {
        match key.split_once('.') {
            Some((section, name)) => tree[section][name] = value,
            None => tree[key] = value,
        }
    }
    tree
}
