//! The way to the daemon. Whichever it is, the daemon has proved who it is before a byte is sent.

use super::{ApiError, Result, client_setting};
use memward_config::{Home, Mount, SYSTEM_SOCKETS, owned};
use memward_protocol::status::Service;
use nix::unistd::geteuid;
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio_rustls::TlsConnector;

const ROOT: u32 = 0;
const GROUP_OR_OTHERS_WRITE: u32 = 0o022;

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub enum Transport {
    /// The socket in the user's own home, whose daemon the client starts.
    Own,
    /// The system service, by its socket if that is there.
    System(Option<PathBuf>),
    /// A port, which is used only if the user configured it, and never as a fallback.
    Tcp { address: String, certificate: Option<String> },
    /// The host's daemon, through the folder that `memward container` prepared.
    Mounted(Mount),
    /// Nothing may be sent, for this reason.
    Barred(String),
}

impl Transport {
    pub fn of(home: &Home) -> Self {
        match client_setting(home, "connect.address") {
            Err(policy) => Self::Barred(policy.to_string()),
            Ok(Some(address)) => {
                let certificate = client_setting(home, "connect.certificate").ok().flatten();
                Self::Tcp { address, certificate }
            }
            Ok(None) => Self::on_this_machine(home),
        }
    }

    fn on_this_machine(home: &Home) -> Self {
        let uid = geteuid().as_raw();
        // Once enrolled, a missing socket is a fault. A daemon of one's own would start a second memory.
        if home.service() == Service::System {
            return Self::System(system_socket(uid));
        }
        // Any home but the default one is a memory apart, as the demo's is.
        if !home.is_default() {
            return Self::Own;
        }
        if let Some(mount) = Mount::used_by(home) {
            return Self::Mounted(mount);
        }
        match system_socket(uid) {
            Some(socket) => Self::System(Some(socket)),
            None => Self::Own,
        }
    }

    pub fn is_system(&self) -> bool {
        matches!(self, Self::System(_))
    }

    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own)
    }

    pub fn is_mounted(&self) -> bool {
        matches!(self, Self::Mounted(_))
    }

    /// Where the daemon runs, if that is not here.
    pub fn elsewhere(&self) -> Option<String> {
        match self {
            Self::Mounted(_) => Some("on this container's host".into()),
            Self::Tcp { address, .. } => Some(format!("elsewhere, behind {address}")),
            Self::Own | Self::System(_) | Self::Barred(_) => None,
        }
    }

    /// `None` if the user's own daemon is not running.
    pub async fn dial(&self, home: &Home) -> Result<Option<Box<dyn Stream>>> {
        match self {
            Self::Own => dial_socket(&home.socket(), geteuid().as_raw()).await,
            Self::System(socket) => dial_system_service(socket.as_deref()).await.map(Some),
            Self::Mounted(mount) => dial_host(mount).await.map(Some),
            Self::Barred(why) => Err(ApiError::unreachable(why)),
            Self::Tcp { address, certificate } => dial_tcp(address, certificate.as_deref()).await.map(Some),
        }
    }
}

/// The socket that belongs to `uid`, in a folder that only root can write.
pub fn system_socket(uid: u32) -> Option<PathBuf> {
    let folder = std::fs::metadata(SYSTEM_SOCKETS).ok()?;
    let only_root_writes = folder.uid() == ROOT && folder.mode() & GROUP_OR_OTHERS_WRITE == 0;
    if uid == ROOT || !only_root_writes {
        return None;
    }
    let is_theirs = |entry: &std::fs::DirEntry| {
        entry.metadata().is_ok_and(|file| file.uid() == uid && file.file_type().is_socket())
    };
    std::fs::read_dir(SYSTEM_SOCKETS).ok()?.flatten().find(is_theirs).map(|entry| entry.path())
}

async fn dial_system_service(socket: Option<&Path>) -> Result<Box<dyn Stream>> {
    // Under socket activation the listener is systemd's, and so root's.
    if let Some(socket) = socket
        && let Some(stream) = dial_socket(socket, ROOT).await?
    {
        return Ok(stream);
    }
    Err(ApiError::unreachable(
        "the system service is not listening: ask an administrator to run `systemctl start memward@USER.socket`",
    ))
}

async fn dial_host(mount: &Mount) -> Result<Box<dyn Stream>> {
    let uid = geteuid().as_raw();
    let owner = mount.folder().metadata().map_err(owned::failed("inspect", mount.folder()))?.uid();
    if owner != uid {
        return Err(ApiError::unreachable(format!(
            "the host's daemon admits only its own user, who is uid {owner} here, and this is uid {uid}: \
             run the container as uid {owner}"
        )));
    }
    if mount.service_socket().exists() {
        return dial_system_service(Some(&mount.service_socket())).await;
    }
    dial_socket(&mount.socket(), uid).await?.ok_or_else(|| {
        ApiError::unreachable("the daemon on this container's host is not running: run `memward daemon start` there")
    })
}

/// `None` if nothing accepts connections.
async fn dial_socket(path: &Path, listener_uid: u32) -> Result<Option<Box<dyn Stream>>> {
    let failed = |cause| ApiError::from(owned::failed("connect to", path)(cause));
    let stream = match UnixStream::connect(path).await {
        Ok(stream) => stream,
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => return Ok(None),
        // A daemon that is stopping closed its listener while this connection was in the queue.
        Err(cause) if cause.kind() == ErrorKind::ConnectionReset => return Ok(None),
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => return Err(ApiError::Silent),
        Err(cause) => return Err(failed(cause)),
    };
    match stream.peer_cred().map_err(failed)?.uid() {
        uid if uid == listener_uid => Ok(Some(Box::new(stream))),
        uid => Err(ApiError::Stranger(uid, path.display().to_string())),
    }
}

async fn dial_tcp(address: &str, certificate: Option<&str>) -> Result<Box<dyn Stream>> {
    let connector = certificate.and_then(trusting_only).ok_or_else(|| {
        ApiError::unreachable(
            "connect.address needs connect.certificate, a readable copy of the daemon's keys/listener.pem",
        )
    })?;
    let unreachable = |cause| {
        ApiError::unreachable(format!("cannot reach {address}: {cause}: check the forward, and that the daemon runs"))
    };
    let stream = TcpStream::connect(address).await.map_err(unreachable)?;
    stream.set_nodelay(true).map_err(unreachable)?;
    let name = ServerName::try_from("localhost").expect("a valid name");
    let stream = connector.connect(name, stream).await.map_err(|_| {
        ApiError::unreachable(format!(
            "what listens on {address} does not hold the daemon's certificate, so nothing was sent: \
             check listen.tls and connect.certificate"
        ))
    })?;
    Ok(Box::new(stream))
}

/// Anyone can take a port, so the daemon's own certificate is the only one trusted. `None` if it cannot be read.
fn trusting_only(certificate: &str) -> Option<TlsConnector> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(certificate).ok()?).ok()?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, which SECURITY.md says")]
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = builder
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring has TLS 1.3")
        .with_root_certificates(roots)
        .with_no_client_auth();
    Some(TlsConnector::from(Arc::new(config)))
}
