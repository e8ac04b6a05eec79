//! The one gate. No handler runs, and no body is read, until a request has passed every check here.

use crate::Daemon;
use crate::routes::{self, Call, Reply};
use crate::tokens::Grant;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request};
use memward_protocol::{limits, problem::Problem, token::Token, version};
use std::sync::Arc;

pub fn admits_uid(uid: u32) -> bool {
    uid == nix::unistd::geteuid().as_raw()
}

pub async fn answer(daemon: Arc<Daemon>, request: Request<Incoming>) -> Reply {
    if let Err(problem) = refuse_browsers(request.headers()) {
        return routes::refusal(&problem);
    }
    if request.method() == Method::GET && request.uri().path() == "/api/health" {
        return routes::json(&serde_json::json!({"status": "ok"}));
    }
    let grant = match authenticate(&daemon, request.headers()) {
        Ok(grant) => grant,
        Err(problem) => return routes::refusal(&problem),
    };
    let mut reply = dispatch(daemon, grant, request).await.unwrap_or_else(|problem| routes::refusal(&problem));
    reply.headers_mut().insert(version::VERSION_HEADER, HeaderValue::from_static(version::current()));
    reply
}

/// A page's request has an Origin; one that reaches us by rebinding a name has that name as its Host.
fn refuse_browsers(headers: &HeaderMap) -> Result<(), Problem> {
    if headers.contains_key(header::ORIGIN) {
        return Err(Problem::forbidden("requests from web pages are refused: use `memward view`"));
    }
    let local = |host: &HeaderValue| {
        let host = host.to_str().unwrap_or_default();
        let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
        name.eq_ignore_ascii_case("localhost") || name == "127.0.0.1"
    };
    match Vec::from_iter(headers.get_all(header::HOST))[..] {
        [host] if local(host) => Ok(()),
        _ => Err(Problem::forbidden("the Host header must be localhost or 127.0.0.1")),
    }
}

fn authenticate(daemon: &Daemon, headers: &HeaderMap) -> Result<Grant, Problem> {
    let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return Err(Problem::unauthorized("send a token as `Authorization: Bearer TOKEN`"));
    };
    Token::parse(token).and_then(|token| daemon.tokens.verify(&token)).ok_or_else(|| {
        Problem::unauthorized(
            "the token is not valid: for memward's own, run `memward daemon stop` to have it issued again",
        )
    })
}

async fn dispatch(daemon: Arc<Daemon>, grant: Grant, request: Request<Incoming>) -> Result<Reply, Problem> {
    let (head, body) = request.into_parts();
    let (route, parameter) = routes::find(&head.method, head.uri.path())?;
    if !grant.allows(route.scope) {
        return Err(Problem::forbidden(format!("this needs a token with the `{}` scope", route.scope)));
    }
    let body = read_body(body).await?;
    let query = head.uri.query().unwrap_or_default().into();
    (route.handler)(Call { daemon, grant, parameter, query, body }).await
}

async fn read_body(body: Incoming) -> Result<Bytes, Problem> {
    let too_large =
        || Problem::too_large(format!("a request may have {} bytes: send it in parts", limits::REQUEST_BYTES));
    if body.size_hint().lower() > limits::REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(limits::BODY_TIMEOUT, Limited::new(body, limits::REQUEST_BYTES).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(Problem::invalid("the body broke off: send it again")),
        Err(_) => {
            Err(Problem::too_slow(format!("the body must arrive within {} seconds", limits::BODY_TIMEOUT.as_secs())))
        }
    }
}
