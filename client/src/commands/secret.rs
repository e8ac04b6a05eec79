//! `secret`: provider keys go in, and never come out.

use super::{Options, as_admin};
use crate::terminal::{self, say};
use anyhow::Result;
use memward_protocol::compression::{Provider, Secrets};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read a provider's key from a prompt or standard input, and seal it
    Set {
        /// anthropic, gemini, openrouter, ollama or openai-compatible
        provider: Provider,
        // Taken only so that it can be refused without clap printing it.
        #[arg(hide = true, allow_hyphen_values = true)]
        key: Option<String>,
    },
    /// Remove a provider's key
    Remove {
        /// As `secret list` shows it
        provider: Provider,
    },
    /// List the providers that have a key, and where each key may go
    List,
}

pub fn run(options: &Options, command: Command) -> Result<()> {
    match command {
        Command::Set { key: Some(_), .. } => {
            let message = "other users can read a command's arguments: leave the key out and type it at the prompt, or pipe it in\n";
            clap::Error::raw(clap::error::ErrorKind::UnknownArgument, message).exit()
        }
        Command::Set { provider, .. } => {
            crate::settings::set_secret(provider, terminal::ask_secret(&format!("Key for {provider}:"))?)
        }
        Command::Remove { provider } => {
            as_admin()?.delete(&format!("/v1/secrets/{provider}"))?;
            say(format_args!("The key for {provider} is removed."))
        }
        Command::List => {
            let listed: Secrets = as_admin()?.get("/v1/secrets", &())?;
            let lines = Vec::from_iter(
                listed.secrets.iter().map(|secret| format!("{:<19}only to {}", secret.provider, secret.origin)),
            );
            options.report(&listed, if lines.is_empty() { "No key is set.".into() } else { lines.join("\n") })
        }
    }
}
