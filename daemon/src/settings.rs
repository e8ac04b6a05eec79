//! The settings in force. An edit to `config.toml` takes effect at the next request. One to the policy ends the
//! daemon, since its sandbox, listener and redaction were made for the old one.

use memward_config::{Layer, Layers, Policy, Settings, Spec, TABLE, Write};
use memward_protocol::{compression::Provider, problem::Problem, settings::Overrides, status::Trouble};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

pub struct LiveSettings {
    path: PathBuf,
    /// The file as it was when the sandbox and the listener were made for it.
    at_start: Layer,
    policy_stamp: Option<[i64; 4]>,
    state: Mutex<State>,
}

struct State {
    layers: Layers,
    settings: Arc<Settings>,
    stamp: Option<[i64; 4]>,
    /// Why the file as it is now is not in force. The last good values stay.
    trouble: Option<Trouble>,
}

impl State {
    fn change(&mut self, change: impl FnOnce(&mut Layers)) {
        change(&mut self.layers);
        self.settings = Arc::new(self.layers.settings());
    }
}

fn stamp(path: &Path) -> Option<[i64; 4]> {
    std::fs::metadata(path).ok().map(|file| [file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()])
}

impl LiveSettings {
    pub fn load(path: PathBuf) -> anyhow::Result<Self> {
        let (policy_stamp, stamp) = (stamp(Policy::PATH.as_ref()), stamp(&path));
        let (environment, errors) = Layer::from_environment(|spec| !spec.follows_the_client());
        errors.into_iter().try_for_each(Err)?;
        let layers =
            Layers { policy: Policy::load()?, environment, file: Layer::from_file(&path)?, ..Layers::default() };
        let settings = Arc::new(layers.settings());
        Ok(Self {
            path,
            at_start: layers.file.clone(),
            policy_stamp,
            state: Mutex::new(State { layers, settings, stamp, trouble: None }),
        })
    }

    fn fresh(&self) -> MutexGuard<'_, State> {
        let (mut state, now) = (self.state.lock().expect("never held across a panic"), stamp(&self.path));
        if state.stamp != now {
            state.stamp = now;
            state.trouble = Layer::from_file(&self.path)
                .map(|file| state.change(|layers| layers.file = file))
                .err()
                .map(Trouble::new);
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
        Ok(Arc::new(self.layers().overridden(Layer::new(overrides).map_err(Problem::invalid)?).settings()))
    }

    pub fn layers(&self) -> Layers {
        self.fresh().layers.clone()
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
