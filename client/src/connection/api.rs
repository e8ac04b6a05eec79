//! Calls to the daemon. It is started if it is down, and replaced if it is older than this client.

use super::launch::{self, Inherit};
use super::transport::{self, Transport};
use super::{ApiError, Result, enrolment, routes};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::{Method, Request, Response, StatusCode, body::Bytes, header};
use hyper_util::rt::TokioIo;
use memward_config::{Home, TokenName};
use memward_protocol::admin::{Enrolment, MAY_UNLOCK_HEADER};
use memward_protocol::status::{Service, Trouble};
use memward_protocol::{problem::Problem, token::Token, version};
use serde::{Serialize, de::DeserializeOwned};
use std::time::{Duration, Instant};

/// How long a command waits for one answer.
const PATIENCE: Duration = Duration::from_secs(30);
/// The daemon closes a connection that has been idle for somewhat longer.
const REUSE_WITHIN: Duration = Duration::from_secs(5);
const RESTART_POLL: Duration = Duration::from_millis(20);

/// The answer of a route that has nothing to say.
pub type Done = serde::de::IgnoredAny;

pub struct Api {
    pub home: Home,
    pub transport: Transport,
    token: TokenName,
    runtime: tokio::runtime::Runtime,
    link: Option<Link>,
    deadline: Option<Instant>,
    patience: Duration,
    /// What a daemon that it starts inherits. `None` if it may start none.
    starts: Option<Inherit>,
    /// Root's, for one command on a user's system service. It is kept nowhere.
    roots_token: Option<Token>,
    /// The release of a daemon that is older than this client and was not replaced.
    outdated: Option<String>,
}

