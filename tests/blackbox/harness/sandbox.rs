//! A scratch home with one git project. Whatever was started from it ends with it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::Value;
use tempfile::TempDir;

use super::Run;

/// What an installation consists of.
pub const PROGRAMS: [&str; 3] = ["memward", "memwardd", "memward-code"];
const BACKUP_PASSPHRASE: &str = "several unrelated words\n";

pub struct Sandbox {
    pub root: PathBuf,
    /// `$HOME`.
    pub home: PathBuf,
    /// The first folder on `$PATH`; it holds the programs.
    pub bin: PathBuf,
    /// A git project, where commands run unless told otherwise.
    pub shop: PathBuf,
    _scratch: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        // A Mac starts a process with room for 256 open files, which tests that run side by side use up.
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(8_192)), hard).unwrap();
        // Not TMPDIR: a socket's path has to fit in about 100 bytes.
        let scratch = tempfile::Builder::new().prefix("mw").tempdir_in("/tmp").unwrap();
        let root = scratch.path().canonicalize().unwrap();
        // Open to all, so that it is memward's own modes that keep a second user out.
        fs::set_permissions(&root, Permissions::from_mode(0o755)).unwrap();
        let (home, bin) = (root.join("dev"), root.join("bin"));
        let sandbox = Self { shop: home.join("shop"), root, home, bin, _scratch: scratch };
        fs::create_dir(&sandbox.bin).unwrap();
        sandbox.project("shop");
        sandbox.install();
        sandbox
    }

    /// Puts the binaries on the sandbox's PATH. They are not symbolic links, because the path of its
    /// executable is what marks a process as this sandbox's. `MEMWARD_TEST_BINARIES` names a folder
    /// whose binaries are tried in place of the ones that Cargo built.
    pub fn install(&self) {
        let built = Path::new(env!("CARGO_BIN_EXE_memward"));
        let chosen = std::env::var_os("MEMWARD_TEST_BINARIES");
        for name in PROGRAMS {
            let source = &match &chosen {
                Some(folder) => Path::new(folder).join(name),
                None => built.with_file_name(name),
            };
            // 0.1.0 had no such program.
            if chosen.is_some() && name == "memward-code" && !source.exists() {
                continue;
            }
            let target = self.bin.join(name);
            let _ = fs::remove_file(&target);
            if fs::hard_link(source, &target).is_err() {
                // Copied by a child: a file open for writing here leaks into other threads' forks (ETXTBSY).
                self.run("cp").arg(source).arg(&target).text();
            }
        }
    }

    /// Makes a git project under the home.
    pub fn project(&self, name: &str) -> PathBuf {
        let folder = self.home.join(name);
        fs::create_dir_all(&folder).unwrap();
        self.git(&folder, &["init", "-q", "-b", "main", "--template="]);
        folder
    }

    pub fn git(&self, folder: &Path, args: &[&str]) -> String {
        let identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"];
        self.run("git").args(identity).args(args).cwd(folder).text()
    }

    /// A path in the project, or in the home if it starts with `~/`.
    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.shop.join(path), |rest| self.home.join(rest))
    }

    /// A path under `~/.memward`.
    pub fn state(&self, path: &str) -> PathBuf {
        self.home.join(".memward").join(path)
    }

    /// Writes text or JSON at [`Self::path`], making folders as needed.
    pub fn write(&self, path: &str, content: impl ToString) -> PathBuf {
        let file = self.path(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content.to_string()).unwrap();
        file
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    /// Any program, in the project, with a cleared environment.
    pub fn run(&self, program: impl AsRef<Path>) -> Run {
        Run::new(program.as_ref())
            .cwd(&self.shop)
            .env("HOME", &self.home)
            .env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", self.bin.display()))
            .env("TMPDIR", &self.root)
            .env("LANG", "C.UTF-8")
            .env("SHELL", "/bin/bash")
    }

    pub fn memward(&self, args: &[&str]) -> Run {
        self.run(self.bin.join("memward")).args(args)
    }

    pub fn status(&self) -> Value {
        self.memward(&["status", "--json"]).json()
    }

    pub fn flush(&self) {
        self.memward(&["flush"]).text();
    }

    /// How many distinct hook events have been stored, once the spool is delivered.
    pub fn captured(&self) -> u64 {
        self.flush();
        self.status()["events"]["captured"].as_u64().unwrap()
    }

    /// The project's search results, best first.
    pub fn search(&self, query: &str) -> Vec<Value> {
        self.memward(&["search", query, "--json"]).list("results")
    }

    /// Every record of every project, once everything captured has become records.
    pub fn records(&self) -> Vec<Value> {
        self.flush();
        self.memward(&["export", "--all-projects"]).json_lines()
    }

    /// The text of every passage of the conversation, in the order in which they were stored.
    pub fn passages(&self) -> Vec<String> {
        self.records_of("passage").iter().map(|passage| passage["narrative"].as_str().unwrap().into()).collect()
    }

    /// The titles of the rules, pins and notes in force.
    pub fn rules(&self) -> Vec<String> {
        let rules = self.memward(&["rules", "--json"]).list("results");
        rules.iter().map(|rule| rule["title"].as_str().unwrap().into()).collect()
    }

    /// Like [`Self::records`], for one kind: `observation`, `summary`, `prompt` or `passage`.
    pub fn records_of(&self, kind: &str) -> Vec<Value> {
        self.records().into_iter().filter(|record| record["kind"] == kind).collect()
    }

    /// The id of the best search result.
    #[track_caller]
    pub fn id_of(&self, query: &str) -> u64 {
        self.search(query).first().unwrap_or_else(|| panic!("nothing matches {query:?}"))["id"].as_u64().unwrap()
    }

    /// A record in full.
    #[track_caller]
    pub fn show(&self, id: u64) -> Value {
        self.memward(&["show", &id.to_string(), "--json"]).list("records").remove(0)
    }

    /// Changes a record as a person does.
    #[track_caller]
    pub fn amend(&self, id: u64, mut change: Value) -> Value {
        change["by_user"] = true.into();
        let answer = self.admin(&format!("PATCH /v1/records/{id}")).body(change).send();
        assert_eq!(answer.status, 200, "{}", answer.body);
        answer.json()
    }

    /// What a new session would be given at its start, and then for this prompt.
    pub fn given_for(&self, prompt: &str) -> String {
        self.memward(&["context"]).text() + &self.memward(&["context", "--prompt", prompt]).text()
    }

    /// Unrelated records, against which the words of a test are rare enough to be recalled.
    pub fn import_background(&self) {
        let filler = |n| serde_json::json!({"title": format!("Filler {n} on gadget{n}"), "created_at": "2020-01-01"});
        self.import((0..60).map(filler));
    }

    /// Writes a protected backup of everything.
    pub fn back_up(&self) -> PathBuf {
        let file = self.root.join("memory.age");
        self.memward(&["export", "--all-projects", "--protect", "--output"]).arg(&file).stdin(BACKUP_PASSPHRASE).text();
        file
    }

    pub fn restore(&self, backup: &Path) -> String {
        self.memward(&["import", "--own"]).arg(backup).stdin(BACKUP_PASSPHRASE).text()
    }

    pub fn import(&self, records: impl IntoIterator<Item = Value>) {
        let lines: String = records.into_iter().map(|record| format!("{record}\n")).collect();
        self.memward(&["import", "-"]).stdin(lines).text();
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill_processes();
    }
}

/// Everything below `folder`, folders included, in order. Links are not followed.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        found.push(entry.path());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(files_under(&entry.path()));
        }
    }
    found.sort();
    found
}
