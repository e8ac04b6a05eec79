//! HTTP over the daemon's socket, written out by hand so that a test can send what the client never would.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{PATIENCE, Sandbox, run::parse};

#[must_use = "nothing is sent until `send` is called"]
pub struct Request {
    target: Target,
    line: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

enum Target {
    Socket(PathBuf),
    Port(u16),
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// The status line and the headers, in lower case.
    pub head: String,
    pub body: String,
}

impl Sandbox {
    /// The `agent` or the `admin` token.
    pub fn token(&self, name: &str) -> String {
        self.read(&format!("~/.memward/tokens/{name}")).trim().into()
    }

    /// A request without a token, such as `request("GET /v1/status")`. It does not start the daemon.
    pub fn request(&self, line: &str) -> Request {
        Request::new(Target::Socket(self.state("run/daemon.sock")), line, "localhost")
    }

    /// A request with the admin token.
    pub fn admin(&self, line: &str) -> Request {
        self.request(line).bearer(&self.token("admin"))
    }

    /// An event of the project, as `POST /v1/events` takes it.
    pub fn event(&self, session: &str, id: &str, action: Value) -> Value {
        let at = jiff::Timestamp::now();
        json!({"id": id, "folder": self.shop, "session": session, "agent": "test", "at": at, "action": action})
    }

    #[track_caller]
    pub fn deliver(&self, events: &[Value]) -> Response {
        self.admin("POST /v1/events").body(json!({"events": events})).send()
    }
}

impl Request {
    fn new(target: Target, line: &str, host: &str) -> Self {
        Self { target, line: line.into(), headers: Vec::new(), body: Vec::new() }
            .header("Host", host)
            .header("Connection", "close")
    }

    pub fn to_port(port: u16, line: &str) -> Self {
        Self::new(Target::Port(port), line, &format!("127.0.0.1:{port}"))
    }

    /// Sets a header, replacing any of that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(known, _)| known != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("Authorization", &format!("Bearer {token}"))
    }

    /// A body that claims to be JSON.
    pub fn body(mut self, body: impl ToString) -> Self {
        self.body = body.to_string().into_bytes();
        let length = self.body.len().to_string();
        self.header("Content-Type", "application/json").header("Content-Length", &length)
    }

    /// A body whose length is not announced.
    pub fn chunked_body(mut self, body: &str) -> Self {
        self.body = format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len()).into_bytes();
        self.header("Content-Type", "application/json").header("Transfer-Encoding", "chunked")
    }

    #[track_caller]
    pub fn send(self) -> Response {
        match &self.target {
            Target::Socket(path) => {
                let stream = UnixStream::connect(path).expect("the daemon listens");
                stream.set_read_timeout(Some(PATIENCE)).and(stream.set_write_timeout(Some(PATIENCE))).unwrap();
                self.send_on(stream)
            }
            Target::Port(port) => {
                let stream = std::net::TcpStream::connect(("127.0.0.1", *port)).expect("the port is open");
                stream.set_read_timeout(Some(PATIENCE)).and(stream.set_write_timeout(Some(PATIENCE))).unwrap();
                self.send_on(stream)
            }
        }
    }

    #[track_caller]
    fn send_on(&self, mut stream: impl Read + Write) -> Response {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("{} HTTP/1.1\r\n{headers}\r\n", self.line);
        // A refusal can close the connection before the body is through, and reset it after the answer.
        let _ = stream.write_all(&[head.as_bytes(), &self.body].concat());
        let mut answer = Vec::new();
        let _ = stream.read_to_end(&mut answer);
        let answer = String::from_utf8(answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or_else(|| panic!("no answer to {}", self.line));
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Response { status, head: head.to_lowercase(), body: body.into() }
    }
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        parse(&self.body)
    }
}
