//! Homes that sync, and a carrier that moves files between their copies of the folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use serde_json::Value;

use crate::harness::{Run, Sandbox, eventually};

pub const PASSPHRASE: &str = "several unrelated words\n";
/// One remote, as three people would spell it.
const REMOTES: [&str; 3] =
    ["https://example.com/acme/shop.git", "git@example.com:acme/shop.git", "ssh://git@example.com/acme/shop"];

/// A home with a clone of the shop, and with its own copy of the folder.
pub struct Machine {
    sandbox: Sandbox,
    pub folder: PathBuf,
}

impl Deref for Machine {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Machine {
    /// Sync is still off.
    pub fn new(number: usize) -> Self {
        let sandbox = Sandbox::running();
        sandbox.git(&sandbox.shop, &["remote", "add", "origin", REMOTES[number % REMOTES.len()]]);
        let commit =
            ["-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "--allow-empty", "-m", "Start"];
        let date = "2020-01-01T00:00:00Z";
        sandbox.run("git").args(commit).env("GIT_AUTHOR_DATE", date).env("GIT_COMMITTER_DATE", date).text();
        Self { folder: sandbox.home.join("carried"), sandbox }
    }

    /// Two machines that share the very same folder.
    pub fn pair() -> [Self; 2] {
        let first = Self::new(0);
        let second = Self { folder: first.folder.clone(), ..Self::new(1) };
        first.set_up();
        second.set_up();
        [first, second]
    }

    pub fn setup_command(&self) -> Run {
        self.memward(&["sync", "setup"]).arg(&self.folder)
    }

    pub fn set_up(&self) -> String {
        self.setup_command().stdin(PASSPHRASE).text()
    }

    /// Syncs, and returns the report once no sync is left in the background.
    #[track_caller]
    pub fn sync(&self) -> Value {
        self.wait_for_background();
        self.memward(&["sync", "--json"]).json()
    }

    pub fn wait_for_background(&self) {
        eventually("no sync runs", || !self.processes().any(|(_, program)| program.ends_with("memward")));
    }

    /// Saves a note as a person does, and returns its id.
    pub fn note(&self, text: &str) -> u64 {
        self.memward(&["remember", text, "--json"]).terminal("").json()["id"].as_u64().unwrap()
    }

    /// Runs a command on one record, as a person does.
    #[track_caller]
    pub fn on_record(&self, command: &[&str], id: u64) {
        self.memward(command).arg(id.to_string()).terminal("").text();
    }

    /// Saves a note and syncs. Returns the name of the one file that this adds.
    pub fn send_note(&self, text: &str) -> String {
        let before = self.files();
        self.note(text);
        self.sync();
        let mut added = Vec::from_iter(self.files().into_keys().filter(|name| !before.contains_key(name)));
        assert_eq!(added.len(), 1, "{added:?}");
        added.remove(0)
    }

    /// All of the memory, in an order that is the same on every machine.
    pub fn memory(&self) -> Vec<Value> {
        let mut records = self.records();
        records.sort_by_cached_key(|record| record["uid"].to_string());
        records
    }

    pub fn memory_text(&self) -> String {
        Value::from(self.memory()).to_string()
    }

    /// The folder's files, by name. A file that a background sync removes meanwhile is left out.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let files =
            entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, fs::read(entry.path()).ok()?)));
        files.filter(|(name, _)| !name.starts_with('.')).collect()
    }

    /// The keys that the folder's key files hold.
    pub fn secrets(&self) -> Vec<String> {
        let state = self.admin("GET /v1/sync").send().json();
        let state: Value = serde_json::from_str(state["state"].as_str().unwrap()).unwrap();
        state["keys"].as_array().unwrap().iter().map(|key| key["secret"].as_str().unwrap().into()).collect()
    }

    /// All that somebody with the passphrase could read in the folder.
    pub fn folder_text(&self) -> String {
        let secrets = self.secrets();
        let mut text = String::new();
        for (name, file) in self.files().into_iter().filter(|(name, _)| !name.starts_with("key-")) {
            let plain = secrets.iter().find_map(|secret| decrypt(&file, secret));
            text += &plain.unwrap_or_else(|| panic!("no key opens {name}"));
        }
        text
    }
}

fn decrypt(file: &[u8], secret: &str) -> Option<String> {
    let identity = age::scrypt::Identity::new(secret.to_owned().into());
    String::from_utf8(age::decrypt(&identity, file).ok()?).ok()
}

/// Works as Dropbox does: it has a copy of its own, and passes on new files and deletions.
#[derive(Default)]
pub struct Carrier {
    files: BTreeMap<String, Vec<u8>>,
    /// The names that each folder is known to have had whole.
    delivered: BTreeMap<PathBuf, BTreeSet<String>>,
    /// The names that each folder has only the first half of.
    half_copied: BTreeMap<PathBuf, BTreeSet<String>>,
}

/// What a carrier does with a file that a folder lacks.
pub enum Delivery {
    Whole,
    Half,
    Later,
}

impl Carrier {
    pub fn visit(&mut self, machine: &Machine) {
        self.visit_with(machine, || Delivery::Whole);
    }

    pub fn visit_with(&mut self, machine: &Machine, mut choose: impl FnMut() -> Delivery) {
        fs::create_dir_all(&machine.folder).unwrap();
        let delivered = self.delivered.entry(machine.folder.clone()).or_default();
        let half_copied = self.half_copied.entry(machine.folder.clone()).or_default();
        let remove = |name: &String| drop(fs::remove_file(machine.folder.join(name)));
        std::mem::take(half_copied).iter().for_each(remove);

        let present = machine.files();
        self.files.retain(|name, _| present.contains_key(name) || !delivered.contains(name));
        for (name, file) in present {
            if delivered.insert(name.clone()) {
                self.files.insert(name, file);
            }
        }
        delivered.extract_if(.., |name| !self.files.contains_key(name)).for_each(|name| remove(&name));

        for (name, file) in &self.files {
            if delivered.contains(name) {
                continue;
            }
            let (bytes, names) = match choose() {
                Delivery::Whole => (&file[..], &mut *delivered),
                Delivery::Half => (&file[..file.len() / 2], &mut *half_copied),
                Delivery::Later => continue,
            };
            fs::write(machine.folder.join(name), bytes).unwrap();
            names.insert(name.clone());
        }
    }

    /// Carries and syncs until a whole round changes no file.
    pub fn settle(&mut self, machines: &[Machine]) {
        for _ in 0..8 {
            let before = self.files.clone();
            for machine in machines {
                machine.wait_for_background();
                self.visit(machine);
                machine.sync();
                self.visit(machine);
            }
            if self.files == before {
                return;
            }
        }
        panic!("the machines never fall silent");
    }
}

/// Shows the first record that differs, and not all of the memory.
#[track_caller]
pub fn assert_same_memory(machines: &[Machine]) {
    let expected = machines[0].memory();
    for (number, machine) in machines.iter().enumerate().skip(1) {
        let found = machine.memory();
        let only_in = |one: &[Value], other: &[Value]| one.iter().find(|record| !other.contains(record)).cloned();
        assert!(
            found == expected,
            "machine 0 has {}\nmachine {number} has {}",
            Value::from(only_in(&expected, &found)),
            Value::from(only_in(&found, &expected))
        );
    }
}
