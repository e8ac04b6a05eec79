//! How a call can end.

use jiff::SignedDuration;

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// It should pass: try again later, no sooner than the provider asks.
    Passing { why: String, retry_after: Option<SignedDuration> },
    /// Only the user can mend it: a bad key, no credit, a wrong model. The queue waits.
    Blocked { why: String },
    /// The provider turned the request down, most likely for its settings. The queue waits.
    Refused { why: String },
    /// This batch got no usable answer. It is tried once more.
    Unusable { why: &'static str },
}

impl Fault {
    pub fn passing(why: impl Into<String>) -> Self {
        Self::Passing { why: why.into(), retry_after: None }
    }

    pub fn blocked(why: impl Into<String>) -> Self {
        Self::Blocked { why: why.into() }
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub text: Result<String, Fault>,
    /// `None` where it is not known what was billed, and the whole reservation counts as spent.
    pub tokens: Option<u64>,
}

impl Outcome {
    /// A call that was refused, or never arrived.
    pub fn unbilled(fault: Fault) -> Self {
        Self { text: Err(fault), tokens: Some(0) }
    }
}

/// Whether text that stands in place of an answer asks for a login, as a gateway's page or a lapsed session does.
pub fn asks_for_login(text: &str) -> bool {
    let text = memward_protocol::text::head(text, 8_000).to_lowercase();
    let asks = [
        "/login",
        "please log in",
        "please login",
        "please sign in",
        "not logged in",
        "sign in to",
        "log in to",
        "invalid api key",
    ];
    let lapsed = [
        "token has expired",
        "session has expired",
        "session expired",
        "authentication required",
        "failed to authenticate",
        "type=\"password\"",
    ];
    asks.iter().chain(&lapsed).any(|phrase| text.contains(phrase))
}
