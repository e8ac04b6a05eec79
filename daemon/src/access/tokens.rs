//! The hashes of the tokens. They are outside the database, so that a locked daemon can still check one.

use crate::store::{ProjectId, Reach};
use anyhow::Context;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use jiff::Timestamp;
use memward_config::{Home, TokenName, owned};
use memward_protocol::token::{Scope, Token};
use memward_protocol::{limits, problem::Problem};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use subtle::ConstantTimeEq;
use tokio::sync::watch;

/// No token that a person creates can have this name, which has a space.
const ROOT: &str = "uid 0";

/// What one token may do.
#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    pub name: String,
    hash: String,
    pub scopes: Vec<Scope>,
    /// By id, so that it follows a project that is renamed.
    #[serde(default)]
    pub project: Option<ProjectId>,
    #[serde(default)]
    pub expires_at: Option<Timestamp>,
    #[serde(skip)]
    rate: Arc<OnceLock<DefaultDirectRateLimiter>>,
}

pub fn limiter((per_second, burst): (u32, u32)) -> DefaultDirectRateLimiter {
    let positive = |count: u32| count.try_into().expect("no limit is zero");
    RateLimiter::direct(Quota::per_second(positive(per_second)).allow_burst(positive(burst)))
}

impl Grant {
    pub fn new(name: String, token: &Token, scopes: Vec<Scope>) -> Self {
        Self { name, hash: token.hash(), scopes, project: None, expires_at: None, rate: Arc::default() }
    }

    pub fn of_client(name: TokenName, token: &Token) -> Self {
        let scopes = match name {
            TokenName::Admin => vec![Scope::Admin],
            TokenName::Agent => vec![Scope::Capture, Scope::Read],
        };
        Self::new(name.to_string(), token, scopes)
    }

    /// For one command of root's under the system service.
    pub fn of_root(token: &Token) -> Self {
        let expires_at = Some(Timestamp::now() + jiff::SignedDuration::from_hours(2));
        Self { expires_at, ..Self::new(ROOT.into(), token, vec![Scope::Admin]) }
    }

    pub fn is_roots(&self) -> bool {
        self.name == ROOT
    }

    pub fn allows(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope) || self.scopes.contains(&Scope::Admin)
    }

    pub fn allowed(&self) -> Reach {
        self.project.map_or(Reach::All, Reach::One)
    }

    /// One of the two that the client keeps.
    pub fn is_clients(&self) -> bool {
        TokenName::NAMES.contains(&self.name.as_str())
    }

    /// Counts one request against the rate.
    pub fn is_within_rate(&self) -> bool {
        self.rate
            .get_or_init(|| limiter(if self.is_clients() { limits::OWN_TOKEN_RATE } else { limits::TOKEN_RATE }))
            .check()
            .is_ok()
    }
}

pub struct Tokens {
    path: PathBuf,
    /// A channel, so that a request in progress hears of its token's revocation.
    grants: watch::Sender<Vec<Grant>>,
}

impl Tokens {
    pub fn load(home: &Home) -> anyhow::Result<Self> {
        let path = home.token_hashes();
        let saved = owned::read(&path)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        let grants = saved
            .with_context(|| format!("{} is damaged: delete it, and create your own tokens again", path.display()))?;
        Ok(Self { grants: watch::Sender::new(grants.unwrap_or_default()), path })
    }

    /// Issues each of the client's two tokens again if its file is missing or is not one that was issued here.
    pub fn provide_for_client(&self, home: &Home) -> anyhow::Result<()> {
        for &name in TokenName::ALL {
            let held = owned::read(&home.token(name))?.and_then(|bytes| Token::parse(&String::from_utf8_lossy(&bytes)));
            if held.and_then(|token| self.verify(&token)).is_none_or(|grant| grant.name != name.as_str()) {
                let token = Token::generate();
                self.put(Grant::of_client(name, &token))?;
                owned::write(&home.token(name), token.expose().as_bytes())?;
            }
        }
        Ok(())
    }

    /// Takes the client's two tokens if it has none yet. Returns whether they are now the ones in force.
    pub fn enrol(&self, offered: &[(TokenName, Token)]) -> Result<bool, Problem> {
        if !self.list().iter().any(Grant::is_clients) {
            self.change(|grants| grants.extend(offered.iter().map(|(name, token)| Grant::of_client(*name, token))))?;
        }
        Ok(offered.iter().all(|(name, token)| self.verify(token).is_some_and(|grant| grant.name == name.as_str())))
    }

    pub fn end_enrolment(&self) -> Result<(), Problem> {
        self.change(|grants| grants.retain(|grant| !grant.is_clients()))
    }

    pub fn verify(&self, token: &Token) -> Option<Grant> {
        let hash = token.hash();
        let now = Timestamp::now();
        let valid = |grant: &&Grant| {
            bool::from(grant.hash.as_bytes().ct_eq(hash.as_bytes())) && grant.expires_at.is_none_or(|end| now < end)
        };
        self.grants.borrow().iter().find(valid).cloned()
    }

    /// Returns when the grant's token has been revoked or rotated, or has expired.
    pub async fn ended(&self, grant: &Grant) {
        let mut grants = self.grants.subscribe();
        let revoked =
            async { grants.wait_for(|grants| grants.iter().all(|other| other.hash != grant.hash)).await.map(drop) };
        let Some(end) = grant.expires_at else {
            let _ = revoked.await;
            return;
        };
        let time_left = end.duration_since(Timestamp::now()).try_into().unwrap_or_default();
        let _ = tokio::time::timeout(time_left, revoked).await;
    }

    pub fn list(&self) -> Vec<Grant> {
        self.grants.borrow().iter().filter(|grant| !grant.is_roots()).cloned().collect()
    }

    /// Adds the grant, in place of any of its name.
    pub fn put(&self, grant: Grant) -> Result<(), Problem> {
        self.change(|grants| {
            grants.retain(|other| other.name != grant.name);
            grants.push(grant);
        })
    }

    pub fn rotate(&self, grant: Grant, token: &Token) -> Result<(), Problem> {
        self.put(Grant { hash: token.hash(), ..grant })
    }

    pub fn revoke(&self, name: &str) -> Result<(), Problem> {
        self.change(|grants| grants.retain(|grant| grant.name != name))
    }

    /// Ends the tokens whose project is gone. After a restore or a fresh start, another would be given its id.
    pub fn keep_only_for(&self, projects: &[ProjectId]) -> Result<(), Problem> {
        let lives = |grant: &Grant| grant.project.is_none_or(|project| projects.contains(&project));
        if self.list().iter().all(lives) { Ok(()) } else { self.change(|grants| grants.retain(lives)) }
    }

    /// The change takes effect only if it reaches the disk.
    fn change(&self, change: impl FnOnce(&mut Vec<Grant>)) -> Result<(), Problem> {
        let mut outcome = Ok(());
        self.grants.send_modify(|grants| {
            let mut changed = grants.clone();
            change(&mut changed);
            let bytes = serde_json::to_vec_pretty(&changed).expect("plain data");
            outcome = owned::write(&self.path, &bytes);
            if outcome.is_ok() {
                *grants = changed;
            }
        });
        outcome.map_err(Problem::unavailable)
    }
}
