//! The Unix socket and the optional port, made here or inherited from a service manager.

use anyhow::{Context, Result, bail, ensure};
use listenfd::ListenFd;
use memward_config::{Home, Listen, Mount, owned};
use memward_protocol::status::Trouble;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::{fs::PermissionsExt, net::UnixListener};
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;

pub struct Listeners {
    pub socket: UnixListener,
    /// The socket's name is a service manager's, and must stay when the daemon goes.
    pub inherited: bool,
    pub port: Option<TcpListener>,
    pub tls: Option<TlsAcceptor>,
    /// Why the port, or a container's socket, is not open. Memory works without it.
    pub trouble: Option<Trouble>,
}

/// What a service manager has passed.
#[derive(Default)]
pub struct Inherited {
    pub socket: Option<UnixListener>,
    ports: Vec<TcpListener>,
}

/// Taking the sockets changes the environment, so this must run before any thread starts.
pub fn inherit() -> Result<Inherited> {
    let mut descriptors = ListenFd::from_env();
    let mut passed = Inherited::default();
    for index in 0..descriptors.len() {
        match descriptors.take_tcp_listener(index) {
            Ok(Some(listener)) => passed.ports.push(listener),
            _ => {
                passed.socket = descriptors
                    .take_unix_listener(index)
                    .context("an inherited socket is neither a Unix stream socket nor TCP: correct the unit")?
            }
        }
    }
    Ok(passed)
}

pub fn open(home: &Home, settings: &Listen, passed: &Inherited) -> Result<Listeners> {
    // The address is built from a constant and a port, so no other can be expressed.
    let address = settings.port.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    let mut port = None;
    for listener in &passed.ports {
        let bound = listener.local_addr()?;
        ensure!(
            Some(bound) == address,
            "refusing the inherited socket on {bound}: only 127.0.0.1, at the port in listen.port, is served"
        );
        port = Some(listener.try_clone()?);
    }
    let mut trouble = None;
    if port.is_none()
        && let Some(address) = address
    {
        match TcpListener::bind(address) {
            Ok(listener) => port = Some(listener),
            Err(cause) => {
                trouble = Some(Trouble::new(format_args!(
                    "cannot listen on {address}: {cause}; do not send tokens there, and choose another listen.port"
                )))
            }
        }
    }
    let mut tls = None;
    if let Some(port) = &port {
        port.set_nonblocking(true)?;
        if settings.tls {
            tls = Some(acceptor(home)?);
        }
    }
    let inherited = passed.socket.is_some();
    let socket = match &passed.socket {
        Some(socket) => socket.try_clone()?,
        None => bind(home)?,
    };
    socket.set_nonblocking(true)?;
    for mount in Mount::all_on_host(home) {
        if let Err(fault) = mount.link_socket(home) {
            trouble.get_or_insert(Trouble::new(format_args!("a container cannot reach the daemon: {fault}")));
        }
    }
    Ok(Listeners { socket, inherited, port, tls, trouble })
}

fn bind(home: &Home) -> Result<UnixListener> {
    let path = home.socket();
    // This process holds the lock, so a socket that is there was left by one that died.
    let _ = fs::remove_file(&path);
    let listener = UnixListener::bind(&path).map_err(owned::failed("listen on", &path))?;
    fs::set_permissions(&path, PermissionsExt::from_mode(0o600))?;
    Ok(listener)
}

/// The certificate is its own authority: a client is given it, and trusts nothing else.
fn acceptor(home: &Home) -> Result<TlsAcceptor> {
    let certificate_path = home.listener_certificate();
    let key_path = home.listener_key();
    if !key_path.exists() || !certificate_path.exists() {
        let key = rcgen::KeyPair::generate()?;
        let mut terms = rcgen::CertificateParams::new(["localhost".into(), "127.0.0.1".into()])?;
        // A Mac's own verifier refuses a certificate that does not say what it is for.
        terms.extended_key_usages.push(rcgen::ExtendedKeyUsagePurpose::ServerAuth);
        owned::write(&key_path, key.serialize_pem().as_bytes())?;
        owned::write(&certificate_path, terms.self_signed(&key)?.pem().as_bytes())?;
    }
    let read = |path| owned::read(path).map(|bytes| zeroize::Zeroizing::new(bytes.unwrap_or_default()));
    let certificate = CertificateDer::from_pem_slice(&read(&certificate_path)?);
    let key = PrivateKeyDer::from_pem_slice(&read(&key_path)?);
    let (Ok(certificate), Ok(key)) = (certificate, key) else {
        bail!("{} or its key is damaged: delete it, and another is made", certificate_path.display());
    };
    let builder = rustls::ServerConfig::builder_with_provider(Arc::new(crate::tls::provider()))
        .with_protocol_versions(&[&rustls::version::TLS13])?;
    let config = builder.with_no_client_auth().with_single_cert(vec![certificate], key)?;
    Ok(TlsAcceptor::from(Arc::new(config)))
}
