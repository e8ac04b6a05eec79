//! `token`.

use super::{Options, as_admin};
use crate::api::segment;
use crate::clock;
use crate::terminal::{remark, say};
use anyhow::{Result, anyhow};
use jiff::{Span, Timestamp, tz::TimeZone};
use memward_config::{TokenName, owned};
use memward_protocol::admin::{Issued, TokenList, TokenTerms};
use memward_protocol::{token::Scope, when};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token, once. With --project it is held to that project
    Create {
        /// What the audit log calls it
        name: String,
        /// capture, read or admin
        #[arg(long = "scope", value_name = "SCOPE", required = true, value_delimiter = ',', num_args = 1..)]
        scopes: Vec<Scope>,
        /// A time from now, such as 12h or 30d, or a date
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<Timestamp>,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token at once
    Revoke {
        /// As `token list` shows it
        name: String,
    },
    /// End a token, and make another with the same terms
    Rotate {
        /// As `token list` shows it
        name: String,
    },
}

fn expiry(text: &str) -> Result<Timestamp> {
    let from_now =
        |span: Span| Some(Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_add(span).ok()?.timestamp());
    text.parse()
        .ok()
        .and_then(from_now)
        .or_else(|| when::parse_end(text).ok())
        .ok_or_else(|| anyhow!("write it as 12h, 30d or 2027-03-31"))
}

pub fn run(options: &Options, command: Command) -> Result<()> {
    let mut api = as_admin()?;
    match command {
        Command::Create { name, scopes, expires } => {
            let issued: Issued = api.post(
                "/v1/tokens",
                &TokenTerms { name, scopes, project: options.project.clone(), expires_at: expires },
            )?;
            remark("This token is not shown again.");
            options.report(&issued, &issued.token)
        }
        Command::List => {
            let listed: TokenList = api.get("/v1/tokens", &())?;
            let line = |TokenTerms { name, scopes, project, expires_at }: &TokenTerms| {
                let expiry = expires_at.map(|at| {
                    format!(", {} {}", if at < Timestamp::now() { "expired" } else { "until" }, clock::moment(at))
                });
                let scopes = Vec::from_iter(scopes.iter().map(|scope| scope.as_str())).join("+");
                format!(
                    "{name:<16}{scopes} in {}{}",
                    project.as_deref().unwrap_or("all projects"),
                    expiry.unwrap_or_default()
                )
            };
            options.report(&listed, Vec::from_iter(listed.tokens.iter().map(line)).join("\n"))
        }
        Command::Revoke { name } => {
            api.delete(&format!("/v1/tokens/{}", segment(&name)))?;
            say(format_args!("The token {name} is revoked."))
        }
        Command::Rotate { name } => {
            let issued: Issued = api.post(&format!("/v1/tokens/{}/rotation", segment(&name)), &())?;
            let Ok(own) = name.parse::<TokenName>() else { return options.report(&issued, &issued.token) };
            owned::write(&api.home.token(own), issued.token.as_bytes())?;
            say(format_args!("The new token is in {}.", api.home.token(own).display()))
        }
    }
}
