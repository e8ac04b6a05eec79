//! The one gate. No handler runs, and no body is read, until a request has passed every check here.
//!
//! Each step returns a value that only this module can make and that the next step takes: [`Authenticated`], then
//! [`WithinRate`], then [`Admitted`]. A handler's argument can be built from the last alone, so no step can be skipped.

use super::audit::Audit;
use super::peer::{Peer, Priority};
use super::tokens::{Grant, Tokens};
use crate::store::Reach;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use memward_protocol::admin::AuditClass;
use memward_protocol::token::{Scope, Token};
use memward_protocol::{limits, problem::Problem};
use std::sync::Arc;

pub struct Gate {
    /// The uid that the daemon serves. It is the daemon's own, except under the system service.
    pub user: u32,
    pub is_system_service: bool,
    pub tokens: Arc<Tokens>,
    pub audit: Arc<Audit>,
}

/// What a route acts on. It narrows who may use the route, beyond the scope that the route needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Resource {
    /// Records. The handler keeps to the caller's project, if the token is held to one.
    Project,
    /// The whole store, so a token that is held to a project is refused.
    Store,
    /// What only the owner may have, such as the sync folder's key. Only the client's own token is accepted, and only on
    /// the socket.
    Owner,
    /// Access itself, so only the client's own token is accepted, and only on the socket.
    Tokens,
    /// The same as `Tokens`, except that under the system service only root is accepted.
    Key,
}

/// A request that is not a browser's and has a valid token.
pub struct Authenticated(Grant);

impl Authenticated {
    pub fn grant(&self) -> &Grant {
        &self.0
    }
}

/// An authenticated request that has been counted against its token's rate.
pub struct WithinRate<'a>(&'a Grant);

/// A request that may reach its handler.
pub struct Admitted {
    grant: Grant,
    body: Bytes,
}

impl Admitted {
    pub fn into_parts(self) -> (Grant, Bytes) {
        (self.grant, self.body)
    }
}

impl Gate {
    pub fn admits_uid(&self, uid: u32) -> bool {
        let admitted = uid == self.user || (uid == 0 && self.is_system_service);
        if !admitted {
            self.audit.note(AuditClass::Refusal, format!("uid {uid}"), "connected as another user");
        }
        admitted
    }

    /// The token is verified before any limit is consulted, so that a stranger's flood never locks the owner out.
    pub fn authenticate(&self, peer: &Peer, headers: &HeaderMap) -> Result<Authenticated, Problem> {
        let verified = refuse_browsers(headers).and_then(|()| self.verify_token(headers));
        let grant = verified.map_err(|problem| self.refuse_stranger(peer, problem))?;
        let is_owner = grant.is_clients() || grant.is_roots();
        peer.set_priority(if is_owner { Priority::Owner } else { Priority::CreatedToken });
        Ok(Authenticated(grant))
    }

    fn verify_token(&self, headers: &HeaderMap) -> Result<Grant, Problem> {
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = match credentials {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token,
            _ => return Err(Problem::unauthorized("send a token as `Authorization: Bearer TOKEN`")),
        };
        Token::parse(token).and_then(|token| self.tokens.verify(&token)).ok_or_else(|| {
            Problem::unauthorized(
                "the token is wrong, revoked or expired: for memward's own, run `memward daemon stop` to have it \
                 issued again",
            )
        })
    }

    fn refuse_stranger(&self, peer: &Peer, problem: Problem) -> Problem {
        let actor = format!("a stranger on the {}", peer.listener.name);
        self.audit.note(AuditClass::Refusal, actor, format!("{}: {}", problem.status, problem.detail));
        if problem.status == 401 && peer.listener.failed_authentications.check().is_err() {
            return Problem::too_many("too many requests without a valid token: wait a second");
        }
        problem
    }

    pub fn count<'a>(&self, caller: &'a Authenticated) -> Result<WithinRate<'a>, Problem> {
        let grant = caller.grant();
        if !grant.is_within_rate() {
            self.audit.note(AuditClass::Refusal, &grant.name, "429: over its rate");
            return Err(Problem::too_many("this token is over its rate: wait a second"));
        }
        Ok(WithinRate(grant))
    }

    /// Checks the caller against what a route needs, and only then reads the body.
    pub async fn admit(
        &self,
        caller: WithinRate<'_>,
        peer: &Peer,
        scope: Scope,
        resource: Resource,
        body: Incoming,
        body_bytes: usize,
    ) -> Result<Admitted, Problem> {
        let WithinRate(grant) = caller;
        self.authorise(grant, peer, scope, resource)?;
        Ok(Admitted { grant: grant.clone(), body: read_body(body, body_bytes).await? })
    }

    fn authorise(&self, grant: &Grant, peer: &Peer, scope: Scope, resource: Resource) -> Result<(), Problem> {
        if !grant.allows(scope) {
            return Err(Problem::forbidden(format!("this needs a token with the `{scope}` scope")));
        }
        if resource != Resource::Project && grant.allowed() != Reach::All {
            return Err(Problem::forbidden("this concerns every project, and the token is held to one"));
        }
        match resource {
            Resource::Project | Resource::Store => Ok(()),
            Resource::Key if self.is_system_service => require_root(grant, peer),
            Resource::Owner | Resource::Tokens | Resource::Key => require_client(grant, peer),
        }
    }
}

fn require_root(grant: &Grant, peer: &Peer) -> Result<(), Problem> {
    if grant.is_roots() && peer.uid == Some(0) {
        return Ok(());
    }
    Err(Problem::forbidden(
        "under the system service this is root's: ask an administrator to run it with `--user USER`",
    ))
}

/// A created token must not manage access, or it could outlive its revocation by making another or by taking the key.
fn require_client(grant: &Grant, peer: &Peer) -> Result<(), Problem> {
    if grant.is_clients() && peer.uid.is_some() {
        return Ok(());
    }
    Err(Problem::forbidden("only the `memward` command, on the socket, may manage tokens and keys, or sync"))
}

/// A page's request has an Origin. One that arrives by rebinding a name has that name as its Host.
pub fn refuse_browsers(headers: &HeaderMap) -> Result<(), Problem> {
    if headers.contains_key(header::ORIGIN) {
        return Err(Problem::forbidden("requests from web pages are refused: use `memward view`"));
    }
    let hosts: Vec<&HeaderValue> = headers.get_all(header::HOST).iter().collect();
    match hosts[..] {
        [host] if is_local(host) => Ok(()),
        _ => Err(Problem::forbidden("the Host header must be localhost or 127.0.0.1")),
    }
}

fn is_local(host: &HeaderValue) -> bool {
    let host = host.to_str().unwrap_or_default();
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    name.eq_ignore_ascii_case("localhost") || name == "127.0.0.1"
}

pub fn too_large() -> Problem {
    Problem::too_large(format!("a request may have {} bytes: send it in parts", limits::REQUEST_BYTES))
}

pub(super) async fn read_body(body: Incoming, most_bytes: usize) -> Result<Bytes, Problem> {
    if body.size_hint().lower() > most_bytes as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(limits::BODY_TIMEOUT, Limited::new(body, most_bytes).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(Problem::invalid("the body broke off: send it again")),
        Err(_) => {
            Err(Problem::too_slow(format!("the body must arrive within {} seconds", limits::BODY_TIMEOUT.as_secs())))
        }
    }
}
