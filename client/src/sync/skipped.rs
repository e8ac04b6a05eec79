//! Files in the folder that were not applied, and what the user can do about each kind.

use memward_protocol::text::{counted, one_line};
use std::collections::BTreeMap;
use std::path::Path;

const NAMED_AT_ONCE: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    OtherPassphrase,
    LaterFormat,
    Unreadable,
    Copy,
    Foreign,
}

#[derive(Default)]
pub struct Skipped(BTreeMap<Reason, Vec<String>>);

impl Skipped {
    pub fn add(&mut self, reason: Reason, name: &str) {
        self.0.entry(reason).or_default().push(name.into());
    }

    pub fn retain(&mut self, is_kept: impl Fn(Reason, &String) -> bool) {
        for (reason, names) in &mut self.0 {
            names.retain(|name| is_kept(*reason, name));
        }
        self.0.retain(|_, names| !names.is_empty());
    }

    /// One line for each reason.
    pub fn messages(&self, folder: &Path) -> Vec<String> {
        self.0.iter().map(|(reason, names)| message(*reason, names, folder)).collect()
    }

    /// Whether one of the files may keep memory from arriving.
    pub fn may_hold_memory(&self) -> bool {
        self.0.keys().any(|reason| !matches!(reason, Reason::Copy | Reason::Foreign))
    }
}

fn message(reason: Reason, names: &[String], folder: &Path) -> String {
    let (named, others) = names.split_at(names.len().min(NAMED_AT_ONCE));
    let mut files = named.join(", ");
    if !others.is_empty() {
        files += &format!(" and {}", counted(others.len(), "other file"));
    }
    let cause_and_remedy = match reason {
        Reason::OtherPassphrase => {
            "made with another passphrase, or altered. If a machine of yours made it, run `memward sync setup` with a \
             new folder and one passphrase on every machine; if not, delete it"
        }
        Reason::LaterFormat => "written by a later release. Upgrade memward on this machine",
        Reason::Unreadable => {
            "half copied, altered or not yours. Wait for the copy to finish; if this lasts, delete the file, and the \
             machine that wrote it writes it again"
        }
        Reason::Copy => "doubled by whatever carries the folder. You can delete such a copy",
        Reason::Foreign => "not a file that memward wrote under this name. Move it elsewhere",
    };
    one_line(&format!("skipped {files} in {}: {cause_and_remedy}", folder.display()))
}
