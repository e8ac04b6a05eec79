//! The way to the daemon. Whichever it is, the daemon has proved who it is before a byte is sent.

use crate::api::{ApiError, Result};
use memward_config::{Home, Layer, owned};
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use std::io::ErrorKind;
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub enum Transport {
    /// The socket in the user's own home, whose daemon the client starts.
    Own,
    /// Only ever by the user's configuration, and never as a fallback.
    Tcp { address: String, certificate: Option<String> },
}

impl Transport {
    pub fn of(home: &Home) -> Self {
        let file = Layer::read_unchecked(&home.config()).unwrap_or_default();
        let text = |key| file.get(key).and_then(|value| value.as_str()).map(String::from);
        text("connect.address")
            .map_or(Self::Own, |address| Self::Tcp { address, certificate: text("connect.certificate") })
    }

    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own)
    }

    /// `None` if the user's own daemon is not running.
    pub async fn dial(&self, home: &Home) -> Result<Option<Box<dyn Stream>>> {
        match self {
            Self::Own => Ok(dial_socket(home).await?.map(|stream| Box::new(stream) as _)),
            Self::Tcp { address, certificate } => dial_tcp(address, certificate.as_deref()).await.map(Some),
        }
    }
}

/// `None` if nothing accepts connections.
pub async fn dial_socket(home: &Home) -> Result<Option<UnixStream>> {
    let path = home.socket();
    let failed = |cause| ApiError::from(owned::failed("connect to", &path)(cause));
    let stream = match UnixStream::connect(&path).await {
        Ok(stream) => stream,
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => return Ok(None),
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => return Err(ApiError::Silent),
        Err(cause) => return Err(failed(cause)),
    };
    match stream.peer_cred().map_err(failed)?.uid() {
        uid if uid == nix::unistd::geteuid().as_raw() => Ok(Some(stream)),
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
