//! An HTTP server on loopback that stands in for a remote service and records what it is sent.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use super::run::parse;

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// With its query string.
    pub path: String,
    /// Names are in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Received {
    #[track_caller]
    pub fn json(&self) -> Value {
        parse(&self.body)
    }
}

pub enum Reply {
    Answer {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
    /// The whole response, byte for byte.
    Raw(Vec<u8>),
    /// Says nothing until the caller gives up.
    Hang,
}

impl Reply {
    pub fn new(status: u16, content_type: &str, body: impl ToString) -> Self {
        Self::Answer { status, headers: Vec::new(), body: body.to_string() }.header("Content-Type", content_type)
    }

    pub fn json(body: Value) -> Self {
        Self::new(200, "application/json", body)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Self::Answer { headers, .. } = &mut self {
            headers.push((name.into(), value.into()));
        }
        self
    }
}

pub struct StandIn {
    address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
}

impl StandIn {
    pub fn new(answer: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> Self {
        Self::on_port(0, answer)
    }

    /// Waits for the port if another run of the tests has it.
    pub fn on_port(port: u16, answer: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> Self {
        let mut listener = None;
        super::eventually("the stand-in's port is free", || {
            listener = TcpListener::bind(("127.0.0.1", port)).ok();
            listener.is_some()
        });
        let listener = listener.unwrap();
        let stand_in = Self { address: listener.local_addr().unwrap(), received: Arc::default() };
        let (answer, log) = (Arc::new(answer), Arc::downgrade(&stand_in.received));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (answer, Some(log)) = (Arc::clone(&answer), log.upgrade()) else { return };
                thread::spawn(move || {
                    let request = read_request(&stream)?;
                    log.lock().unwrap().push(request.clone());
                    drop(log);
                    write_reply(&stream, answer(&request)).ok()
                });
            }
        });
        stand_in
    }

    /// With no trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // The listening thread ends when it is woken and finds the log gone.
        self.received = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

pub(super) fn read_request(stream: impl Read) -> Option<Received> {
    let mut reader = BufReader::new(stream);
    let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = head.next()?;
    let mut words = first.split(' ').map(String::from);
    let (method, path) = (words.next()?, words.next()?);
    let headers: HashMap<String, String> = head
        .filter_map(|line| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into())))
        .collect();
    assert!(!headers.contains_key("transfer-encoding"), "the stand-in reads only bodies with a Content-Length");
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some(Received { method, path, headers, body: String::from_utf8_lossy(&body).into() })
}

fn write_reply(mut stream: &TcpStream, reply: Reply) -> io::Result<()> {
    let (status, headers, body) = match reply {
        Reply::Answer { status, headers, body } => (status, headers, body),
        Reply::Raw(response) => return stream.write_all(&response),
        Reply::Hang => return io::copy(&mut stream, &mut io::sink()).map(drop),
    };
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = body.len();
    let head = format!("HTTP/1.1 {status} Scripted\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n");
    stream.write_all((head + &body).as_bytes())
}
