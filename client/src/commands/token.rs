//! `token`.

use crate::clock;
use crate::connection::as_admin;
use crate::options::Options;
use crate::terminal::{remark, say};
use anyhow::{Result, anyhow};
use jiff::{Span, Timestamp, tz::TimeZone};
use memward_config::{TokenName, owned};
use memward_protocol::admin::TokenTerms;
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
        #[arg(long, value_name = "WHEN", value_parser = parse_expiry)]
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

fn parse_expiry(text: &str) -> Result<Timestamp> {
    let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
    if let Ok(span) = text.parse::<Span>()
        && let Ok(later) = now.checked_add(span)
    {
        return Ok(later.timestamp());
    }
    when::parse_end(text).map_err(|_| anyhow!("write it as 12h, 30d or 2027-03-31"))
}

pub fn run(options: &Options, command: Command) -> Result<()> {
    let mut api = as_admin()?;
    match command {
        Command::Create { name, scopes, expires } => {
            let terms = TokenTerms { name, scopes, project: options.project.clone(), expires_at: expires };
            let issued = api.create_token(&terms)?;
            remark("This token is not shown again.");
            options.report(&issued, &issued.token)
        }
        Command::List => {
            let listed = api.tokens()?;
            let lines: Vec<_> = listed.tokens.iter().map(describe).collect();
            options.report(&listed, lines.join("\n"))
        }
        Command::Revoke { name } => {
            api.revoke_token(&name)?;
            say(format_args!("The token {name} is revoked."))
        }
        Command::Rotate { name } => {
            let issued = api.rotate_token(&name)?;
            // The client's own tokens live in files, and any other is printed.
            let Ok(own) = name.parse::<TokenName>() else { return options.report(&issued, &issued.token) };
            let path = api.home.token(own);
            owned::write(&path, issued.token.as_bytes())?;
            say(format_args!("The new token is in {}.", path.display()))
        }
    }
}

fn describe(TokenTerms { name, scopes, project, expires_at }: &TokenTerms) -> String {
    let scopes: Vec<_> = scopes.iter().map(|scope| scope.as_str()).collect();
    let project = project.as_deref().unwrap_or("all projects");
    let expiry = match *expires_at {
        None => String::new(),
        Some(at) if at < Timestamp::now() => format!(", expired {}", clock::moment(at)),
        Some(at) => format!(", until {}", clock::moment(at)),
    };
    format!("{name:<15} {} in {project}{expiry}", scopes.join("+"))
}
