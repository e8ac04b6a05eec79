//! Setup's one question: which model, if any, compresses memory.

use crate::api::Done;
use crate::connection::as_admin;
use crate::settings;
use crate::terminal::{self, ask, say};
use crate::worker;
use anyhow::{Context, Result};
use memward_agents::environment::on_path;
use memward_config::{Compression, Home, Layer, Spec};
use memward_protocol::compression::{Provider, Secrets};
use serde_json::Value;

const KEY: &str = "compression.provider";

/// `named` is from `--provider`. With `yes`, nothing is asked, and nothing is enabled that was not named.
pub fn choose(named: Option<Provider>, yes: bool) -> Result<()> {
    let (home, asking) = (Home::locate()?, !yes && terminal::has_person());
    offer_variables(&home, asking, yes)?;
    let decided = Layer::from_file(&home.config())?.values().contains_key(KEY);
    let provider = match named {
        Some(provider) => provider,
        None if asking && !decided => ask_which()?,
        None if decided => return Ok(()),
        None => {
            return say(
                "Records are made offline, and nothing leaves this machine. `memward setup --provider P` adds a model.",
            );
        }
    };
    settings::change(KEY, provider.as_str().into())?;
    if provider == Provider::Offline {
        return say("Nothing leaves this machine.");
    }
    for (key, question, missing) in [
        (
            "compression.base_url",
            "The server's address, ending in /v1:",
            provider.is_remote() && settings()?.url().is_none(),
        ),
        ("compression.model", "The model's name:", settings()?.model_name().is_none()),
    ] {
        match (missing, asking) {
            (false, _) => {}
            (true, true) => settings::set(key, &ask(question)?)?,
            (true, false) => {
                return say(format_args!(
                    "To finish, run `memward config set {key} VALUE`. Records are made offline until then."
                ));
            }
        }
    }
    let settings = settings()?;
    let destination = settings
        .url()
        .filter(|_| provider.is_remote())
        .unwrap_or("Anthropic, through your Claude Code and on your allowance");
    say(format_args!(
        "From now on each turn's prompt, diffs, commands, file reads and closing message go, redacted, to {destination}."
    ))?;

    let Secrets { secrets } = as_admin()?.get("/v1/secrets", &())?;
    if provider.is_remote() && provider != Provider::Ollama && !secrets.iter().any(|secret| secret.provider == provider)
    {
        let optional = if provider.needs_key() { "" } else { " (Enter for none)" };
        match if asking { terminal::ask_secret(&format!("Key for {provider}{optional}:"))? } else { String::new() } {
            key if !key.trim().is_empty() => settings::set_secret(provider, key)?,
            _ if provider.needs_key() => {
                return say(format_args!(
                    "To finish, run `memward secret set {provider}`. Records are made offline until then."
                ));
            }
            _ => {}
        }
    }
    say("Testing it with one call on sample text…")?;
    let tested = if provider.is_remote() {
        as_admin()?.patient().post::<Done>("/v1/compression/test", &()).map(drop).map_err(Into::into)
    } else {
        worker::run_and_wait(true)
    };
    tested.context("the test call failed, so records are made offline for now")?;
    say(format_args!("{} answered.", settings.model_name().unwrap_or_default()))
}

fn settings() -> Result<Compression> {
    Ok(serde_json::from_value(as_admin()?.get::<Value>("/v1/settings", &())?["compression"].take())?)
}

fn ask_which() -> Result<Provider> {
    let default = if on_path("claude").is_some() { Provider::Claude } else { Provider::Offline };
    say(
        "\nA small model makes better records: it draws out what was learnt, decided and ruled out. It is sent each\n\
         turn's prompt, diffs, commands, file reads and closing message, with secrets and private text removed.\n\n  \
         claude             to Anthropic, through your own Claude Code: no key, and it uses your allowance\n  \
         anthropic, gemini, openrouter   to that service, with your key\n  \
         ollama, openai-compatible       to a server that you name, which can be this machine\n  \
         offline            no model: nothing is sent anywhere\n",
    )?;
    for _ in 0..3 {
        match ask(&format!("Which? [{default}]"))?.as_str() {
            "" => return Ok(default),
            typed => match typed.parse() {
                Ok(provider) => return Ok(provider),
                Err(wrong) => say(wrong)?,
            },
        }
    }
    Ok(Provider::Offline)
}

/// A daemon that a hook starts inherits nothing, so a variable would hold only some of the time.
fn offer_variables(home: &Home, asking: bool, yes: bool) -> Result<()> {
    let mut found =
        Layer::from_environment(|spec| !spec.follows_the_client() && (asking || spec.key != KEY)).0.values().clone();
    for (key, names) in
        [("compression.proxy", &["HTTPS_PROXY", "https_proxy"][..]), ("compression.ca_file", &["SSL_CERT_FILE"])]
    {
        let value = names.iter().find_map(|name| Spec::find(key).ok()?.shape.accept(&std::env::var(name).ok()?.into()));
        found.extend(value.filter(|_| !found.contains_key(key)).map(|value| (key.into(), value)));
    }
    let saved = Layer::from_file(&home.config())?;
    found.retain(|key, _| !saved.values().contains_key(key));
    if found.is_empty() || !(asking || yes) {
        return Ok(());
    }
    say("\nThese come from variables in this shell, which a daemon started by an agent does not see:")?;
    found.iter().try_for_each(|(key, value)| say(format_args!("  {key} = {value}")))?;
    if asking && !terminal::agrees("Save them in config.toml?")? {
        return Ok(());
    }
    settings::write_file(home, &Vec::from_iter(found.iter().map(|(key, value)| (key.as_str(), value.clone()))))?;
    say(format_args!("Saved in {}.", home.config().display()))
}
