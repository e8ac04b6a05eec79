//! `secret`: provider keys go in, and never come out.

use crate::connection::as_admin;
use crate::options::Options;
use crate::settings;
use crate::terminal::{ask_secret, say};
use anyhow::Result;
use memward_protocol::compression::{Provider, Secret};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read a provider's key from a prompt or standard input, and seal it
    Set {
        /// anthropic, gemini, openrouter, ollama or openai-compatible
        provider: Provider,
        // The key is taken only so that it can be refused without clap printing it.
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
            let message = "other users can read a command's arguments: leave the key out and type it at the prompt, \
                           or pipe it in\n";
            clap::Error::raw(clap::error::ErrorKind::UnknownArgument, message).exit()
        }
        Command::Set { provider, key: None } => {
            let key = ask_secret(&format!("Key for {provider}:"))?;
            settings::set_secret(provider, key)
        }
        Command::Remove { provider } => {
            as_admin()?.remove_secret(provider)?;
            say(format_args!("The key for {provider} is removed."))
        }
        Command::List => {
            let listed = as_admin()?.secrets()?;
            let lines: Vec<_> = listed.secrets.iter().map(describe).collect();
            let words = if lines.is_empty() { "No key is set.".into() } else { lines.join("\n") };
            options.report(&listed, words)
        }
    }
}

fn describe(secret: &Secret) -> String {
    format!("{:<19}only to {}", secret.provider, secret.origin)
}
