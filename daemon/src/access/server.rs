//! Accepts connections and speaks HTTP on them.

use super::gate::Gate;
use super::listeners::Listeners;
use super::peer::{Listener, Peer, Priority};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use memward_protocol::limits;
use std::pin::Pin;
use std::sync::Arc;
use std::{convert::Infallible, pin::pin, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream, UnixListener};
use tokio::task::AbortHandle;
use tokio_rustls::TlsAcceptor;

const HEADER_BYTES: usize = 64 * 1024;
/// How long requests in flight get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(2);
/// Accepting most likely fails for lack of descriptors, so the server waits for some to close rather than spin.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

pub type Answering = Pin<Box<dyn Future<Output = Response<Full<Bytes>>> + Send>>;
/// What answers a request. The server knows nothing of the routes behind it.
pub type Responder = Arc<dyn Fn(Arc<Peer>, Request<Incoming>) -> Answering + Send + Sync>;

/// The open connections of one listener, oldest first.
struct Connections {
    listener: Arc<Listener>,
    capacity: usize,
    open: Vec<Connection>,
}

struct Connection {
    peer: Arc<Peer>,
    task: AbortHandle,
}

impl Connections {
    fn new(name: &'static str, capacity: usize) -> Self {
        Self { listener: Arc::new(Listener::new(name)), capacity, open: Vec::new() }
    }

    /// Serves a new connection, unless there is no room for it.
    fn spawn<F: Future<Output = ()> + Send + 'static>(&mut self, uid: Option<u32>, serve: impl FnOnce(Arc<Peer>) -> F) {
        self.open.retain(|connection| !connection.task.is_finished());
        if self.open.len() >= self.capacity {
            let Some(index) = self.first_to_evict() else { return };
            self.open.remove(index).task.abort();
        }
        let peer = Arc::new(Peer::new(Arc::clone(&self.listener), uid));
        let task = tokio::spawn(serve(Arc::clone(&peer))).abort_handle();
        self.open.push(Connection { peer, task });
    }

    /// The oldest connection of the lowest priority, so that neither idle strangers nor one token's holder can keep
    /// the owner out.
    fn first_to_evict(&self) -> Option<usize> {
        let priorities = self.open.iter().map(|connection| connection.peer.priority());
        let (index, lowest) = priorities.enumerate().min_by_key(|(_, priority)| *priority)?;
        (lowest < Priority::Owner).then_some(index)
    }
}

pub async fn serve(
    gate: &Gate,
    responder: &Responder,
    listeners: Listeners,
    stop: impl Future<Output = ()>,
) -> std::io::Result<()> {
    let socket = UnixListener::from_std(listeners.socket)?;
    let port = listeners.port.map(TcpListener::from_std).transpose()?;
    let mut on_socket = Connections::new("socket", limits::SOCKET_CONNECTIONS);
    let mut on_port = Connections::new("port", limits::PORT_CONNECTIONS);
    let graceful = GracefulShutdown::new();
    let mut stop = pin!(stop);
    loop {
        let responder = Arc::clone(responder);
        let watcher = graceful.watcher();
        let accepted = tokio::select! {
            () = &mut stop => break,
            accepted = socket.accept() => accepted.map(|(stream, _)| {
                if let Ok(credentials) = stream.peer_cred()
                    && gate.admits_uid(credentials.uid())
                {
                    on_socket.spawn(Some(credentials.uid()), |peer| serve_http(responder, peer, stream, watcher));
                }
            }),
            Some(accepted) = async { Some(port.as_ref()?.accept().await) } => accepted.map(|(stream, _)| {
                on_port.spawn(None, |peer| serve_tcp(responder, peer, stream, listeners.tls.clone(), watcher));
            }),
        };
        if accepted.is_err() {
            tokio::time::sleep(ACCEPT_BACKOFF).await;
        }
    }
    drop(socket);
    drop(port);
    let _ = tokio::time::timeout(GRACE, graceful.shutdown()).await;
    Ok(())
}

async fn serve_tcp(
    responder: Responder,
    peer: Arc<Peer>,
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    watcher: Watcher,
) {
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return serve_http(responder, peer, stream, watcher).await };
    if let Ok(Ok(stream)) = tokio::time::timeout(limits::HEADER_TIMEOUT, tls.accept(stream)).await {
        serve_http(responder, peer, stream, watcher).await;
    }
}

async fn serve_http(
    responder: Responder,
    peer: Arc<Peer>,
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    watcher: Watcher,
) {
    let service = service_fn(move |request| {
        let answering = responder(Arc::clone(&peer), request);
        async move { Ok::<_, Infallible>(answering.await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIMEOUT)
        .max_buf_size(HEADER_BYTES)
        .half_close(true);
    // A connection that breaks is its client's to report.
    let _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
}
