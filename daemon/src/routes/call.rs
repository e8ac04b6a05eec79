//! A request that has passed the gate, and the replies to one.

use crate::access::{gate::Admitted, tokens::Grant};
use crate::{
    daemon::Daemon,
    state::State,
    store::{Reach, no_such_record},
};
use http_body_util::Full;
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode, body::Bytes};
use memward_protocol::problem::Problem;
use serde::{Serialize, de::DeserializeOwned};
use std::sync::{Arc, OnceLock};

const INLINE_BYTES: usize = 16 * 1024;

pub type Reply = Response<Full<Bytes>>;

/// What a handler says that it did, for the audit log.
pub type AuditNote = Arc<OnceLock<String>>;

/// The argument of every handler. Its private field leaves `new` as the only way to make one.
pub struct Call {
    pub daemon: Arc<Daemon>,
    pub state: Arc<State>,
    pub grant: Grant,
    pub parameter: String,
    pub query: String,
    pub body: Bytes,
    note: AuditNote,
}

impl Call {
    pub fn new(daemon: &Arc<Daemon>, admitted: Admitted, parameter: String, query: String, note: AuditNote) -> Self {
        let (grant, body) = admitted.into_parts();
        Self { daemon: Arc::clone(daemon), state: Arc::clone(&daemon.state), grant, parameter, query, body, note }
    }

    /// The projects that the caller's token is held to. Every handler that touches records passes it to the store.
    pub fn allowed(&self) -> Reach {
        self.grant.allowed()
    }

    /// Notes `action` in the audit log if the request succeeds. It must name no captured or stored text.
    pub fn did(&self, action: impl ToString) {
        self.note.get_or_init(|| action.to_string());
    }

    pub fn id(&self) -> Result<i64, Problem> {
        self.parameter.parse().map_err(|_| no_such_record())
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_urlencoded::from_str(&self.query)
            .map_err(|error| Problem::invalid(format!("the query string is not valid: {}", unquoted(&error))))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Problem::invalid(format!("the body is not the JSON that this route takes: {}", unquoted(&error)))
        })
    }

    /// Runs work that takes CPU time, such as redaction, off the thread that serves the connections.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&State) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        // For a typical event, waking another thread takes longer than the work.
        if self.body.len() < INLINE_BYTES {
            return work(&self.state);
        }
        self.blocking(|daemon| work(&daemon.state)).await
    }

    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Daemon) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let daemon = Arc::clone(&self.daemon);
        let done = tokio::task::spawn_blocking(move || work(&daemon)).await;
        done.map_err(|_| Problem::unavailable("the daemon met a bug while handling this: please report it"))?
    }
}

/// serde's message without the value that it quotes: "invalid type: VALUE, expected …".
fn unquoted(error: &impl std::fmt::Display) -> String {
    let message = error.to_string();
    match message.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None if message.starts_with("unknown") || message.starts_with("invalid value") => {
            "a value is not allowed".into()
        }
        None => message,
    }
}

fn reply(status: StatusCode, media_type: &'static str, body: Vec<u8>) -> Reply {
    let mut reply = Response::new(Full::from(body));
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    reply
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("answers have string keys only")
}

pub fn json(value: &impl Serialize) -> Reply {
    reply(StatusCode::OK, "application/json", encode(value))
}

/// What a handler returns.
pub trait Answer {
    fn into_reply(self) -> Reply;
}

impl<T: Serialize> Answer for T {
    fn into_reply(self) -> Reply {
        json(&self)
    }
}

pub struct PlainText(pub String);

impl Answer for PlainText {
    fn into_reply(self) -> Reply {
        reply(StatusCode::OK, "text/plain; charset=utf-8", self.0.into())
    }
}

pub fn refusal(problem: &Problem) -> Reply {
    let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut reply = reply(status, Problem::MEDIA_TYPE, encode(problem));
    if status == StatusCode::TOO_MANY_REQUESTS {
        reply.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    if status == StatusCode::UNAUTHORIZED {
        reply.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    reply
}

/// The answer of a route that has nothing to say.
#[derive(Serialize, schemars::JsonSchema)]
pub struct Done {}
