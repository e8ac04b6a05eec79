//! The one gate. No handler runs, and no body is read, until a request has passed every check here.

use crate::routes::{self, Call, Reply, Route, Span};
use crate::store::{Reach, StoreError};
use crate::{Daemon, audit, enrolment, tokens, tokens::Grant, vault};
use governor::DefaultDirectRateLimiter;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, StatusCode};
use memward_protocol::admin::{AuditClass, MAY_UNLOCK_HEADER};
use memward_protocol::{limits, problem::Problem, status::Service, token::Token, version};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// One listener.
pub struct Door {
    pub name: &'static str,
    failures: DefaultDirectRateLimiter,
}

impl Door {
    pub fn new(name: &'static str) -> Arc<Self> {
        Arc::new(Self { name, failures: tokens::limiter(limits::FAILED_AUTHENTICATION_RATE) })
    }
}

/// One connection.
pub struct Visitor {
    pub door: Arc<Door>,
    /// `None` over TCP.
    pub uid: Option<u32>,
    /// 0 until it has shown a valid token, 1 for one that a person created, 2 for the client's own.
    pub rank: AtomicU8,
}

pub fn admits_uid(daemon: &Daemon, uid: u32) -> bool {
    let admitted = uid == daemon.user || (uid == 0 && daemon.is_system_service());
    if !admitted {
        daemon.audit.note(AuditClass::Refusal, format!("uid {uid}"), "connected as another user");
    }
    admitted
}

pub async fn answer(daemon: Arc<Daemon>, visitor: &Visitor, request: Request<Incoming>) -> Reply {
    let is_health_check = request.method() == Method::GET && request.uri().path() == "/api/health";
    let enrols = request.method() == Method::POST && request.uri().path() == "/v1/enrolment";
    let enrolling = visitor.uid.filter(|_| enrols && daemon.is_system_service());
    // The token is verified before any limit is consulted, so that a stranger's flood never locks the owner out.
    let grant = match refuse_browsers(request.headers()) {
        Ok(()) if is_health_check => return routes::json(&serde_json::json!({"status": "ok"})),
        Ok(()) if let Some(uid) = enrolling => {
            return enrol(&daemon, uid, request).await.unwrap_or_else(|problem| routes::refusal(&problem));
        }
        checked => checked.and_then(|()| authenticate(&daemon, request.headers())),
    };
    let grant = match grant {
        Ok(grant) => grant,
        Err(problem) => {
            daemon.audit.note(
                AuditClass::Refusal,
                format!("a stranger on the {}", visitor.door.name),
                format!("{}: {}", problem.status, problem.detail),
            );
            let flooding = problem.status == 401 && visitor.door.failures.check().is_err();
            return routes::refusal(&if flooding {
                Problem::too_many("too many requests without a valid token: wait a second")
            } else {
                problem
            });
        }
    };
    visitor.rank.store(1 + u8::from(grant.is_clients() || grant.is_roots()), Relaxed);
    if daemon.settings.policy_has_changed() {
        daemon.leave.notify_one();
        let mut reply =
            routes::refusal(&Problem::unavailable("the policy has changed, and the daemon is restarting: try again"));
        reply.headers_mut().insert(version::RESTARTING_HEADER, HeaderValue::from_static("1"));
        return reply;
    }
    let outcome = tokio::select! {
        biased;
        outcome = dispatch(&daemon, visitor, &grant, request) => outcome,
        () = daemon.tokens.ended(&grant) => Err(Problem::unauthorized("the token has just been revoked, or has expired")),
    };
    let mut reply = outcome.unwrap_or_else(|problem| routes::refusal(&problem));
    let may_unlock = reply.status() == StatusCode::LOCKED && !daemon.vault.locked_by_hand.load(Relaxed);
    let managed = daemon.protections.service != Service::None
        || (daemon.vault.has_passphrase.load(Relaxed) && daemon.store.closed().is_none());
    for (name, value, applies) in [
        (version::VERSION_HEADER, version::current(), true),
        (version::MANAGED_HEADER, "1", managed),
        (MAY_UNLOCK_HEADER, "1", may_unlock),
    ] {
        reply
            .headers_mut()
            .extend(applies.then(|| (header::HeaderName::from_static(name), HeaderValue::from_static(value))));
    }
    reply
}

async fn enrol(daemon: &Daemon, uid: u32, request: Request<Incoming>) -> Result<Reply, Problem> {
    let offered = serde_json::from_slice(&read_body(request.into_body()).await?);
    enrolment::enrol(daemon, uid, offered.map_err(|_| Problem::invalid("give the tokens as `agent` and `admin`"))?)?;
    Ok(routes::json(&serde_json::json!({})))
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
        Problem::unauthorized("the token is wrong, revoked or expired: for memward's own, run `memward daemon stop` to have it issued again")
    })
}

fn authorise(daemon: &Daemon, route: &Route, visitor: &Visitor, grant: &Grant) -> Result<(), Problem> {
    if !grant.allows(route.scope) {
        Err(Problem::forbidden(format!("this needs a token with the `{}` scope", route.scope)))
    } else if route.span != Span::Project && grant.limit() != Reach::All {
        Err(Problem::forbidden("this concerns every project, and the token is held to one"))
    } else if route.span == Span::Keeper && daemon.is_system_service() {
        let refused = || {
            Problem::forbidden(
                "under the system service this is root's: ask an administrator to run it with `--user USER`",
            )
        };
        (grant.is_roots() && visitor.uid == Some(0)).then_some(()).ok_or_else(refused)
    } else if matches!(route.span, Span::Owner | Span::Keeper) && !(grant.is_clients() && visitor.uid.is_some()) {
        // Or a token could outlive its revocation by making another, or by taking the key.
        Err(Problem::forbidden("only the `memward` command, on the socket, may manage tokens and keys"))
    } else {
        Ok(())
    }
}

async fn dispatch(
    daemon: &Arc<Daemon>,
    visitor: &Visitor,
    grant: &Grant,
    request: Request<Incoming>,
) -> Result<Reply, Problem> {
    let (head, body) = request.into_parts();
    if !grant.is_within_rate() {
        daemon.audit.note(AuditClass::Refusal, &grant.name, "429: over its rate");
        return Err(Problem::too_many("this token is over its rate: wait a second"));
    }
    let (route, parameter) = routes::find(&head.method, head.uri.path())?;
    let detail = Arc::default();
    let handle = async {
        authorise(daemon, route, visitor, grant)?;
        let (body, query) = (read_body(body).await?, head.uri.query().unwrap_or_default().into());
        let call = Call {
            daemon: Arc::clone(daemon),
            grant: grant.clone(),
            parameter,
            query,
            body,
            detail: Arc::clone(&detail),
        };
        if let Some(StoreError::NoKey(_)) = daemon.store.closed() {
            // The user may have put the key back.
            let _ = call.blocking(vault::open_unattended).await;
        }
        (route.handler)(call).await
    };
    let outcome = handle.await;
    audit::note_request(daemon, route, grant, detail.get(), outcome.as_ref().err());
    outcome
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
