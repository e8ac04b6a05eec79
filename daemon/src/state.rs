//! What every request and every background task shares.

use crate::access::{audit::Audit, tokens::Tokens};
use crate::anchors::Anchors;
use crate::embedder::Embedder;
use crate::settings::LiveSettings;
use crate::store::{ForgetPlan, Reach, Store};
use memward_config::Home;
use memward_memory::redact::Redactor;
use memward_protocol::admin::Forgotten;
use memward_protocol::status::{Protections, Service, Trouble};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

pub struct State {
    pub home: Home,
    pub anchors: Anchors,
    pub protections: Protections,
    pub listener_trouble: Option<Trouble>,
    pub tokens: Arc<Tokens>,
    pub audit: Arc<Audit>,
    pub settings: LiveSettings,
    pub redactor: Redactor,
    pub store: Store,
    pub backlog: Backlog,
    pub listings: Listings,
    /// Measures the running time between two rounds of upkeep.
    pub stopwatch: Stopwatch,
    pub embedder: Embedder,
    /// The model may have something new to do: there is a batch, a key or a setting.
    pub model_wake: Notify,
    /// The key was rotated, and nobody is known to have seen the new recovery key.
    pub recovery_key_is_unseen: AtomicBool,
    /// Notifying it ends the daemon, as a signal would.
    pub shutdown: Notify,
}

impl State {
    pub fn is_system_service(&self) -> bool {
        self.protections.service == Service::System
    }

    /// Everything that stops memory from working. `model` is what holds up the model, if anything does.
    pub fn troubles(&self, model: Option<Trouble>) -> Vec<Trouble> {
        let store = self.store.closed().or_else(|| self.store.failure()).map(Trouble::new);
        let recovery_key = self.recovery_key_is_unseen.load(Ordering::SeqCst).then(|| {
            Trouble::new(
                "the key was rotated, so your old recovery key is void: run `memward key recovery` for the new one",
            )
        });
        let listener = self.listener_trouble.clone();
        [store, self.anchors.trouble(), recovery_key, self.settings.trouble(), listener, model, self.embedder.trouble()]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// How capture tells the extractor that there is work.
#[derive(Default)]
pub struct Backlog {
    pub settled: AtomicBool,
    pub deliveries: AtomicU64,
    pub grown: Notify,
    pub turn_ended: Notify,
}

impl Backlog {
    pub fn grew(&self, turn_ended: bool) {
        self.settled.store(false, Ordering::SeqCst);
        self.deliveries.fetch_add(1, Ordering::Relaxed);
        self.grown.notify_one();
        if turn_ended {
            self.turn_ended.notify_one();
        }
    }
}

/// What a request to forget would take, as it was shown.
pub struct Listing {
    pub plan: ForgetPlan,
    pub forgotten: Forgotten,
    /// The reach of the token that asked.
    pub allowed: Reach,
}

/// The latest listings, kept until they are confirmed, so that exactly what was shown is erased.
#[derive(Default)]
pub struct Listings(Mutex<VecDeque<(String, Listing)>>);

impl Listings {
    const KEPT: usize = 8;

    /// Returns the list to show, with the id by which to confirm it. Only its counts are kept, and none of its text.
    pub fn keep(&self, mut listing: Listing) -> Forgotten {
        let id = hex::encode(memward_protocol::random::<16>());
        let Forgotten { records, passages, turns, .. } = listing.forgotten;
        let shown =
            std::mem::replace(&mut listing.forgotten, Forgotten { records, passages, turns, ..Forgotten::default() });
        let mut listings = self.0.lock().expect("never held across a panic");
        listings.push_front((id.clone(), listing));
        listings.truncate(Self::KEPT);
        Forgotten { listing: Some(id), ..shown }
    }

    pub fn take(&self, id: &str, allowed: Reach) -> Option<Listing> {
        let mut listings = self.0.lock().expect("never held across a panic");
        let position = listings.iter().position(|(known, listing)| known == id && listing.allowed == allowed)?;
        listings.remove(position).map(|(_, listing)| listing)
    }
}

/// It runs on the monotonic clock, which nobody sets.
pub struct Stopwatch(Mutex<Instant>);

impl Default for Stopwatch {
    fn default() -> Self {
        Self(Mutex::new(Instant::now()))
    }
}

impl Stopwatch {
    /// The time since the last lap.
    pub fn lap(&self) -> Duration {
        std::mem::replace(&mut *self.0.lock().expect("never held across a panic"), Instant::now()).elapsed()
    }
}
