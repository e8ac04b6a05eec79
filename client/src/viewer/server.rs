//! HTTP for the browser: every check that a request passes before a route sees it, and the headers on every answer.

use super::{Site, assets, browser, routes};
use crate::api::ApiError;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, StatusCode, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use memward_protocol::{limits, problem::Problem};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use tokio::{net::TcpListener, task::AbortHandle};

/// What a caller without a token may send.
const SIGN_IN_BYTES: usize = 1024;

const HEADERS: &[(&str, &str)] = &[
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

type Reply = Response<Full<Bytes>>;

pub async fn serve(site: &Arc<Site>, listener: TcpListener) {
    // Each connection, and whether it has shown a token.
    let mut present = VecDeque::<(Arc<AtomicBool>, AbortHandle)>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        present.retain(|(_, task)| !task.is_finished());
        if present.len() >= limits::PORT_CONNECTIONS {
            // The oldest stranger makes way, so that idle connections cannot keep the user out.
            let stranger = present.iter().position(|(known, _)| !known.load(Relaxed));
            let Some((_, task)) = stranger.and_then(|at| present.remove(at)) else { continue };
            task.abort();
        }
        let (site, known, _) = (Arc::clone(site), Arc::new(AtomicBool::new(false)), stream.set_nodelay(true));
        let shared = Arc::clone(&known);
        let service = service_fn(move |request| {
            let (site, known) = (Arc::clone(&site), Arc::clone(&shared));
            async move { Ok::<_, hyper::Error>(answer(site, &known, request).await.unwrap_or_else(refusal)) }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(limits::HEADER_TIMEOUT).max_buf_size(64 * 1024);
        present.push_back((known, tokio::spawn(http.serve_connection(TokioIo::new(stream), service)).abort_handle()));
    }
}

async fn answer(site: Arc<Site>, known: &AtomicBool, request: Request<Incoming>) -> Result<Reply, Problem> {
    let (head, body) = request.into_parts();
    check_source(&site, &head.headers)?;
    if let Some((media_type, text)) = assets::find(head.uri.path()).filter(|_| head.method == Method::GET) {
        return Ok(reply(StatusCode::OK, media_type, text));
    }
    if head.method == Method::POST && head.uri.path() == "/session" {
        let code = read(body, SIGN_IN_BYTES).await?;
        let token = site.access.redeem(&String::from_utf8_lossy(&code), SystemTime::now());
        token.iter().for_each(|_| browser::withdraw(&site.home));
        // A used link is an everyday event, and a 401 would stand as an error in the browser's console.
        return Ok(reply(StatusCode::OK, "application/json", serde_json::json!({"token": token}).to_string()));
    }
    let token = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    if !token.is_some_and(|token| site.access.admits(token)) {
        return Err(Problem::unauthorized("open a link that `memward view` has just printed"));
    }
    known.store(true, Relaxed);

    let body = read(body, limits::REQUEST_BYTES).await?;
    let handled = tokio::task::spawn_blocking(move || routes::handle(&site, &head.method, &head.uri, &body)).await;
    match handled.map_err(|_| Problem::unavailable("the viewer met a bug: please report it"))? {
        Ok(value) => Ok(reply(StatusCode::OK, "application/json", value.to_string())),
        Err(fault) => Err(match fault.downcast() {
            // To the page, a 401 means that its own token is void.
            Ok(ApiError::Refused(problem)) if problem.status != 401 => problem,
            Ok(fault) => Problem::unavailable(fault),
            Err(fault) => fault.downcast().unwrap_or_else(|fault| Problem::invalid(format!("{fault:#}"))),
        }),
    }
}

/// A page on another port or under a rebound name is as foreign as any other.
fn check_source(site: &Site, headers: &HeaderMap) -> Result<(), Problem> {
    let (host, origin) = (site.address.to_string(), format!("http://{}", site.address));
    let own_host = Vec::from_iter(headers.get_all(header::HOST)) == [&host];
    if own_host && headers.get_all(header::ORIGIN).iter().all(|named| named == &origin) {
        Ok(())
    } else {
        Err(Problem::forbidden(format!("the viewer answers only its own page, at {origin}")))
    }
}

async fn read(body: Incoming, most: usize) -> Result<Bytes, Problem> {
    let collected = tokio::time::timeout(limits::BODY_TIMEOUT, Limited::new(body, most).collect()).await;
    let collected = collected.map_err(|_| Problem::too_slow("the body did not arrive in time: send it again"))?;
    Ok(collected.map_err(|_| Problem::too_large(format!("a request may have {most} bytes: shorten it")))?.to_bytes())
}

fn refusal(problem: Problem) -> Reply {
    let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    reply(status, Problem::MEDIA_TYPE, serde_json::json!(problem).to_string())
}

fn reply(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()));
    *reply.status_mut() = status;
    for (name, value) in HEADERS.iter().chain([&("content-type", media_type)]) {
        reply.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    reply
}
