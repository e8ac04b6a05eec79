//! What the client can see is wrong without asking the daemon. The session start, `status` and `doctor` all say it.

use super::spool;
use memward_config::{Home, Layer, Spec, owned};
use memward_protocol::{status::Trouble, text::counted};

pub fn local(home: &Home) -> Vec<Trouble> {
    let mut troubles: Vec<_> =
        Layer::from_environment(Spec::follows_the_client).1.into_iter().map(Trouble::new).collect();
    if home.pause_marker().exists() {
        troubles.push(Trouble::new("capture is paused: run `memward resume`"));
    }
    if let Ok(Some(note)) = owned::read(&home.loss_note()) {
        let reason = if note.is_empty() {
            "the disk was full: keep some space free".into()
        } else {
            String::from_utf8_lossy(&note)
        };
        troubles.push(Trouble::new(format_args!("an event was not recorded: {reason}")));
    }
    let own = home.before_system_service();
    if own.database().exists() {
        troubles.push(Trouble::new(format_args!(
            "your memory from before the system service is set aside: run `MEMWARD_HOME={0} memward export \
             --all-projects | memward import --own -`, then `MEMWARD_HOME={0} memward daemon stop`, and delete that folder",
            own.root().display()
        )));
    }
    match spool::rejected(home).len() {
        0 => {}
        count => troubles.push(Trouble::new(format_args!(
            "the daemon cannot open {} (damaged, or sealed for another database): delete {}/*.rejected",
            counted(count, "spooled event"),
            home.spool().display()
        ))),
    }
    troubles
}

/// Keeps the reason for the next session start. It must not quote the event.
pub fn note_loss(home: &Home, reason: &anyhow::Error) {
    // A full disk still takes an empty file. Where not even that can be made, the session start finds the fault itself.
    let _ = home.prepare().and_then(|()| {
        owned::write(&home.loss_note(), format!("{reason:#}").as_bytes())
            .or_else(|_| owned::append(&home.loss_note()).map(drop))
    });
}

pub fn forget_loss(home: &Home) {
    let _ = std::fs::remove_file(home.loss_note());
}
