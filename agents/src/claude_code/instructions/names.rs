//! How paths are spelt in an explanation.

use std::path::{Path, PathBuf};

use memward_protocol::text;

use super::settings::{Settings, Source};

pub enum Names<'a> {
    Absolute(&'a Settings),
    /// Paths start from the launch folder or the home, and are [`escaped`].
    Short(&'a Settings),
}

impl Names<'_> {
    pub(super) fn settings(&self) -> &Settings {
        let (Self::Absolute(settings) | Self::Short(settings)) = self;
        settings
    }

    pub fn of(&self, path: &Path) -> String {
        match self {
            Self::Absolute(_) => path.display().to_string(),
            Self::Short(settings) => escaped(&shorten(path, settings).to_string_lossy()),
        }
    }

    /// Names the place where a setting was made.
    pub fn place(&self, source: &Source) -> String {
        source.file.as_ref().map_or("--settings".into(), |file| self.of(file))
    }
}

fn shorten(path: &Path, settings: &Settings) -> PathBuf {
    if let Ok(inside) = path.strip_prefix(&settings.launch)
        && !inside.as_os_str().is_empty()
    {
        return inside.into();
    }
    match settings.home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
        Some(in_home) => Path::new("~").join(in_home),
        None => path.into(),
    }
}

/// Escapes whatever could make a name pose as another line or another name.
pub fn escaped(name: &str) -> String {
    let is_plain = |c: char| c == ' ' || !text::one_line(c.encode_utf8(&mut [0; 4])).is_empty();
    name.chars().map(|c| if is_plain(c) { c.to_string() } else { c.escape_default().to_string() }).collect()
}
