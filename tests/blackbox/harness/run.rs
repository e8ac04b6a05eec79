//! Running one program to its end.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::PATIENCE;

#[must_use = "nothing runs until `text`, `json`, `fails` or `outcome` is called"]
pub struct Run {
    command: Command,
    input: Vec<u8>,
    source: Source,
}

#[derive(PartialEq)]
enum Source {
    Pipe,
    OpenPipe,
    File,
    Terminal,
}

#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended the program.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub(super) fn new(program: &Path) -> Self {
        let mut command = Command::new(program);
        command.env_clear();
        Self { command, input: Vec::new(), source: Source::Pipe }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs under another account. Only root can.
    pub fn user(mut self, uid: u32) -> Self {
        self.command.uid(uid).gid(uid);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Input that is all there when the program starts, so that a busy machine cannot make it late for a deadline.
    pub fn stdin_at_hand(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.source = Source::File;
        self.stdin(input)
    }

    /// Keeps stdin open after the input, until the program has ended.
    pub fn stdin_left_open(mut self) -> Self {
        self.source = Source::OpenPipe;
        self
    }

    /// Makes stdin a pseudo-terminal at which `typed` is typed.
    pub fn terminal(mut self, typed: &str) -> Self {
        self.source = Source::Terminal;
        self.stdin(typed)
    }

    /// For a program that the test talks to while it runs.
    pub fn into_command(self) -> Command {
        self.command
    }

    #[track_caller]
    pub fn outcome(self) -> Outcome {
        let Self { mut command, mut input, source } = self;
        let (stdin, mut keyboard) = if source == Source::Terminal {
            let terminal = nix::pty::openpty(None, None).unwrap();
            // Unlike the originals, the clones are closed on exec.
            (Stdio::from(terminal.slave.try_clone().unwrap()), File::from(terminal.master.try_clone().unwrap()))
        } else if source == Source::File {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&std::mem::take(&mut input)).and_then(|()| file.rewind()).unwrap();
            (Stdio::from(file.try_clone().unwrap()), file)
        } else {
            let (reader, writer) = std::io::pipe().unwrap();
            (Stdio::from(reader), File::from(std::os::fd::OwnedFd::from(writer)))
        };
        let shown = format!("{:?} {:?}", command.get_program(), command.get_args().collect::<Vec<_>>());
        let child = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {shown}: {error}"));
        drop(command);
        let pid = Pid::from_raw(child.id().try_into().unwrap());
        // The handle keeps whatever the thread returns open until this function ends.
        let _typist = thread::spawn(move || {
            // A program is free to stop reading.
            let _ = keyboard.write_all(&input);
            (source != Source::Pipe).then_some(keyboard)
        });
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let Ok(output) = ended.recv_timeout(PATIENCE) else {
            let _ = kill(pid, Signal::SIGKILL);
            panic!("{shown} hangs, or left a child holding its output");
        };
        let text = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Expects success, and returns stdout.
    #[track_caller]
    pub fn text(self) -> String {
        self.exits(0).stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        parse(&self.text())
    }

    /// The list under `key` in the JSON output.
    #[track_caller]
    pub fn list(self, key: &str) -> Vec<Value> {
        let output = self.json();
        output[key].as_array().unwrap_or_else(|| panic!("no list {key:?} in {output}")).clone()
    }

    #[track_caller]
    pub fn json_lines(self) -> Vec<Value> {
        self.text().lines().map(parse).collect()
    }

    /// Expects exit status 1, and returns stderr.
    #[track_caller]
    pub fn fails(self) -> String {
        self.exits(1).stderr
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        let args = format!("{:?}", self.command.get_args().collect::<Vec<_>>());
        let outcome = self.outcome();
        assert_eq!(outcome.code, Some(code), "{args}\nstdout: {}\nstderr: {}", outcome.stdout, outcome.stderr);
        outcome
    }
}

#[track_caller]
pub(super) fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("not JSON ({error}):\n{text}"))
}