struct Link {
    sender: SendRequest<Full<Bytes>>,
    token: Token,
    used: Instant,
}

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

    /// For root, on the system service of `user`.
    pub fn on_behalf_of(user: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(
            nix::unistd::geteuid().is_root(),
            "only root may act on a user's system service: run it with sudo"
        );
        let uid = user.parse().ok().or_else(|| Some(nix::unistd::User::from_name(user).ok()??.uid.as_raw()));
        let socket = uid.and_then(transport::system_socket).ok_or_else(|| {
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
        self.outdated
            .as_ref()
            .map(|release| Trouble::new(format_args!("the daemon is of the older release {release}: {remedy}")))
    }

    /// Every later call gives up at `deadline`.
    pub fn until(&mut self, deadline: Instant) -> &mut Self {
        self.deadline = Some(deadline);
        self
    }

    /// For background work, which must not bring back a daemon that the user has stopped.
    pub fn never_start(&mut self) {
        self.starts = None;
    }

    pub fn starting_with(&mut self, inherit: Inherit) -> &mut Self {
        self.starts = Some(inherit);
        self
    }

    /// For calls whose work grows with the store.
    pub fn patient(&mut self) -> &mut Self {
        self.patience = Duration::from_secs(3600);
        self
    }

    /// `query` is a struct, or a pair of structs.
    pub fn get<T: DeserializeOwned>(&mut self, path: &str, query: &impl Serialize) -> Result<T> {
        self.call(Method::GET, &format!("{path}?{}", query_string(query)), Vec::new())
    }

    pub fn post<T: DeserializeOwned>(&mut self, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(Method::POST, path, body)
    }

    pub fn send<T: DeserializeOwned>(&mut self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        self.call(method, path, serde_json::to_vec(body).expect("requests have string keys only"))
    }

    pub fn delete(&mut self, path: &str) -> Result<Done> {
        self.call(Method::DELETE, path, Vec::new())
    }

    fn call<T: DeserializeOwned>(&mut self, method: Method, target: &str, body: Vec<u8>) -> Result<T> {
        let response = self.exchange(&method, target, body.into())?;
        let garbled = |_| {
            ApiError::Unreachable(
                "the daemon's answer is not understood: run `memward daemon stop` and try again".into(),
            )
        };
        if response.status().is_success() {
            serde_json::from_slice(response.body()).map_err(garbled)
        } else {
            Err(ApiError::Refused(serde_json::from_slice(response.body()).map_err(garbled)?))
        }
    }

    /// The daemon's answer as it is, whatever its status.
    pub fn exchange(&mut self, method: &Method, target: &str, body: Bytes) -> Result<Response<Bytes>> {
        let deadline = self.deadline.unwrap_or_else(|| Instant::now() + self.patience);
        let mut response = self.attempt(method, target, &body, deadline)?;
        while response.headers().contains_key(version::RESTARTING_HEADER) && Instant::now() < deadline {
            self.link = None;
            std::thread::sleep(RESTART_POLL);
            response = match self.attempt(method, target, &body, deadline) {
                Err(ApiError::HungUp) => response,
                outcome => outcome?,
            };
        }
        if response.status() == StatusCode::UNAUTHORIZED && self.transport.is_system() {
            let enrolled = self.enrol(deadline)?;
            response =
                if enrolled.status().is_success() { self.attempt(method, target, &body, deadline)? } else { enrolled };
        }
        let release = header_text(&response, version::VERSION_HEADER);
        self.outdated = version::is_newer(version::current(), release).then(|| release.into());
        if response.headers().contains_key(MAY_UNLOCK_HEADER)
            && self.starts.is_some()
            && launch::unlock(&self.home, deadline)
        {
            return self.attempt(method, target, &body, deadline);
        }
        if !self.transport.is_own()
            || !is_outdated(&response)
            || !launch::has_newer_daemon_than(header_text(&response, version::VERSION_HEADER))
        {
            return Ok(response);
        }
        (self.link, self.outdated) = (None, None);
        let replaced = launch::ask_to_stop(&self.home, deadline).and_then(|()| self.connect(deadline));
        // A write that the old daemon took is done, whatever becomes of the new one.
        if response.status().is_success() && method != Method::GET {
            return Ok(response);
        }
        self.link = Some(replaced?);
        self.attempt(method, target, &body, deadline)
    }

    fn enrol(&mut self, deadline: Instant) -> Result<Response<Bytes>> {
        let offered = match &self.roots_token {
            Some(token) => Enrolment { agent: None, admin: token.expose().into() },
            None => {
                // The service may have a new database, and so a new key for the spool.
                let _ = std::fs::remove_file(self.home.spool_key());
                enrolment::prepare(&self.home, deadline)?
            }
        };
        self.attempt(&Method::POST, routes::ENROLMENT, &serde_json::json!(offered).to_string().into(), deadline)
    }

    fn attempt(&mut self, method: &Method, target: &str, body: &Bytes, deadline: Instant) -> Result<Response<Bytes>> {
        let mut link = self
            .link
            .take()
            .filter(|link| link.used.elapsed() < REUSE_WITHIN)
            .map_or_else(|| self.connect(deadline), Ok)?;
        let request = Request::builder()
            .method(method)
            .uri(target)
            .header(header::HOST, "localhost")
            .header(header::AUTHORIZATION, format!("Bearer {}", link.token.expose()))
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(body.clone()))
            .map_err(|_| Problem::invalid("the request is too long: shorten the query"))?;
        let exchange = async {
            link.sender.ready().await?;
            let (head, body) = link.sender.send_request(request).await?.into_parts();
            Ok::<_, hyper::Error>(Response::from_parts(head, body.collect().await?.to_bytes()))
        };
        let response = self.runtime.block_on(async { tokio::time::timeout_at(deadline.into(), exchange).await });
        let response = response.map_err(|_| ApiError::Silent)?.map_err(|_| ApiError::HungUp)?;
        self.link = Some(Link { used: Instant::now(), ..link });
        Ok(response)
    }

    fn connect(&mut self, deadline: Instant) -> Result<Link> {
        let dial = || {
            let dialled = self
                .runtime
                .block_on(async { tokio::time::timeout_at(deadline.into(), self.transport.dial(&self.home)).await });
            dialled.map_err(|_| ApiError::Silent)?
        };
        let stream = match (dial()?, self.starts) {
            (Some(stream), _) => stream,
            (None, None) => return Err(ApiError::Unreachable("the daemon has stopped".into())),
            (None, Some(inherit)) => launch::start(&self.home, inherit, deadline, dial)?,
        };
        let token = self.roots_token.clone().map_or_else(|| self.held_token(deadline), Ok)?;
        let (sender, connection) =
            self.runtime.block_on(http1::handshake(TokioIo::new(stream))).map_err(|_| ApiError::HungUp)?;
        self.runtime.spawn(connection);
        Ok(Link { sender, token, used: Instant::now() })
    }

    fn held_token(&self, deadline: Instant) -> Result<Token> {
        let held = || enrolment::held(&self.home, self.token);
        if self.transport.is_system() && (self.home.service() != Service::System || held()?.is_none()) {
            enrolment::prepare(&self.home, deadline)?;
        }
        // A socket that systemd holds takes the connection before the daemon has started and issued the tokens.
        let deadline = deadline.min(Instant::now() + Duration::from_secs(2));
        while self.home.service() == Service::User && held()?.is_none() && Instant::now() < deadline {
            std::thread::sleep(RESTART_POLL);
        }
        held()?.ok_or_else(|| {
            ApiError::Unreachable(format!(
                "there is no token in {}: run `memward daemon stop` to have it issued again",
                self.home.token(self.token).display()
            ))
        })
    }
}

fn header_text<'a>(response: &'a Response<Bytes>, name: &str) -> &'a str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn is_outdated(response: &Response<Bytes>) -> bool {
    version::is_newer(version::current(), header_text(response, version::VERSION_HEADER))
        && !response.headers().contains_key(version::MANAGED_HEADER)
}

fn query_string(query: &impl Serialize) -> String {
    let parts = match serde_json::to_value(query).expect("queries have string keys only") {
        serde_json::Value::Array(parts) => parts,
        one => vec![one],
    };
    let pairs: Vec<_> =
        parts.iter().filter_map(|part| part.as_object()).flatten().filter(|(_, value)| !value.is_null()).collect();
    serde_urlencoded::to_string(pairs).expect("queries are flat")
}

/// `text` as one segment of a path.
pub fn segment(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
