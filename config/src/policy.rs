//! The administrator's policy: settings that it pins, and rules that bound the rest.

use crate::provider::default_url;
use crate::{Layer, Shape, is_cloud_model, layers::read_toml};
use memward_protocol::{compression::Provider, settings::Overrides};
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::{io::ErrorKind, os::unix::fs::MetadataExt};

/// The one list to which the policy adds instead of pinning it: a user may always exclude more.
const EXCLUDE: &str = "capture.exclude";
const PROVIDER: &str = "compression.provider";
const RETENTION: [&str; 2] = ["retention.record_days", "retention.event_days"];
/// Where Ollama sends on a model that is tagged `cloud`.
const OLLAMA_CLOUD: &str = "https://ollama.com";

#[derive(Debug, thiserror::Error)]
#[error("the policy in {path} cannot be applied ({0}), so memward does nothing: ask your administrator", path = Policy::PATH)]
pub struct PolicyError(pub String);

/// The table `[rules]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    providers: Option<Vec<Provider>>,
    urls: Option<Vec<String>>,
    no_listener: bool,
    pub require_passphrase: bool,
    longest_retention_days: Option<u32>,
    /// Regular expressions.
    pub redact: Vec<String>,
    no_sync: bool,
    no_embeddings: bool,
    /// The embedding model is taken from here, and never downloaded.
    pub embeddings_folder: Option<PathBuf>,
}

/// The default is that of a machine without one, and allows everything.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub present: bool,
    pinned: Layer,
    pub rules: Rules,
}

impl Policy {
    /// No variable or flag names another, or the user could.
    pub const PATH: &str = "/etc/memward/policy.toml";

