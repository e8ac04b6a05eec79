//! Calls to the daemon. It is started if it is down, and replaced if it is older than this client.

use super::launch::{self, Inherit};
use super::transport::{self, Transport};
use super::{ApiError, Result, enrolment, routes};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::{Method, Request, Response, StatusCode, body::Bytes, header};
use hyper_util::rt::TokioIo;
use memward_config::{Home, TokenName, owned};
use memward_protocol::admin::{Enrolment, MAY_UNLOCK_HEADER};
use memward_protocol::status::{Service, Trouble};
use memward_protocol::{problem::Problem, token::Token, version};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use std::time::{Duration, Instant};

/// The daemon closes a connection that has been idle for somewhat longer.
const REUSE_WITHIN: Duration = Duration::from_secs(5);
/// How long a command waits for one answer.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long it waits for a call whose work grows with the store.
const LONG_PATIENCE: Duration = Duration::from_secs(3600);
/// How long a daemon that systemd has just started may take to issue the tokens.
const TOKEN_PATIENCE: Duration = Duration::from_secs(2);
const RESTART_POLL: Duration = Duration::from_millis(20);
const READ_RETRIES: usize = 5;

pub struct Api {
    pub home: Home,
    pub transport: Transport,
    token: TokenName,
    runtime: tokio::runtime::Runtime,
    link: Option<Link>,
    deadline: Option<Instant>,
    patience: Duration,
    /// What a daemon that this client starts inherits. `None` if the client may start none.
    starts: Option<Inherit>,
    /// Root's token, for one command on a user's system service. It is kept nowhere.
    roots_token: Option<Token>,
    /// The release of a daemon that is older than this client and was not replaced.
    outdated: Option<String>,
}

/// An open connection, with the token that its requests carry.
struct Link {
    sender: SendRequest<Full<Bytes>>,
    token: Token,
    last_used: Instant,
}

/// A request, which may have to be sent more than once.
struct Call<'a> {
    method: Method,
    target: &'a str,
    body: Bytes,
    deadline: Instant,
}

type Answer = Response<Bytes>;

