//! Creating, listing and ending tokens.

use super::call::{Call, Done};
use crate::{access::tokens::Grant, store::Reach};
use jiff::Timestamp;
use memward_protocol::admin::{Issued, TokenList, TokenTerms};
use memward_protocol::{limits, problem::Problem, token::Token};

pub async fn list(call: Call) -> Result<TokenList, Problem> {
    let mut tokens = Vec::new();
    for Grant { name, scopes, project, expires_at, .. } in call.state.tokens.list() {
        let project = match project {
            Some(id) => Some(
                call.state
                    .store
                    .read(move |db| db.project_name(id))
                    .await
                    .map_or(Some("(locked)".into()), |name| name)
                    .unwrap_or("(forgotten)".into()),
            ),
            None => None,
        };
        tokens.push(TokenTerms { name, scopes, project, expires_at });
    }
    Ok(TokenList { tokens })
}

pub async fn create(call: Call) -> Result<Issued, Problem> {
    let TokenTerms { name, scopes, project, expires_at } = call.json()?;
    if !(1..=40).contains(&name.len())
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    {
        return Err(Problem::invalid("a token's name is up to 40 letters, digits, dots, dashes and underscores"));
    }
    if scopes.is_empty() || expires_at.is_some_and(|end| end <= Timestamp::now()) {
        return Err(Problem::invalid("a token needs at least one scope, and any expiry must be in the future"));
    }
    let project = match project {
        Some(name) => Some(call.state.store.read(move |db| db.project_named(&name, Reach::All)).await?),
        None => None,
    };
    let (existing, token) = (call.state.tokens.list(), Token::generate());
    if existing.iter().any(|grant| grant.name.eq_ignore_ascii_case(&name)) || existing.len() >= limits::TOKENS {
        return Err(Problem::conflict(format!(
            "that name is taken, or there are {} tokens already: revoke or rotate one",
            limits::TOKENS
        )));
    }
    call.did(format_args!(
        "created the token {name} with the scopes {scopes:?}{}",
        if project.is_some() { ", for one project" } else { "" }
    ));
    let mut grant = Grant::new(name, &token, scopes);
    (grant.project, grant.expires_at) = (project, expires_at);
    call.state.tokens.put(grant).map(|()| Issued { token: token.expose().into() })
}

fn named_token(call: &Call) -> Result<Grant, Problem> {
    let found = call.state.tokens.list().into_iter().find(|grant| grant.name == call.parameter);
    found.ok_or_else(|| Problem::not_found("there is no token of that name: `memward token list` shows them"))
}

pub async fn revoke(call: Call) -> Result<Done, Problem> {
    let grant = named_token(&call)?;
    if grant.is_clients() {
        return Err(Problem::conflict("memward itself needs that token: `memward token rotate` ends the old one"));
    }
    call.did(format_args!("revoked the token {}", grant.name));
    call.state.tokens.revoke(&grant.name).map(|()| Done {})
}

pub async fn rotate(call: Call) -> Result<Issued, Problem> {
    let (grant, token) = (named_token(&call)?, Token::generate());
    call.did(format_args!("rotated the token {}", grant.name));
    call.state.tokens.rotate(grant, &token).map(|()| Issued { token: token.expose().into() })
}

pub async fn end_enrolment(call: Call) -> Result<Done, Problem> {
    if !call.state.is_system_service() {
        return Err(Problem::conflict("only the system service enrols: `memward token rotate` replaces a token"));
    }
    call.did("ended the user's enrolment");
    call.state.tokens.end_enrolment().map(|()| Done {})
}
