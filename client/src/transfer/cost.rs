//! What compressing an import takes, in words.

use std::fmt;

use memward_protocol::compression::Estimate;
use memward_protocol::text::counted;
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub struct Cost {
    requests: u64,
    tokens: u64,
    /// There is no such number under a cap of nothing.
    days: Option<u64>,
    daily_tokens: u64,
}

impl Cost {
    pub fn of(Estimate { requests, tokens }: Estimate, daily_tokens: u64) -> Self {
        let days = (daily_tokens > 0).then(|| tokens.div_ceil(daily_tokens));
        Self { requests, tokens, days, daily_tokens }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.requests == 0 {
            return write!(
                out,
                "Compressing takes 0 requests: chores, and turns that are in memory already, are not sent."
            );
        }
        let requests = counted(self.requests, "request");
        write!(out, "Compressing takes about {requests} and {} tokens", self.tokens)?;
        match self.days {
            Some(days) => write!(
                out,
                ": {} at the cap of {} tokens a day (compression.daily_tokens). The newest sessions go first.",
                counted(days, "day"),
                self.daily_tokens
            ),
            None => write!(out, ". Nothing is sent until compression.daily_tokens is raised from 0."),
        }
    }
}