impl Api {
    /// Connects at the first call.
    pub fn new(home: Home, token: TokenName) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("a runtime needs two descriptors");
        Self {
            transport: Transport::of(&home),
            home,
            token,
            runtime,
            link: None,
            deadline: None,
            patience: PATIENCE,
            starts: Some(Inherit::Nothing),
            roots_token: None,
            outdated: None,
        }
    }

    /// Connects as root to the system service of `user`.
    pub fn on_behalf_of(user: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(
            nix::unistd::geteuid().is_root(),
            "only root may act on a user's system service: run it with sudo"
        );
        let socket = uid_of(user).and_then(transport::system_socket).ok_or_else(|| {
            anyhow::anyhow!("{user} has no system service: run `systemctl enable --now memward@{user}.socket`")
        })?;
        Ok(Self {
            transport: Transport::System(Some(socket)),
            roots_token: Some(Token::generate()),
            starts: None,
            ..Self::new(Home::locate()?, TokenName::Admin)
        })
    }

    /// What the answers so far have shown about the daemon itself.
    pub fn trouble(&self) -> Option<Trouble> {
        let remedy = if self.transport.is_own() { "run `memward daemon stop`" } else { "have it restarted" };
        let release = self.outdated.as_ref()?;
        Some(Trouble::new(format_args!("the daemon is of the older release {release}: {remedy}")))
    }

    /// Every later call gives up at `deadline`.
    pub fn until(&mut self, deadline: Instant) -> &mut Self {
        self.deadline = Some(deadline);
        self
    }

    /// Forbids starting the daemon. Background work must not bring back a daemon that the user has stopped.
    pub fn never_start(&mut self) {
        self.starts = None;
    }

    pub fn starting_with(&mut self, inherit: Inherit) -> &mut Self {
        self.starts = Some(inherit);
        self
    }

    /// Allows for calls whose work grows with the store.
    pub fn patient(&mut self) -> &mut Self {
        self.patience = LONG_PATIENCE;
        self
    }

    /// `query` is a struct, or a tuple of structs.
    pub(super) fn get<T: DeserializeOwned>(&mut self, path: &str, query: &impl Serialize) -> Result<T> {
        self.call(Method::GET, &format!("{path}?{}", query_string(query)), Vec::new())
    }

    pub(super) fn post<T: DeserializeOwned>(&mut self, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(Method::POST, path, body)
    }

    pub(super) fn send<T: DeserializeOwned>(&mut self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        self.call(method, path, serde_json::to_vec(body).expect("requests have string keys only"))
    }

    pub(super) fn delete(&mut self, path: &str) -> Result<()> {
        self.call::<IgnoredAny>(Method::DELETE, path, Vec::new()).map(drop)
    }

    fn call<T: DeserializeOwned>(&mut self, method: Method, target: &str, body: Vec<u8>) -> Result<T> {
        let deadline = self.deadline.unwrap_or_else(|| Instant::now() + self.patience);
        let response = self.exchange(&Call { method, target, body: body.into(), deadline })?;
        let garbled =
            |_| ApiError::unreachable("the daemon's answer is not understood: run `memward daemon stop` and try again");
        if response.status().is_success() {
            serde_json::from_slice(response.body()).map_err(garbled)
        } else {
            Err(ApiError::Refused(serde_json::from_slice(response.body()).map_err(garbled)?))
        }
    }

    /// The daemon's answer, whatever its status, once the client has mended what it can: it waits out a restart, enrols,
    /// unlocks the store, and replaces an older daemon.
    fn exchange(&mut self, call: &Call) -> Result<Answer> {
        let mut response = self.attempt_through_restart(call)?;
        if response.status() == StatusCode::UNAUTHORIZED && self.transport.is_mounted() {
            return Err(no_container_token());
        }
        if response.status() == StatusCode::UNAUTHORIZED && self.transport.is_system() {
            let enrolled = self.enrol(call.deadline)?;
            response = if enrolled.status().is_success() { self.attempt(call)? } else { enrolled };
        }
        let release = release_of(&response);
        let is_outdated = version::is_newer(version::current(), release);
        self.outdated = is_outdated.then(|| release.into());

        let may_unlock = response.headers().contains_key(MAY_UNLOCK_HEADER) && self.starts.is_some();
        if may_unlock && launch::unlock(&self.home, call.deadline) {
            return self.attempt(call);
        }
        let may_replace = self.transport.is_own() && !response.headers().contains_key(version::MANAGED_HEADER);
        if is_outdated && may_replace && launch::has_newer_daemon_than(release) {
            return self.replace_daemon(call, response);
        }
        Ok(response)
    }

    fn attempt_through_restart(&mut self, call: &Call) -> Result<Answer> {
        let mut outcome = self.attempt(call);
        // A daemon whose files were replaced ends without an answer. A read can safely be put to its successor.
        for _ in 0..READ_RETRIES {
            if call.method == Method::GET && matches!(outcome, Err(ApiError::HungUp)) {
                std::thread::sleep(RESTART_POLL);
                outcome = self.attempt(call);
            }
        }
        let mut response = outcome?;
        while response.headers().contains_key(version::RESTARTING_HEADER) && Instant::now() < call.deadline {
            self.link = None;
            std::thread::sleep(RESTART_POLL);
            match self.attempt(call) {
                Err(ApiError::HungUp) => {}
                outcome => response = outcome?,
            }
        }
        Ok(response)
    }

    /// Stops the old daemon, starts the new one, and repeats the call there if that is safe.
    fn replace_daemon(&mut self, call: &Call, old_response: Answer) -> Result<Answer> {
        self.link = None;
        self.outdated = None;
        let new_link = launch::ask_to_stop(&self.home, call.deadline).and_then(|()| self.connect(call.deadline));
        // A write that the old daemon took is done, whatever becomes of the new one.
        if old_response.status().is_success() && call.method != Method::GET {
            return Ok(old_response);
        }
        self.link = Some(new_link?);
        self.attempt(call)
    }

    fn enrol(&mut self, deadline: Instant) -> Result<Answer> {
        let offered = match &self.roots_token {
            Some(token) => Enrolment { agent: None, admin: token.expose().into() },
            None => {
                // The service may have a new database, and so a new key for the spool.
                let _ = std::fs::remove_file(self.home.spool_key());
                enrolment::prepare(&self.home, deadline)?
            }
        };
        let body = serde_json::json!(offered).to_string().into();
        self.attempt(&Call { method: Method::POST, target: routes::ENROLMENT, body, deadline })
    }

    /// Sends the request once.
    fn attempt(&mut self, call: &Call) -> Result<Answer> {
        let mut link = match self.link.take() {
            Some(link) if link.last_used.elapsed() < REUSE_WITHIN => link,
            _ => self.connect(call.deadline)?,
        };
        let request = Request::builder()
            .method(&call.method)
            .uri(call.target)
            .header(header::HOST, "localhost")
            .header(header::AUTHORIZATION, format!("Bearer {}", link.token.expose()))
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(call.body.clone()))
            .map_err(|_| Problem::invalid("the request is too long: shorten the query"))?;
        let round_trip = async {
            link.sender.ready().await?;
            let (head, body) = link.sender.send_request(request).await?.into_parts();
            let body = body.collect().await?.to_bytes();
            Ok::<_, hyper::Error>(Response::from_parts(head, body))
        };
        let response = self.run_until(call.deadline, round_trip)?.map_err(|_| ApiError::HungUp)?;
        link.last_used = Instant::now();
        self.link = Some(link);
        Ok(response)
    }

    fn run_until<T>(&self, deadline: Instant, work: impl Future<Output = T>) -> Result<T> {
        // The timer must be made inside the runtime.
        let timed = async { tokio::time::timeout_at(deadline.into(), work).await };
        self.runtime.block_on(timed).map_err(|_| ApiError::Silent)
    }

    fn connect(&mut self, deadline: Instant) -> Result<Link> {
        if self.transport.is_mounted() && self.token == TokenName::Admin {
            return Err(ApiError::unreachable("a container may only record and read: run this command on its host"));
        }
        let dial = || self.run_until(deadline, self.transport.dial(&self.home))?;
        let stream = match dial()? {
            Some(stream) => stream,
            None => {
                let inherit = self.starts.ok_or_else(|| ApiError::unreachable("the daemon has stopped"))?;
                launch::start(&self.home, inherit, deadline, dial)?
            }
        };
        let token = match &self.roots_token {
            Some(token) => token.clone(),
            None => self.held_token(deadline)?,
        };
        let handshake = http1::handshake(TokioIo::new(stream));
        let (sender, connection) = self.runtime.block_on(handshake).map_err(|_| ApiError::HungUp)?;
        self.runtime.spawn(connection);
        Ok(Link { sender, token, last_used: Instant::now() })
    }

    fn held_token(&self, deadline: Instant) -> Result<Token> {
        if let Transport::Mounted(mount) = &self.transport {
            let bytes = owned::read(&mount.token())?.unwrap_or_default();
            return Token::parse(&String::from_utf8_lossy(&bytes)).ok_or_else(no_container_token);
        }
        let held = || enrolment::held(&self.home, self.token);
        if self.transport.is_system() && (self.home.service() != Service::System || held()?.is_none()) {
            enrolment::prepare(&self.home, deadline)?;
        }
        // A socket that systemd holds takes the connection before the daemon has started and issued the tokens.
        let deadline = deadline.min(Instant::now() + TOKEN_PATIENCE);
        while self.home.service() == Service::User && held()?.is_none() && Instant::now() < deadline {
            std::thread::sleep(RESTART_POLL);
        }
        held()?.ok_or_else(|| {
            ApiError::unreachable(format!(
                "there is no token in {}: run `memward daemon stop` to have it issued again",
                self.home.token(self.token).display()
            ))
        })
    }
}

fn no_container_token() -> ApiError {
    ApiError::unreachable("this container's token is revoked or missing: run `memward container` on its host again")
}

/// `user` is a name or a number.
fn uid_of(user: &str) -> Option<u32> {
    if let Ok(uid) = user.parse() {
        return Some(uid);
    }
    let account = nix::unistd::User::from_name(user).ok()??;
    Some(account.uid.as_raw())
}

fn release_of(response: &Answer) -> &str {
    response.headers().get(version::VERSION_HEADER).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub(super) fn query_string(query: &impl Serialize) -> String {
    let structs = match serde_json::to_value(query).expect("queries have string keys only") {
        Value::Array(several) => several,
        one => vec![one],
    };
    let fields = structs.iter().filter_map(Value::as_object).flatten();
    let given: Vec<_> = fields.filter(|(_, value)| !value.is_null()).collect();
    serde_urlencoded::to_string(given).expect("queries are flat")
}
