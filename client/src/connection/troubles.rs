//! What the client can see is wrong without asking the daemon. The session start, `status` and `doctor` all say it.

use super::spool;
use crate::pause;
use memward_config::{Home, Layer, Spec, owned};
use memward_protocol::status::Trouble;
use memward_protocol::text::counted;

pub fn local(home: &Home) -> Vec<Trouble> {
    let (_, bad_variables) = Layer::from_environment(Spec::follows_the_client);
    let mut troubles: Vec<_> = bad_variables.into_iter().map(Trouble::new).collect();
    if home.pause_marker().exists() {
        troubles.push(Trouble::new("capture is paused: run `memward resume`"));
    }
    if pause::is_on_at_host(home) {
        troubles.push(Trouble::new("capture is paused on this container's host: run `memward resume` there"));
    }
    troubles.extend(lost_event(home));
    if home.afresh_note().exists() {
        troubles.push(Trouble::new(
            "the database was gone, so memory has started afresh: if you have a backup, run `memward import --own BACKUP`",
        ));
    }
    troubles.extend(memory_set_aside(home));
    troubles.extend(rejected_spool(home));
    troubles.extend(later_spool(home));
    troubles.extend(failing_sync(home));
    troubles
}

fn lost_event(home: &Home) -> Option<Trouble> {
    let note = owned::read(&home.loss_note()).ok()??;
    let note = String::from_utf8_lossy(&note);
    let reason = if note.is_empty() { "the disk was full: keep some space free" } else { &note };
    Some(Trouble::new(format_args!("an event was not recorded: {reason}")))
}

pub fn failing_sync(home: &Home) -> Option<Trouble> {
    let note = owned::read(&home.sync_note()).ok()??;
    Some(Trouble::new(String::from_utf8_lossy(&note)))
}

fn memory_set_aside(home: &Home) -> Option<Trouble> {
    let aside = home.before_system_service();
    if !aside.database().exists() {
        return None;
    }
    Some(Trouble::new(format_args!(
        "your memory from before the system service is set aside: run `MEMWARD_HOME={0} memward export \
         --all-projects | memward import --own -`, then `MEMWARD_HOME={0} memward daemon stop`, and delete that folder",
        aside.root().display()
    )))
}

fn rejected_spool(home: &Home) -> Option<Trouble> {
    let count = spool::rejected(home).len();
    if count == 0 {
        return None;
    }
    Some(Trouble::new(format_args!(
        "the daemon cannot open {} (damaged, or sealed for another key): put back keys/ and data/ and run `memward flush`, or delete {}/*.rejected",
        counted(count, "spooled event"),
        home.spool().display()
    )))
}

/// A file whose first byte is damaged looks the same, so the remedy covers that too.
pub fn later_spool(home: &Home) -> Option<Trouble> {
    let paths = spool::from_later_version(home);
    let oldest = paths.first()?;
    Some(Trouble::new(format_args!(
        "{} from a later version of memward cannot be delivered: upgrade memward; if you never ran a later one, \
         delete {}",
        counted(paths.len(), "spooled event"),
        oldest.display()
    )))
}

/// Keeps the reason for the next session start. The reason must not quote the event.
pub fn note_loss(home: &Home, reason: &anyhow::Error) {
    if home.prepare().is_err() {
        return;
    }
    if owned::write(&home.loss_note(), format!("{reason:#}").as_bytes()).is_err() {
        // A full disk still takes an empty file. Where not even that can be made, the session start finds the fault.
        let _ = owned::append(&home.loss_note());
    }
}

pub fn forget_loss(home: &Home) {
    let _ = std::fs::remove_file(home.loss_note());
    forget_fresh_start(home);
}

pub fn forget_fresh_start(home: &Home) {
    let _ = std::fs::remove_file(home.afresh_note());
}
