//! Folders in which nothing is recorded. The client decides, because only it can see through a symbolic link.

use crate::workspace;
use memward_config::{Home, Layer, Policy};
use std::path::{Path, PathBuf};

const KEY: &str = "capture.exclude";

pub struct Exclusion(Vec<PathBuf>);

impl Exclusion {
    /// A mistake elsewhere in `config.toml` is no error here, so that events can wait in the spool until it is mended.
    pub fn load(home: &Home) -> anyhow::Result<Self> {
        let policy = Policy::load()?;
        let mentions_it = || {
            std::fs::read(home.config())
                .map_or(true, |bytes| String::from_utf8_lossy(&bytes).replace('\0', "").contains("exclude"))
        };
        let mut values = Layer::read_unchecked(&home.config())
            .or_else(|error| if mentions_it() { Err(error) } else { Ok(Default::default()) })?;
        values.retain(|key, _| key.contains("exclude"));
        let (variable, errors) = Layer::from_environment(|spec| spec.key == KEY);
        errors.into_iter().try_for_each(Err)?;
        // The lists add up: a variable that a project's settings can set must not lift an exclusion.
        let layers = [Layer::new(values)?, variable];
        let folders = layers
            .iter()
            .filter_map(|layer| layer.values().get(KEY)?.as_array())
            .flatten()
            .chain(policy.excluded_folders())
            .filter_map(|folder| folder.as_str());
        let user_home = std::env::home_dir().unwrap_or_default();
        let expand =
            |folder: &str| folder.strip_prefix("~/").map_or_else(|| folder.into(), |rest| user_home.join(rest));
        Ok(Self(folders.map(|folder| workspace::resolve(&expand(folder))).collect()))
    }

    /// `path` must be resolved.
    pub fn covers(&self, path: &Path) -> bool {
        self.0.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether a command or a search's output names an excluded folder, in full or from `cwd`.
    pub fn is_named_in(&self, text: &str, cwd: &Path) -> bool {
        let user_home = std::env::home_dir().unwrap_or_default();
        self.0.iter().any(|folder| {
            let from_home = folder.strip_prefix(&user_home).ok().map(|rest| format!("~/{}", rest.display()));
            let from_here = folder.strip_prefix(cwd).ok().map(|rest| format!("{}/", rest.display()));
            [Some(folder.display().to_string()), from_home, from_here]
                .into_iter()
                .flatten()
                .any(|name| text.contains(&name))
        })
    }
}
