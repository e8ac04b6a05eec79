//! What `memward token` asks for.

use super::tokens::{Grant, Tokens};
use crate::store::{ProjectId, Reach, Store, refuse_if_personal};
use jiff::Timestamp;
use memward_protocol::admin::TokenTerms;
use memward_protocol::{limits, problem::Problem, record::Within, token::Token};

const NAME_BYTES: usize = 40;

pub async fn list(tokens: &Tokens, store: &Store) -> Vec<TokenTerms> {
    let mut terms = Vec::new();
    for Grant { name, scopes, project, expires_at, .. } in tokens.list() {
        let project = match project {
            Some(id) => Some(project_label(store, id).await),
            None => None,
        };
        terms.push(TokenTerms { name, scopes, project, expires_at });
    }
    terms
}

async fn project_label(store: &Store, id: ProjectId) -> String {
    match store.read(move |db| db.project_name(id)).await {
        Ok(Some(name)) => name,
        Ok(None) => "(forgotten)".into(),
        Err(_) => "(locked)".into(),
    }
}

/// If the terms name no project and `within` has a folder, the token is held to that folder's project.
pub async fn create(tokens: &Tokens, store: &Store, terms: TokenTerms, within: Within) -> Result<Token, Problem> {
    let TokenTerms { name, scopes, project, expires_at } = terms;
    if !is_valid_name(&name) {
        return Err(Problem::invalid(format!(
            "a token's name is up to {NAME_BYTES} letters, digits, dots, dashes and underscores"
        )));
    }
    if scopes.is_empty() || expires_at.is_some_and(|end| end <= Timestamp::now()) {
        return Err(Problem::invalid("a token needs at least one scope, and any expiry must be in the future"));
    }
    let project = match project {
        Some(name) => {
            refuse_if_personal(&name)?;
            Some(store.read(move |db| db.project_named(&name, Reach::All)).await?)
        }
        None if within.folder.is_some() => {
            let at_folder = Within { project: None, ..within };
            Some(store.write(move |db| db.destination(&at_folder, Reach::All)).await?)
        }
        None => None,
    };
    let existing = tokens.list();
    if existing.iter().any(|grant| grant.name.eq_ignore_ascii_case(&name)) || existing.len() >= limits::TOKENS {
        return Err(Problem::conflict(format!(
            "that name is taken, or there are {} tokens already: revoke or rotate one",
            limits::TOKENS
        )));
    }
    let token = Token::generate();
    let mut grant = Grant::new(name, &token, scopes);
    grant.project = project;
    grant.expires_at = expires_at;
    tokens.put(grant)?;
    Ok(token)
}

fn is_valid_name(name: &str) -> bool {
    (1..=NAME_BYTES).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

pub fn revoke(tokens: &Tokens, name: &str) -> Result<(), Problem> {
    if find(tokens, name)?.is_clients() {
        return Err(Problem::conflict("memward itself needs that token: `memward token rotate` ends the old one"));
    }
    tokens.revoke(name)
}

pub fn rotate(tokens: &Tokens, name: &str) -> Result<Token, Problem> {
    let token = Token::generate();
    tokens.rotate(find(tokens, name)?, &token)?;
    Ok(token)
}

fn find(tokens: &Tokens, name: &str) -> Result<Grant, Problem> {
    let found = tokens.list().into_iter().find(|grant| grant.name == name);
    found.ok_or_else(|| Problem::not_found("there is no token of that name: `memward token list` shows them"))
}
