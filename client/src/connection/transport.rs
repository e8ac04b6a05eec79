//! The way to the daemon. Whichever it is, the daemon has proved who it is before a byte is sent.

use super::{ApiError, Result, client_setting};
use memward_config::{Home, SYSTEM_SOCKETS, owned};
use memward_protocol::status::Service;
use nix::unistd::geteuid;
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub enum Transport {
    /// The socket in the user's own home, whose daemon the client starts.
    Own,
    /// The system service, by its socket if that is there.
    System(Option<PathBuf>),
    /// Only ever by the user's configuration, and never as a fallback.
    Tcp { address: String, certificate: Option<String> },
    /// Why nothing may be sent.
    Barred(String),
}

impl Transport {
    pub fn of(home: &Home) -> Self {
        match client_setting(home, "connect.address") {
            Err(policy) => Self::Barred(policy.to_string()),
            Ok(Some(address)) => {
                Self::Tcp { address, certificate: client_setting(home, "connect.certificate").ok().flatten() }
            }
            // Once enrolled, a missing socket is a fault. A daemon of one's own would start a second memory.
            Ok(None) if home.service() == Service::System => Self::System(system_socket(geteuid().as_raw())),
            // Any other home is a memory apart, as the demo's is.
            Ok(None) if !home.is_default() => Self::Own,
            Ok(None) => system_socket(geteuid().as_raw()).map_or(Self::Own, |socket| Self::System(Some(socket))),
        }
    }

    pub fn is_system(&self) -> bool {
        matches!(self, Self::System(_))
    }

    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own)
    }

    /// `None` if the user's own daemon is not running.
    pub async fn dial(&self, home: &Home) -> Result<Option<Box<dyn Stream>>> {
        match self {
            Self::Own => dial_socket(&home.socket(), geteuid().as_raw()).await,
            Self::System(socket) => {
                // Under socket activation the listener is systemd's.
                let stream = if let Some(socket) = socket { dial_socket(socket, 0).await? } else { None };
                stream.map(Some).ok_or_else(|| ApiError::Unreachable("the system service is not listening: ask an administrator to run `systemctl start memward@USER.socket`".into()))
            }
            Self::Barred(why) => Err(ApiError::Unreachable(why.clone())),
            Self::Tcp { address, certificate } => dial_tcp(address, certificate.as_deref()).await.map(Some),
        }
    }
}

/// The socket that belongs to `uid`, in a folder that only root can write.
pub fn system_socket(uid: u32) -> Option<PathBuf> {
    std::fs::metadata(SYSTEM_SOCKETS)
        .ok()
        .filter(|folder| folder.uid() == 0 && folder.mode() & 0o022 == 0 && uid != 0)?;
    let is_theirs = |entry: &std::fs::DirEntry| {
        entry.metadata().is_ok_and(|file| file.uid() == uid && file.file_type().is_socket())
    };
    std::fs::read_dir(SYSTEM_SOCKETS).ok()?.flatten().find(is_theirs).map(|entry| entry.path())
}

/// `None` if nothing accepts connections.
async fn dial_socket(path: &Path, listener: u32) -> Result<Option<Box<dyn Stream>>> {
    let failed = |cause| ApiError::from(owned::failed("connect to", path)(cause));
    let stream = match UnixStream::connect(path).await {
        Ok(stream) => stream,
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => return Ok(None),
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => return Err(ApiError::Silent),
        Err(cause) => return Err(failed(cause)),
    };
    match stream.peer_cred().map_err(failed)?.uid() {
        uid if uid == listener => Ok(Some(Box::new(stream))),
        uid => Err(ApiError::Stranger(uid, path.display().to_string())),
    }
}

/// Anyone can take a port, so the daemon's own certificate is the only one trusted.
async fn dial_tcp(address: &str, certificate: Option<&str>) -> Result<Box<dyn Stream>> {
    let mut roots = rustls::RootCertStore::empty();
    certificate.and_then(|path| roots.add(CertificateDer::from_pem_file(path).ok()?).ok()).ok_or_else(|| {
        ApiError::Unreachable(
            "connect.address needs connect.certificate, a readable copy of the daemon's keys/listener.pem".into(),
        )
    })?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, which SECURITY.md says")]
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = builder
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring has TLS 1.3")
        .with_root_certificates(roots)
        .with_no_client_auth();
    let stream = TcpStream::connect(address).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    let stream = stream.map_err(|cause| {
        ApiError::Unreachable(format!("cannot reach {address}: {cause}: check the forward, and that the daemon runs"))
    })?;
    let name = ServerName::try_from("localhost").expect("a valid name");
    let stream = tokio_rustls::TlsConnector::from(Arc::new(config)).connect(name, stream).await.map_err(|_| {
        ApiError::Unreachable(format!("what listens on {address} does not hold the daemon's certificate, so nothing was sent: check listen.tls and connect.certificate"))
    })?;
    Ok(Box::new(stream))
}
