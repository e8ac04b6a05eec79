//! HTTP for the browser: every check that a request passes before a route sees it, and the headers on every answer.

use super::{Site, assets, browser, routes};
use crate::connection::ApiError;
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
use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;

/// What a caller without a token may send.
const SIGN_IN_BYTES: usize = 1024;
const HEAD_BYTES: usize = 64 * 1024;
/// How long to wait after a failed `accept`, as when the process is out of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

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

struct Connection {
    has_shown_token: Arc<AtomicBool>,
    task: AbortHandle,
}

pub async fn serve(site: &Arc<Site>, listener: TcpListener) {
    let mut open = VecDeque::<Connection>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        open.retain(|connection| !connection.task.is_finished());
        if open.len() >= limits::PORT_CONNECTIONS {
            // The oldest stranger makes way, so that idle connections cannot keep the user out.
            let position = open.iter().position(|connection| !connection.has_shown_token.load(Relaxed));
            let Some(stranger) = position.and_then(|position| open.remove(position)) else { continue };
            stranger.task.abort();
        }
        open.push_back(spawn_connection(Arc::clone(site), stream));
    }
}

fn spawn_connection(site: Arc<Site>, stream: TcpStream) -> Connection {
    let _ = stream.set_nodelay(true);
    let has_shown_token = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_shown_token);
    let service = service_fn(move |request| {
        let site = Arc::clone(&site);
        let flag = Arc::clone(&flag);
        async move { Ok::<_, hyper::Error>(answer(site, &flag, request).await.unwrap_or_else(refusal)) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits::HEADER_TIMEOUT).max_buf_size(HEAD_BYTES);
    let task = tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    Connection { has_shown_token, task: task.abort_handle() }
}

async fn answer(site: Arc<Site>, has_shown_token: &AtomicBool, request: Request<Incoming>) -> Result<Reply, Problem> {
    let (head, body) = request.into_parts();
    check_source(&site, &head.headers)?;
    if head.method == Method::GET
        && let Some((media_type, text)) = assets::find(head.uri.path())
    {
        return Ok(reply(StatusCode::OK, media_type, text));
    }
    if head.method == Method::POST && head.uri.path() == "/session" {
        return sign_in(&site, body).await;
    }
    if !bearer_token(&head.headers).is_some_and(|token| site.access.admits(token)) {
        return Err(Problem::unauthorized("open a link that `memward view` has just printed"));
    }
    has_shown_token.store(true, Relaxed);

    let body = read(body, limits::REQUEST_BYTES).await?;
    let handled = tokio::task::spawn_blocking(move || routes::handle(&site, &head.method, &head.uri, &body)).await;
    let outcome = handled.map_err(|_| Problem::unavailable("the viewer met a bug: please report it"))?;
    let value = outcome.map_err(as_problem)?;
    Ok(reply(StatusCode::OK, "application/json", value.to_string()))
}

async fn sign_in(site: &Site, body: Incoming) -> Result<Reply, Problem> {
    let code = read(body, SIGN_IN_BYTES).await?;
    let token = site.access.redeem(&String::from_utf8_lossy(&code), SystemTime::now());
    if token.is_some() {
        browser::withdraw(&site.home);
    }
    // A used link is an everyday event, and a 401 would stand as an error in the browser's console.
    Ok(reply(StatusCode::OK, "application/json", serde_json::json!({"token": token}).to_string()))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")
}

fn as_problem(fault: anyhow::Error) -> Problem {
    match fault.downcast::<ApiError>() {
        // To the page, a 401 means that its own token is void, so the daemon's 401 is not passed on.
        Ok(ApiError::Refused(problem)) if problem.status != StatusCode::UNAUTHORIZED.as_u16() => problem,
        Ok(fault) => Problem::unavailable(fault),
        Err(fault) => fault.downcast::<Problem>().unwrap_or_else(|fault| Problem::invalid(format!("{fault:#}"))),
    }
}

/// A page on another port or under a rebound name is as foreign as any other.
fn check_source(site: &Site, headers: &HeaderMap) -> Result<(), Problem> {
    let host = site.address.to_string();
    let origin = format!("http://{host}");
    let is_own_host = Vec::from_iter(headers.get_all(header::HOST)) == [&host];
    let is_own_origin = headers.get_all(header::ORIGIN).iter().all(|named| named == &origin);
    if is_own_host && is_own_origin {
        Ok(())
    } else {
        Err(Problem::forbidden(format!("the viewer answers only its own page, at {origin}")))
    }
}

async fn read(body: Incoming, limit: usize) -> Result<Bytes, Problem> {
    match tokio::time::timeout(limits::BODY_TIMEOUT, Limited::new(body, limit).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(_)) => Err(Problem::too_large(format!("a request may have {limit} bytes: shorten it"))),
        Err(_) => Err(Problem::too_slow("the body did not arrive in time: send it again")),
    }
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
