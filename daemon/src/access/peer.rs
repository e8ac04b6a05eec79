//! Who is at the other end of a connection.

use super::tokens;
use governor::DefaultDirectRateLimiter;
use memward_protocol::limits;
use std::sync::{Arc, Mutex};

/// The socket or the port.
pub struct Listener {
    pub name: &'static str,
    pub failed_authentications: DefaultDirectRateLimiter,
}

impl Listener {
    pub fn new(name: &'static str) -> Self {
        Self { name, failed_authentications: tokens::limiter(limits::FAILED_AUTHENTICATION_RATE) }
    }
}

/// Decides which connection makes way when a listener is full. The lowest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// It has shown no valid token yet.
    Anonymous,
    /// It has shown a token that a person created.
    CreatedToken,
    /// It has shown the client's own token, or root's. It never makes way.
    Owner,
}

/// One connection.
pub struct Peer {
    pub listener: Arc<Listener>,
    /// `None` over TCP.
    pub uid: Option<u32>,
    priority: Mutex<Priority>,
}

impl Peer {
    pub fn new(listener: Arc<Listener>, uid: Option<u32>) -> Self {
        Self { listener, uid, priority: Mutex::new(Priority::Anonymous) }
    }

    pub fn priority(&self) -> Priority {
        *self.priority.lock().expect("never held across a panic")
    }

    pub(super) fn set_priority(&self, priority: Priority) {
        *self.priority.lock().expect("never held across a panic") = priority;
    }
}
