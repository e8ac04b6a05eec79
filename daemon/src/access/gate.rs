//! The one gate. No handler runs, and no body is read, until a request has passed every check here.

use super::audit::Audit;
use super::tokens::{self, Grant, Tokens};
use crate::store::Reach;
use governor::DefaultDirectRateLimiter;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use memward_protocol::admin::AuditClass;
use memward_protocol::token::{Scope, Token};
use memward_protocol::{limits, problem::Problem};
use std::sync::Arc;
use std::sync::atomic::AtomicU8;

pub struct Gate {
    /// The uid that the daemon serves. It is the daemon's own, except under the system service.
    pub user: u32,
    pub is_system_service: bool,
    pub tokens: Arc<Tokens>,
    pub audit: Arc<Audit>,
}

/// What a route concerns, beyond the scope that it needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    /// Records. The handler keeps to the caller's project, if it is held to one.
    Project,
    /// The whole store, so a token that is held to a project is refused.
    Store,
    /// Access itself, so only the client's own token is accepted, and only on the socket.
    Owner,
    /// The key: as `Owner`, but under the system service only root is accepted.
    Keeper,
}

/// One listener.
pub struct Door {
    pub name: &'static str,
    pub failures: DefaultDirectRateLimiter,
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

pub fn admits_uid(gate: &Gate, uid: u32) -> bool {
    let admitted = uid == gate.user || (uid == 0 && gate.is_system_service);
    if !admitted {
        gate.audit.note(AuditClass::Refusal, format!("uid {uid}"), "connected as another user");
    }
    admitted
}

/// A page's request has an Origin; one that reaches us by rebinding a name has that name as its Host.
pub fn refuse_browsers(headers: &HeaderMap) -> Result<(), Problem> {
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

pub fn authenticate(gate: &Gate, headers: &HeaderMap) -> Result<Grant, Problem> {
    let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return Err(Problem::unauthorized("send a token as `Authorization: Bearer TOKEN`"));
    };
    Token::parse(token).and_then(|token| gate.tokens.verify(&token)).ok_or_else(|| {
        Problem::unauthorized("the token is wrong, revoked or expired: for memward's own, run `memward daemon stop` to have it issued again")
    })
}

pub fn authorise(gate: &Gate, scope: Scope, span: Span, visitor: &Visitor, grant: &Grant) -> Result<(), Problem> {
    if !grant.allows(scope) {
        Err(Problem::forbidden(format!("this needs a token with the `{}` scope", scope)))
    } else if span != Span::Project && grant.limit() != Reach::All {
        Err(Problem::forbidden("this concerns every project, and the token is held to one"))
    } else if span == Span::Keeper && gate.is_system_service {
        let refused = || {
            Problem::forbidden(
                "under the system service this is root's: ask an administrator to run it with `--user USER`",
            )
        };
        (grant.is_roots() && visitor.uid == Some(0)).then_some(()).ok_or_else(refused)
    } else if matches!(span, Span::Owner | Span::Keeper) && !(grant.is_clients() && visitor.uid.is_some()) {
        // Or a token could outlive its revocation by making another, or by taking the key.
        Err(Problem::forbidden("only the `memward` command, on the socket, may manage tokens and keys"))
    } else {
        Ok(())
    }
}

pub async fn read_body(body: Incoming) -> Result<Bytes, Problem> {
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
