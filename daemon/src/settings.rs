//! The settings in force. An edit to `config.toml` takes effect at the next request. One to the policy ends the
//! daemon, since its sandbox, listener and redaction were made for the old one.

use crate::store::{Db, Store};
use memward_config::{Layer, Layers, Policy, Settings, Spec, TABLE, Write, is_cloud_model};
use memward_protocol::{compression::Provider, problem::Problem, settings::Overrides, status::Trouble};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

pub struct LiveSettings {
    path: PathBuf,
    /// The file as it was when the sandbox and the listener were made for it.
    at_start: Layer,
    policy_stamp: Option<FileStamp>,
    state: Mutex<Loaded>,
}

struct Loaded {
    layers: Layers,
    settings: Arc<Settings>,
    stamp: Option<FileStamp>,
    /// Why the file as it is now is not in force. The last good values stay.
    trouble: Option<Trouble>,
}

impl Loaded {
    fn change(&mut self, change: impl FnOnce(&mut Layers)) {
        change(&mut self.layers);
        self.settings = Arc::new(self.layers.settings());
    }
}

/// Changes whenever a file is written or replaced.
#[derive(Clone, Copy, PartialEq)]
struct FileStamp {
    inode: u64,
    size: u64,
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

fn stamp(path: &Path) -> Option<FileStamp> {
    let file = std::fs::metadata(path).ok()?;
    Some(FileStamp {
        inode: file.ino(),
        size: file.size(),
        changed_seconds: file.ctime(),
        changed_nanoseconds: file.ctime_nsec(),
    })
}

impl LiveSettings {
    pub fn load(path: PathBuf) -> anyhow::Result<Self> {
        let policy_stamp = stamp(Policy::PATH.as_ref());
        let stamp = stamp(&path);
        let (environment, errors) = Layer::from_environment(|spec| !spec.follows_the_client());
        if let Some(error) = errors.into_iter().next() {
            return Err(error.into());
        }
        let layers =
            Layers { policy: Policy::load()?, environment, file: Layer::from_file(&path)?, ..Layers::default() };
        let settings = Arc::new(layers.settings());
        Ok(Self {
            path,
            at_start: layers.file.clone(),
            policy_stamp,
            state: Mutex::new(Loaded { layers, settings, stamp, trouble: None }),
        })
    }

    fn fresh(&self) -> MutexGuard<'_, Loaded> {
        let mut state = self.state.lock().expect("never held across a panic");
        let now = stamp(&self.path);
        if state.stamp != now {
            state.stamp = now;
            match Layer::from_file(&self.path) {
                Ok(file) => {
                    state.change(|layers| layers.file = file);
                    state.trouble = None;
                }
                Err(error) => state.trouble = Some(Trouble::new(error)),
            }
        }
        state
    }

    pub fn current(&self) -> Arc<Settings> {
        Arc::clone(&self.fresh().settings)
    }

    pub fn policy_has_changed(&self) -> bool {
        stamp(Policy::PATH.as_ref()) != self.policy_stamp
    }

    /// Work that no request asked for sends nothing under a policy that is no longer the one on disk.
    pub fn provider(&self) -> Provider {
        if self.policy_has_changed() { Provider::Offline } else { self.current().compression.provider }
    }

    /// The settings for one request, under the variables of the client that sent it.
    pub fn for_client(&self, overrides: &Overrides) -> Result<Arc<Settings>, Problem> {
        if overrides.is_empty() {
            return Ok(self.current());
        }
        let mut overrides = overrides.clone();
        // A newer client may know a setting that this daemon does not.
        overrides.retain(|key, _| Spec::find(key).is_ok_and(|spec| spec.follows_the_client()));
        let variables = Layer::new(overrides).map_err(Problem::invalid)?;
        Ok(Arc::new(self.layers().overridden(variables).settings()))
    }

    pub fn layers(&self) -> Layers {
        self.fresh().layers.clone()
    }

    /// Saves all of the changes or none. `null` drops a saved value.
    pub async fn save(&self, store: &Store, changes: Overrides) -> Result<(), Problem> {
        check_changes(&self.layers(), &changes)?;
        let save = move |db: &Db| {
            let mut saved = db.saved_settings()?;
            saved.extend(changes);
            saved.retain(|_, value| !value.is_null());
            let saved = Layer::new(saved).map_err(Problem::invalid)?;
            db.save_settings(&saved)?;
            Ok(saved)
        };
        self.set_saved(store.write(save).await?);
        Ok(())
    }

    pub fn set_saved(&self, saved: Layer) {
        self.fresh().change(|layers| layers.saved = saved);
    }

    pub fn trouble(&self) -> Option<Trouble> {
        let state = self.fresh();
        let differs = |spec: &&Spec| {
            spec.write == Write::Restart
                && state.layers.file.values().get(spec.key) != self.at_start.values().get(spec.key)
        };
        let stale = TABLE.iter().find(differs).map(|spec| {
            Trouble::new(format_args!(
                "{} has changed in config.toml and needs a restart: run `memward daemon stop`",
                spec.key
            ))
        });
        let barred = state
            .layers
            .objection_to_provider()
            .map(|why| Trouble::new(format_args!("records are made offline, because {why}")));
        state.trouble.clone().or(stale).or(barred)
    }
}

/// Refuses what the policy forbids, and whatever would let a token choose a destination.
fn check_changes(layers: &Layers, changes: &Overrides) -> Result<(), Problem> {
    let in_force = layers.in_force();
    for (key, value) in changes {
        let spec = Spec::find(key).map_err(Problem::invalid)?;
        let value = spec.shape.accept(value).unwrap_or_default();
        layers.policy.check_change(&in_force, key, &value).map_err(Problem::forbidden)?;
        if spec.write != Write::Api {
            return Err(Problem::forbidden(format!(
                "the API may not write {key}: run `memward config set {key} VALUE`"
            )));
        }
    }
    // Ollama passes a model of this name on to its own servers, so here the name is a destination.
    let model = changes.get("compression.model").and_then(|model| model.as_str());
    if model.is_some_and(is_cloud_model) {
        return Err(Problem::forbidden(
            "the API may not choose a cloud model: run `memward config set compression.model NAME`",
        ));
    }
    Ok(())
}
