//! Takes each request through the gate, and only then to its route.

use super::Route;
use super::call::{AuditNote, Call, Done, Reply, json, refusal};
use crate::access::gate::{Authenticated, refuse_browsers};
use crate::access::{enrolment, peer::Peer, server::Answering, tokens::Grant};
use crate::daemon::Daemon;
use crate::store::StoreError;
use hyper::body::Incoming;
use hyper::header::HeaderValue;
use hyper::{Method, Request, StatusCode};
use memward_protocol::admin::{AuditClass, MAY_UNLOCK_HEADER};
use memward_protocol::{limits, problem::Problem, status::Service, version};
use std::sync::Arc;

pub fn answer(daemon: Arc<Daemon>, peer: Arc<Peer>, request: Request<Incoming>) -> Answering {
    Box::pin(async move { respond(&daemon, &peer, request).await.unwrap_or_else(|problem| refusal(&problem)) })
}

async fn respond(daemon: &Arc<Daemon>, peer: &Peer, request: Request<Incoming>) -> Result<Reply, Problem> {
    // Two requests need no token. A browser's falls through, and the gate refuses it.
    let asks = |method: Method, path: &str| {
        request.method() == method && request.uri().path() == path && refuse_browsers(request.headers()).is_ok()
    };
    if asks(Method::GET, "/api/health") {
        return Ok(json(&serde_json::json!({"status": "ok"})));
    }
    if daemon.gate.is_system_service
        && asks(Method::POST, "/v1/enrolment")
        && let Some(uid) = peer.uid
    {
        enrolment::enrol(&daemon.gate, uid, request.into_body()).await?;
        return Ok(json(&Done {}));
    }

    let caller = daemon.gate.authenticate(peer, request.headers())?;
    if daemon.state.settings.policy_has_changed() {
        return Ok(restart(daemon, "the policy has changed"));
    }
    if daemon.state.anchors.have_moved() {
        return Ok(restart(daemon, "memward's folders were moved or replaced"));
    }
    let outcome = tokio::select! {
        biased;
        outcome = dispatch(daemon, peer, &caller, request) => outcome,
        () = daemon.state.tokens.ended(caller.grant()) => {
            Err(Problem::unauthorized("the token has just been revoked, or has expired"))
        }
    };
    let mut reply = outcome.unwrap_or_else(|problem| refusal(&problem));
    describe_daemon(daemon, &mut reply);
    Ok(reply)
}

fn restart(daemon: &Daemon, why: &str) -> Reply {
    daemon.state.shutdown.notify_one();
    let mut reply = refusal(&Problem::unavailable(format!("{why}, and the daemon is restarting: try again")));
    set_flag(&mut reply, version::RESTARTING_HEADER);
    reply
}

/// Adds the headers by which a client decides whether to replace or unlock the daemon.
fn describe_daemon(daemon: &Daemon, reply: &mut Reply) {
    reply.headers_mut().insert(version::VERSION_HEADER, HeaderValue::from_static(version::current()));
    let is_unlocked = daemon.vault.has_passphrase() && daemon.state.store.closed().is_none();
    if daemon.state.protections.service != Service::None || is_unlocked {
        set_flag(reply, version::MANAGED_HEADER);
    }
    if reply.status() == StatusCode::LOCKED && !daemon.vault.is_locked_by_hand() {
        set_flag(reply, MAY_UNLOCK_HEADER);
    }
}

fn set_flag(reply: &mut Reply, header: &'static str) {
    reply.headers_mut().insert(header, HeaderValue::from_static("1"));
}

async fn dispatch(
    daemon: &Arc<Daemon>,
    peer: &Peer,
    caller: &Authenticated,
    request: Request<Incoming>,
) -> Result<Reply, Problem> {
    let (head, body) = request.into_parts();
    let counted = daemon.gate.count(caller)?;
    let (route, parameter) = super::find(&head.method, head.uri.path())?;
    let query = head.uri.query().unwrap_or_default().to_string();
    let note = AuditNote::default();
    let outcome = match daemon.gate.admit(counted, peer, route.scope, route.resource, body, body_bytes(route)).await {
        Ok(admitted) => handle(route, Call::new(daemon, admitted, parameter, query, Arc::clone(&note))).await,
        Err(problem) => Err(problem),
    };
    let grant = caller.grant();
    match &outcome {
        Ok(_) => {
            if let Some(action) = note.get() {
                daemon.state.audit.note(AuditClass::Admin, &grant.name, action);
            }
        }
        Err(problem) if is_refusal(problem, grant) => {
            let action = format!("{}: {} {}", problem.status, route.method, route.path);
            daemon.state.audit.note(AuditClass::Refusal, &grant.name, action);
        }
        Err(_) => {}
    }
    outcome
}

fn body_bytes(route: &Route) -> usize {
    let may_hold_the_largest_record = ["/v1/import", "/v1/sync", "/v1/sync/sift"].contains(&route.path);
    if may_hold_the_largest_record { limits::LONE_RECORD_REQUEST_BYTES } else { limits::REQUEST_BYTES }
}

async fn handle(route: &Route, call: Call) -> Result<Reply, Problem> {
    if let Some(StoreError::NoKey(_)) = call.state.store.closed() {
        // The user may have put the key back.
        let _ = call.blocking(|daemon| daemon.vault.open_unattended()).await;
    }
    (route.handler)(call).await
}

/// A token that is held to a project gets a 404 for another project's record, so that counts as a refusal too.
fn is_refusal(problem: &Problem, grant: &Grant) -> bool {
    problem.status == 403 || (problem.status == 404 && grant.project.is_some())
}