    /// Only the file's absence means that there is no policy. Any other failure is an error.
    pub fn load() -> Result<Self, PolicyError> {
        let path = Path::new(Self::PATH);
        if path.symlink_metadata().is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
            return Ok(Self::default());
        }
        for part in path.ancestors().take(2) {
            let found = part.metadata().map_err(|cause| PolicyError(cause.to_string()))?;
            if found.uid() != 0 || found.mode() & 0o022 != 0 {
                return Err(PolicyError(format!("{} must be root's, and writable by nobody else", part.display())));
            }
        }
        Self::parse(path).map_err(PolicyError)
    }

    fn parse(path: &Path) -> Result<Self, String> {
        let mut tree = read_toml(path)?;
        let rules = tree.shift_remove("rules").map(Rules::deserialize).transpose();
        let rules = rules.map_err(|cause| format!("in [rules]: {cause}"))?.unwrap_or_default();
        if rules.urls.iter().flatten().any(|url| Shape::ProviderUrl.accept(&url.as_str().into()).is_none()) {
            return Err(format!("each of rules.urls must be {}", Shape::ProviderUrl.describe()));
        }
        if rules.longest_retention_days.is_some_and(|days| !(1..=36_500).contains(&days)) {
            return Err("rules.longest_retention_days must be from 1 to 36500".into());
        }
        if rules.embeddings_folder.as_ref().is_some_and(|folder| folder.is_relative()) {
            return Err("rules.embeddings_folder must be an absolute path".into());
        }
        let pinned = Layer::new(crate::flatten(tree)).map_err(|cause| cause.to_string())?;
        Ok(Self { present: true, pinned, rules })
    }

    /// The value that `key` has whatever the user says.
    pub fn fixed(&self, key: &str) -> Option<Value> {
        // A client that talks to a daemon elsewhere would be outside this policy altogether.
        let closed = self.rules.no_listener && matches!(key, "listen.port" | "connect.address");
        if closed {
            return Some(Value::Null);
        }
        if key == EXCLUDE {
            return None;
        }
        self.pinned.values().get(key).cloned()
    }

    /// Why `key` cannot be changed at all.
    pub fn lock(&self, key: &str) -> Option<String> {
        self.fixed(key).map(|_| format!("{key} is fixed by the administrator's policy in {}", Self::PATH))
    }

    pub fn excluded_folders(&self) -> &[Value] {
        self.pinned.values().get(EXCLUDE).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    /// Whether memory may go to `url` by way of `provider`. A list of providers without one of addresses allows each
    /// only its own.
    pub fn allows_url(&self, provider: Provider, url: &str) -> bool {
        let same = |allowed: &str| allowed.trim_end_matches('/').eq_ignore_ascii_case(url.trim_end_matches('/'));
        let vendor = if provider == Provider::Claude { Provider::Anthropic } else { provider };
        match &self.rules.urls {
            Some(urls) => urls.iter().any(|allowed| same(allowed)),
            None => self.rules.providers.is_none() || default_url(vendor).is_some_and(same),
        }
    }

    /// Why the provider that `values` choose may not be used.
    pub fn objection_to_provider(&self, values: &Overrides) -> Option<String> {
        let text = |key| values.get(key).and_then(Value::as_str);
        let provider = text(PROVIDER)?.parse().ok().filter(|provider| *provider != Provider::Offline)?;
        if let Some(allowed) = self.rules.providers.as_ref().filter(|allowed| !allowed.contains(&provider)) {
            let others = allowed.iter().filter(|allowed| **allowed != Provider::Offline);
            let names: String = others.map(|provider| format!(", {provider}")).collect();
            return Some(format!("the administrator's policy allows these providers only: offline{names}"));
        }
        let cloud = provider == Provider::Ollama && text("compression.model").is_some_and(is_cloud_model);
        let urls = [text("compression.base_url").or(default_url(provider)), cloud.then_some(OLLAMA_CLOUD)];
        let refused = urls.into_iter().flatten().find(|url| provider.is_remote() && !self.allows_url(provider, url))?;
        let allowed = self.rules.urls.as_ref().map_or("each provider's own".into(), |urls| urls.join(", "));
        Some(format!("the administrator's policy does not allow the address {refused}, only: {allowed}"))
    }

    /// Why search by meaning may not be used.
    pub fn objection_to_embeddings(&self) -> Option<String> {
        self.rules.no_embeddings.then(|| format!("the administrator's policy in {} forbids embeddings", Self::PATH))
    }

    /// Why memory may not be synced through a folder.
    pub fn objection_to_sync(&self) -> Option<String> {
        self.rules.no_sync.then(|| format!("the administrator's policy in {} forbids sync", Self::PATH))
    }

    /// Brings `values`, which has every setting, within the policy.
    pub(crate) fn apply(&self, values: &mut Overrides) {
        for (key, value) in values.iter_mut() {
            if let Some(fixed) = self.fixed(key) {
                *value = fixed;
            } else if let (EXCLUDE, Value::Array(folders)) = (key.as_str(), &mut *value) {
                folders.retain(|folder| !self.excluded_folders().contains(folder));
                folders.extend_from_slice(self.excluded_folders());
            }
            if let Some(longest) = self.exceeded_retention(key, value) {
                *value = longest.into();
            }
        }
        if self.objection_to_provider(values).is_some() {
            values.insert(PROVIDER.into(), Provider::Offline.as_str().into());
        }
    }

    /// The longest retention that is allowed, if `value` is over it. A retention without a value lasts for ever.
    fn exceeded_retention(&self, key: &str, value: &Value) -> Option<u32> {
        let longest = self.rules.longest_retention_days?;
        let is_over = RETENTION.contains(&key) && value.as_u64().is_none_or(|days| days > longest.into());
        is_over.then_some(longest)
    }

    /// Refuses a change that the policy would overrule. `Null` removes a value, which is always allowed.
    pub fn check_change(&self, in_force: &Overrides, key: &str, value: &Value) -> Result<(), String> {
        if value.is_null() {
            return Ok(());
        }
        if let Some(lock) = self.lock(key)
            && self.fixed(key).as_ref() != Some(value)
        {
            return Err(lock);
        }
        if let Some(days) = self.exceeded_retention(key, value) {
            return Err(format!("the administrator's policy keeps nothing for more than {days} days"));
        }
        if key.starts_with("compression.") {
            let mut changed = in_force.clone();
            changed.insert(key.into(), value.clone());
            if let Some(objection) = self.objection_to_provider(&changed) {
                return Err(objection);
            }
        }
        Ok(())
    }
}
