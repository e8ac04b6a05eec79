//! The hashes of the tokens. They are outside the database, so that a daemon can check one before it can open that.

use crate::store::Reach;
use anyhow::Context;
use memward_config::{Home, TokenName, owned};
use memward_protocol::token::{Scope, Token};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

/// What one token may do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub name: String,
    hash: String,
    pub scopes: Vec<Scope>,
}

impl Grant {
    pub fn allows(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope) || self.scopes.contains(&Scope::Admin)
    }

    pub fn limit(&self) -> Reach {
        Reach::All
    }
}

pub struct Tokens(Vec<Grant>);

impl Tokens {
    /// Issues each of the client's two tokens again if its file is missing or is not one that was issued here.
    pub fn load(home: &Home) -> anyhow::Result<Self> {
        let path = home.token_hashes();
        let saved = owned::read(&path)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        let damaged = || format!("{} is damaged: delete it, and create your own tokens again", path.display());
        let mut tokens = Self(saved.with_context(damaged)?.unwrap_or_default());
        for (name, scopes) in
            [(TokenName::Agent, vec![Scope::Capture, Scope::Read]), (TokenName::Admin, vec![Scope::Admin])]
        {
            let held = owned::read(&home.token(name))?.and_then(|bytes| Token::parse(&String::from_utf8_lossy(&bytes)));
            if held.and_then(|token| tokens.verify(&token)).is_none_or(|grant| grant.name != name.as_str()) {
                let token = Token::generate();
                tokens.0.retain(|grant| grant.name != name.as_str());
                tokens.0.push(Grant { name: name.to_string(), hash: token.hash(), scopes });
                owned::write(&path, &serde_json::to_vec_pretty(&tokens.0)?)?;
                owned::write(&home.token(name), token.expose().as_bytes())?;
            }
        }
        Ok(tokens)
    }

    pub fn verify(&self, token: &Token) -> Option<Grant> {
        let hash = token.hash();
        self.0.iter().find(|grant| grant.hash.as_bytes().ct_eq(hash.as_bytes()).into()).cloned()
    }
}
