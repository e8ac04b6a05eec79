//! What the daemon gives up before it serves: other files, programs, the network, core dumps and being traced.

#[cfg(target_os = "linux")]
mod linux;

use memward_config::{Compression, Home};
use memward_protocol::status::Protections;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use std::path::{Path, PathBuf};

/// What it keeps.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a sandbox"))]
pub struct Needs {
    writable: Vec<PathBuf>,
    readable: Vec<PathBuf>,
    /// The TCP ports that it may connect to. With none, it can make no socket at all.
    ports: Vec<u16>,
}

impl Needs {
    pub fn of(home: &Home, config: &Path, model: &Compression) -> Self {
        let variable = |name: &str| std::env::var(name).or_else(|_| std::env::var(name.to_lowercase())).ok();
        // The folder and not the file, because an editor saves by replacing the file.
        let mut readable =
            vec![home.root().into(), config.parent().unwrap_or(config).into(), config.into(), "/dev/urandom".into()];
        let mut ports = Vec::new();
        if model.provider.is_remote() {
            let urls =
                [model.url().map(String::from), model.proxy.clone(), variable("HTTPS_PROXY"), variable("ALL_PROXY")]
                    .into_iter()
                    .flatten();
            let port = |url: String| {
                reqwest::Url::parse(&if url.contains("://") { url } else { format!("http://{url}") })
                    .ok()?
                    .port_or_known_default()
            };
            ports.extend(urls.filter_map(port).chain([53]));
            // For the resolver and its libraries, and for the roots. resolv.conf is replaced whenever the network changes.
            let system = [
                "/etc",
                "/lib",
                "/lib64",
                "/usr/lib",
                "/usr/lib64",
                "/usr/share/ca-certificates",
                "/usr/local/share/ca-certificates",
                "/usr/share/pki",
            ];
            readable.extend(system.map(PathBuf::from));
            readable
                .extend(std::fs::canonicalize("/etc/resolv.conf").ok().and_then(|file| Some(file.parent()?.into())));
            let certificates =
                [model.ca_file.clone(), variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR")].into_iter().flatten();
            readable.extend(certificates.flat_map(|paths| Vec::from_iter(std::env::split_paths(&paths))));
        }
        Self { writable: vec![home.data(), home.keys(), home.run(), "/dev/null".into()], readable, ports }
    }
}

/// Call it before any key is read.
pub fn hide_memory() {
    // Whether it worked is read back in `observe`.
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_dumpable(false);
}

/// Confines this thread and those that it starts, as far as the kernel can, and reports what then holds.
pub fn confine(needs: &Needs) -> Protections {
    #[cfg(target_os = "linux")]
    linux::confine(needs);
    let _ = needs;
    observe()
}

/// Tries each thing, since a call that succeeded is no proof that the kernel enforces it.
fn observe() -> Protections {
    use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
    // An empty path can start nothing. A filter refuses the call before the kernel finds that out.
    let exec = nix::unistd::execv(c"", &[c""]);
    #[cfg(target_os = "linux")]
    let traceable = nix::sys::prctl::get_dumpable().unwrap_or(true);
    #[cfg(not(target_os = "linux"))]
    let traceable = true;
    Protections {
        files_confined: std::fs::read_dir("/").is_err(),
        programs_denied: exec == Err(nix::Error::EPERM),
        network_denied: socket(AddressFamily::Inet, SockType::Stream, SockFlag::empty(), None).is_err(),
        core_dumps_off: getrlimit(Resource::RLIMIT_CORE) == Ok((0, 0)),
        tracing_off: !traceable,
        ..Protections::default()
    }
}
