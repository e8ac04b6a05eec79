//! Accepts connections and speaks HTTP on them.

use crate::{Daemon, gate};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use memward_protocol::limits;
use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};
use tokio::net::UnixListener;

const HEADER_BYTES: usize = 64 * 1024;
/// How long requests in flight get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(2);

pub async fn serve(daemon: &Arc<Daemon>, listener: UnixListener, stop: impl Future<Output = ()>) {
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIMEOUT)
        .max_buf_size(HEADER_BYTES)
        .half_close(true);
    loop {
        let accepted = tokio::select! { accepted = listener.accept() => accepted, () = &mut stop => break };
        let Ok((stream, _)) = accepted else {
            // Out of descriptors, most likely: wait for some to close rather than spin.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        if !stream.peer_cred().is_ok_and(|peer| gate::admits_uid(peer.uid())) {
            continue;
        }
        let daemon = Arc::clone(daemon);
        let service = service_fn(move |request| {
            let daemon = Arc::clone(&daemon);
            async move { Ok::<_, Infallible>(gate::answer(daemon, request).await) }
        });
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service)));
    }
    drop(listener);
    let _ = tokio::time::timeout(GRACE, connections.shutdown()).await;
}
