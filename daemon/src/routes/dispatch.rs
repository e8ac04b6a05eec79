//! Takes each request through the gate, and only then to its route.

use super::{Call, Reply, Route};
use crate::access::gate::{Visitor, authenticate, authorise, read_body, refuse_browsers};
use crate::access::{enrolment, server::Answering, tokens::Grant};
use crate::daemon::Daemon;
use crate::store::StoreError;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};
use memward_protocol::admin::{AuditClass, MAY_UNLOCK_HEADER};
use memward_protocol::{problem::Problem, status::Service, version};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub fn answer(daemon: Arc<Daemon>, visitor: Arc<Visitor>, request: Request<Incoming>) -> Answering {
    Box::pin(async move { respond(daemon, &visitor, request).await })
}

async fn respond(daemon: Arc<Daemon>, visitor: &Visitor, request: Request<Incoming>) -> Reply {
    let is_health_check = request.method() == Method::GET && request.uri().path() == "/api/health";
    let enrols = request.method() == Method::POST && request.uri().path() == "/v1/enrolment";
    let enrolling = visitor.uid.filter(|_| enrols && daemon.state.is_system_service());
    // The token is verified before any limit is consulted, so that a stranger's flood never locks the owner out.
    let grant = match refuse_browsers(request.headers()) {
        Ok(()) if is_health_check => return super::json(&serde_json::json!({"status": "ok"})),
        Ok(()) if let Some(uid) = enrolling => {
            return enrol(&daemon, uid, request).await.unwrap_or_else(|problem| super::refusal(&problem));
        }
        checked => checked.and_then(|()| authenticate(&daemon.gate, request.headers())),
    };
    let grant = match grant {
        Ok(grant) => grant,
        Err(problem) => {
            daemon.state.audit.note(
                AuditClass::Refusal,
                format!("a stranger on the {}", visitor.door.name),
                format!("{}: {}", problem.status, problem.detail),
            );
            let flooding = problem.status == 401 && visitor.door.failures.check().is_err();
            return super::refusal(&if flooding {
                Problem::too_many("too many requests without a valid token: wait a second")
            } else {
                problem
            });
        }
    };
    visitor.rank.store(1 + u8::from(grant.is_clients() || grant.is_roots()), Relaxed);
    if daemon.state.settings.policy_has_changed() {
        daemon.state.shutdown.notify_one();
        let mut reply =
            super::refusal(&Problem::unavailable("the policy has changed, and the daemon is restarting: try again"));
        reply.headers_mut().insert(version::RESTARTING_HEADER, HeaderValue::from_static("1"));
        return reply;
    }
    let outcome = tokio::select! {
        biased;
        outcome = dispatch(&daemon, visitor, &grant, request) => outcome,
        () = daemon.state.tokens.ended(&grant) => Err(Problem::unauthorized("the token has just been revoked, or has expired")),
    };
    let mut reply = outcome.unwrap_or_else(|problem| super::refusal(&problem));
    let may_unlock = reply.status() == StatusCode::LOCKED && !daemon.vault.is_locked_by_hand();
    let managed = daemon.state.protections.service != Service::None
        || (daemon.vault.has_passphrase() && daemon.state.store.closed().is_none());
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
    enrolment::enrol(
        &daemon.gate,
        uid,
        offered.map_err(|_| Problem::invalid("give the tokens as `agent` and `admin`"))?,
    )?;
    Ok(super::json(&serde_json::json!({})))
}

async fn dispatch(
    daemon: &Arc<Daemon>,
    visitor: &Visitor,
    grant: &Grant,
    request: Request<Incoming>,
) -> Result<Reply, Problem> {
    let (head, body) = request.into_parts();
    if !grant.is_within_rate() {
        daemon.state.audit.note(AuditClass::Refusal, &grant.name, "429: over its rate");
        return Err(Problem::too_many("this token is over its rate: wait a second"));
    }
    let (route, parameter) = super::find(&head.method, head.uri.path())?;
    let detail = Arc::default();
    let handle = async {
        authorise(&daemon.gate, route.scope, route.span, visitor, grant)?;
        let (body, query) = (read_body(body).await?, head.uri.query().unwrap_or_default().into());
        let call = Call {
            daemon: Arc::clone(daemon),
            state: Arc::clone(&daemon.state),
            grant: grant.clone(),
            parameter,
            query,
            body,
            detail: Arc::clone(&detail),
        };
        if let Some(StoreError::NoKey(_)) = daemon.state.store.closed() {
            // The user may have put the key back.
            let _ = call.blocking(|daemon| daemon.vault.open_unattended()).await;
        }
        (route.handler)(call).await
    };
    let outcome = handle.await;
    note_request(daemon, route, grant, detail.get(), outcome.as_ref().err());
    outcome
}

/// Notes a refusal, or what the handler said that it did.
fn note_request(daemon: &Daemon, route: &Route, grant: &Grant, done: Option<&String>, problem: Option<&Problem>) {
    // To a token that is held to a project, another's record is a 404.
    let refused = |problem: &&Problem| problem.status == 403 || (problem.status == 404 && grant.project.is_some());
    match (problem.filter(refused), done) {
        (Some(problem), _) => daemon.state.audit.note(
            AuditClass::Refusal,
            &grant.name,
            format!("{}: {} {}", problem.status, route.method, route.path),
        ),
        (None, Some(done)) if problem.is_none() => daemon.state.audit.note(AuditClass::Admin, &grant.name, done),
        _ => {}
    }
}
