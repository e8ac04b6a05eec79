//! Creating, listing and ending tokens.

use super::call::{Call, Done};
use crate::access::{enrolment, token_admin};
use memward_protocol::admin::{Issued, TokenList, TokenTerms};
use memward_protocol::{problem::Problem, record::Within};

pub async fn list(call: Call) -> Result<TokenList, Problem> {
    Ok(TokenList { tokens: token_admin::list(&call.state.tokens, &call.state.store).await })
}

pub async fn create(call: Call) -> Result<Issued, Problem> {
    let mut terms: TokenTerms = call.json()?;
    let within: Within = call.query()?;
    terms.project = terms.project.or(within.project.clone());
    let held = if terms.project.is_some() || within.folder.is_some() { ", for one project" } else { "" };
    call.did(format_args!("created the token {} with the scopes {:?}{held}", terms.name, terms.scopes));
    let token = token_admin::create(&call.state.tokens, &call.state.store, terms, within).await?;
    Ok(Issued { token: token.expose().into() })
}

pub async fn revoke(call: Call) -> Result<Done, Problem> {
    token_admin::revoke(&call.state.tokens, &call.parameter)?;
    call.did(format_args!("revoked the token {}", call.parameter));
    Ok(Done {})
}

pub async fn rotate(call: Call) -> Result<Issued, Problem> {
    let token = token_admin::rotate(&call.state.tokens, &call.parameter)?;
    call.did(format_args!("rotated the token {}", call.parameter));
    Ok(Issued { token: token.expose().into() })
}

pub async fn end_enrolment(call: Call) -> Result<Done, Problem> {
    enrolment::end(&call.daemon.gate)?;
    call.did("ended the user's enrolment");
    Ok(Done {})
}
