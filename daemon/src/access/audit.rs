//! The audit log's way in. Entries wait here, merged and bounded, so that a flood costs one write a second and a
//! locked store loses none of them.

use crate::store::Store;
use jiff::Timestamp;
use memward_protocol::admin::{AuditClass, AuditEntry};
use memward_protocol::text;
use std::sync::Mutex;
use std::time::Duration;
use tokio::sync::Notify;

const WAITING_PER_CLASS: usize = 200;
const ACTION_BYTES: usize = 2_000;

#[derive(Default)]
pub struct Audit {
    waiting: Mutex<Vec<AuditEntry>>,
    grown: Notify,
    urgent: Notify,
}

/// `action` must hold nothing that was captured or stored.
pub fn entry(class: AuditClass, actor: impl ToString, action: impl ToString) -> AuditEntry {
    let line = |text: String| text::shorten(&text::one_line(&text), ACTION_BYTES).into();
    AuditEntry {
        at: Timestamp::now(),
        class,
        actor: line(actor.to_string()),
        action: line(action.to_string()),
        count: 1,
        given: None,
    }
}

impl Audit {
    pub fn note(&self, class: AuditClass, actor: impl ToString, action: impl ToString) {
        let new = entry(class, actor, action);
        let mut waiting = self.waiting.lock().expect("never held across a panic");
        let full = waiting.iter().filter(|old| old.class == class).count() >= WAITING_PER_CLASS;
        match waiting.iter_mut().find(|old| old.class == class && old.actor == new.actor && old.action == new.action) {
            Some(same) => same.count = same.count.saturating_add(1),
            None if full => {}
            None => waiting.push(new),
        }
        self.grown.notify_one();
        if class == AuditClass::Admin {
            self.urgent.notify_one();
        }
    }
}

/// Writes the waiting entries. If the store cannot take them, they go on waiting.
pub async fn flush(audit: &Audit, store: &Store) {
    let entries = std::mem::take(&mut *audit.waiting.lock().expect("never held across a panic"));
    if entries.is_empty() {
        return;
    }
    let copy = entries.clone();
    let written = store.write(move |db| copy.iter().try_for_each(|entry| db.audit(entry, None))).await;
    if written.is_err() {
        audit.waiting.lock().expect("never held across a panic").splice(0..0, entries);
    }
}

pub async fn keep_up(audit: &Audit, store: &Store) {
    loop {
        audit.grown.notified().await;
        let _ = tokio::time::timeout(Duration::from_secs(1), audit.urgent.notified()).await;
        flush(audit, store).await;
    }
}
