//! Clocks, memory readings and a small HTTP client, the same for both tools.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::process::Stdio;
use std::time::Instant;

use crate::harness::Run;

/// In milliseconds.
pub fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// From spawn to exit, with what it printed. The harness's own runner starts threads, which would pad both sides of
/// a ratio and flatter it. Input and output must each fit in a pipe.
pub fn whole_process(run: Run, input: &str) -> (f64, String) {
    let ((stdin, mut typed), (mut printed, stdout)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    typed.write_all(input.as_bytes()).unwrap();
    drop(typed);
    let mut command = run.into_command();
    command.stdin(stdin).stdout(stdout).stderr(Stdio::null());
    let time = timed(|| assert!(command.status().unwrap().success()));
    drop(command);
    (time, std::io::read_to_string(&mut printed).unwrap())
}

/// `VmRSS` or `VmHWM`, in MiB.
pub fn memory(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

/// The time that all of its threads have run, in milliseconds.
pub fn cpu_time(pid: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let stats = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
}

/// One connection, kept open.
pub struct Client<S> {
    stream: BufReader<S>,
    headers: String,
}

impl<S: Read + Write> Client<S> {
    pub fn new(stream: S, token: &str) -> Self {
        let headers = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json");
        Self { stream: BufReader::new(stream), headers }
    }

    /// The body, if the status is 200.
    pub fn send(&mut self, line: &str, body: &str) -> std::io::Result<String> {
        let request = format!("{line} HTTP/1.1\r\n{}\r\nContent-Length: {}\r\n\r\n{body}", self.headers, body.len());
        self.stream.get_mut().write_all(request.as_bytes())?;
        let head = self.stream.by_ref().lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
        let head = head.collect::<Result<Vec<_>, _>>()?;
        let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let body = std::io::read_to_string(self.stream.by_ref().take(length.ok_or(ErrorKind::UnexpectedEof)?))?;
        if head[0].contains(" 200 ") { Ok(body) } else { Err(std::io::Error::other(body)) }
    }

    /// The median time of a search, whose answer must hold `proof`.
    pub fn search(&mut self, route: &str, word: &str, proof: &str) -> f64 {
        let line = format!("GET {route}?query={word}&project=shop&limit=20");
        median((0..60).map(|_| timed(|| assert!(self.send(&line, "").unwrap().contains(proof)))))
    }
}

/// Runs `client` on each of `clients` threads, and returns how many of their events there were in a second.
pub fn rate(clients: usize, events_each: usize, client: impl Fn(usize) + Sync) -> f64 {
    let client = &client;
    let time =
        timed(|| std::thread::scope(|scope| (0..clients).for_each(|number| drop(scope.spawn(move || client(number))))));
    (clients * events_each) as f64 / time * 1e3
}
