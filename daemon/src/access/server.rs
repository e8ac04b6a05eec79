//! Accepts connections and speaks HTTP on them.

use super::gate::{self, Door, Gate, Visitor};
use super::listeners::Listeners;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use memward_protocol::limits;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{convert::Infallible, pin::pin, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::task::AbortHandle;

const HEADER_BYTES: usize = 64 * 1024;
/// How long requests in flight get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(2);

pub type Answering = Pin<Box<dyn Future<Output = Response<Full<Bytes>>> + Send>>;
/// What answers a request. The server knows nothing of the routes behind it.
pub type Responder = Arc<dyn Fn(Arc<Visitor>, Request<Incoming>) -> Answering + Send + Sync>;

/// The connections of one listener.
struct Room {
    door: Arc<Door>,
    capacity: usize,
    present: Vec<(Arc<Visitor>, AbortHandle)>,
}

impl Room {
    /// When it is full, the oldest connection of the lowest rank makes way, so neither idle strangers nor one token's
    /// holder keep the owner out.
    fn admit<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        uid: Option<u32>,
        serve: impl FnOnce(Arc<Visitor>) -> F,
    ) {
        self.present.retain(|(_, task)| !task.is_finished());
        if self.present.len() >= self.capacity {
            let ranks = self.present.iter().map(|(visitor, _)| visitor.rank.load(Relaxed));
            let Some((_, lowest)) = ranks.zip(0..).min().filter(|(rank, _)| *rank < 2) else { return };
            self.present.remove(lowest).1.abort();
        }
        let visitor = Arc::new(Visitor { door: Arc::clone(&self.door), uid, rank: 0.into() });
        self.present.push((Arc::clone(&visitor), tokio::spawn(serve(visitor)).abort_handle()));
    }
}

pub async fn serve(
    gate: &Gate,
    responder: &Responder,
    listeners: Listeners,
    stop: impl Future<Output = ()>,
) -> std::io::Result<()> {
    let (socket, port, tls) = (
        UnixListener::from_std(listeners.socket)?,
        listeners.port.map(TcpListener::from_std).transpose()?,
        listeners.tls,
    );
    let room = |name, capacity| Room { door: Door::new(name), capacity, present: vec![] };
    let (mut on_socket, mut on_port) =
        (room("socket", limits::SOCKET_CONNECTIONS), room("port", limits::PORT_CONNECTIONS));
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    loop {
        let (responder, watcher) = (Arc::clone(responder), connections.watcher());
        let accepted = tokio::select! {
            () = &mut stop => break,
            accepted = socket.accept() => accepted.map(|(stream, _)| {
                if let Some(uid) = stream.peer_cred().ok().map(|peer| peer.uid()).filter(|uid| gate::admits_uid(gate, *uid)) {
                    on_socket.admit(Some(uid), |visitor| converse(responder, visitor, stream, watcher));
                }
            }),
            Some(accepted) = async { Some(port.as_ref()?.accept().await) } => accepted.map(|(stream, _)| {
                let (tls, _) = (tls.clone(), stream.set_nodelay(true));
                on_port.admit(None, |visitor| async move {
                    let Some(tls) = tls else { return converse(responder, visitor, stream, watcher).await };
                    if let Ok(Ok(stream)) = tokio::time::timeout(limits::HEADER_TIMEOUT, tls.accept(stream)).await {
                        converse(responder, visitor, stream, watcher).await;
                    }
                });
            }),
        };
        if accepted.is_err() {
            // Out of descriptors, most likely: wait for some to close rather than spin.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
    drop((socket, port));
    let _ = tokio::time::timeout(GRACE, connections.shutdown()).await;
    Ok(())
}

async fn converse(
    responder: Responder,
    visitor: Arc<Visitor>,
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    watcher: Watcher,
) {
    let service = service_fn(move |request| {
        let answering = responder(Arc::clone(&visitor), request);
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
