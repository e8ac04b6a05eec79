//! What the daemon gives up before it serves: other files, programs, the network, core dumps and being traced.

#[cfg(target_os = "linux")]
mod linux;

use memward_config::{Compression, Home};
use memward_protocol::status::Protections;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use std::path::{Path, PathBuf};

const DNS_PORT: u16 = 53;
/// The resolver, its libraries and the root certificates are read from these.
const SYSTEM_FOLDERS: [&str; 8] = [
    "/etc",
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
    "/usr/share/pki",
];

/// The root certificates are found in these, or behind links in them.
const CERTIFICATE_FOLDERS: [&str; 4] = ["/etc/ssl", "/etc/ssl/certs", "/etc/pki/tls", "/etc/pki/tls/certs"];
/// On NixOS these are links into the store.
const RESOLVER_FILES: [&str; 3] = ["/etc/hosts", "/etc/nsswitch.conf", "/etc/host.conf"];

/// The access that the daemon keeps.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a sandbox"))]
pub struct Needs {
    writable: Vec<PathBuf>,
    readable: Vec<PathBuf>,
    /// The TCP ports that the daemon may connect to. With none, it can make no socket at all.
    ports: Vec<u16>,
}

impl Needs {
    pub fn of(home: &Home, config: &Path, model: &Compression) -> Self {
        // The settings' folder is named as well as the file, because an editor saves by replacing the file.
        let config_folder = config.parent().unwrap_or(config);
        let mut needs = Self {
            writable: vec![home.data(), home.keys(), home.run(), "/dev/null".into()],
            readable: vec![home.root().into(), config_folder.into(), config.into(), "/dev/urandom".into()],
            ports: Vec::new(),
        };
        // Landlock judges a link by its target, which is replaced in a folder of its own. A folder that holds memward's
        // home is likely to hold all of the user's files, and stays closed.
        if let Ok(target) = std::fs::canonicalize(config)
            && let Some(folder) = target.parent()
            && !memward_config::paths::resolve(home.root()).starts_with(folder)
        {
            needs.readable.push(folder.into());
        }
        if model.provider.is_remote() {
            needs.allow_provider(model);
        }
        needs
    }

    fn allow_provider(&mut self, model: &Compression) {
        let urls = [model.url().map(String::from), model.proxy.clone(), variable("HTTPS_PROXY"), variable("ALL_PROXY")];
        self.ports.extend(urls.iter().flatten().filter_map(|url| port_of(url)));
        self.ports.push(DNS_PORT);

        self.readable.extend(SYSTEM_FOLDERS.map(PathBuf::from));
        // resolv.conf is replaced whenever the network changes, so its whole folder is allowed.
        if let Ok(file) = std::fs::canonicalize("/etc/resolv.conf")
            && let Some(folder) = file.parent()
        {
            self.readable.push(folder.into());
        }
        let certificates = [model.ca_file.clone(), variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR")];
        let named = Vec::from_iter(certificates.iter().flatten().flat_map(std::env::split_paths));
        for folder in CERTIFICATE_FOLDERS.iter().map(Path::new).chain(named.iter().map(PathBuf::as_path)) {
            self.readable.extend(targets_elsewhere(folder));
        }
        self.readable.extend(named);
        self.readable.extend(RESOLVER_FILES.map(PathBuf::from));
    }
}

/// Where the folder's entries really lie, if that is outside the system's folders, as on NixOS and openSUSE.
fn targets_elsewhere(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let targets = entries.filter_map(|entry| std::fs::canonicalize(entry.path()).ok());
    targets.filter(|target| !SYSTEM_FOLDERS.iter().any(|system| target.starts_with(system)))
}

/// Proxy variables are written in either letter case.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).or_else(|_| std::env::var(name.to_lowercase())).ok()
}

/// A proxy's address may leave out its scheme.
fn port_of(url: &str) -> Option<u16> {
    let url = if url.contains("://") { url.to_string() } else { format!("http://{url}") };
    reqwest::Url::parse(&url).ok()?.port_or_known_default()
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
