//! Setup's one question: which model, if any, compresses memory.

use std::env;

use anyhow::{Context, Result, anyhow};
use memward_config::{Compression, Home, Layer, Spec};
use memward_protocol::compression::Provider;
use serde_json::Value;

use crate::connection::as_admin;
use crate::terminal::{self, ask, say};
use crate::{settings, worker};

const KEY: &str = "compression.provider";
const PROXY: &str = "compression.proxy";
const NO_PROXY: &str = "compression.no_proxy";
const ATTEMPTS: usize = 3;
/// The settings for which other programs' variables are offered, each with those variables.
const CONVENTIONAL_VARIABLES: [(&str, &[&str]); 3] = [
    (PROXY, &["HTTPS_PROXY", "https_proxy"]),
    (NO_PROXY, &["NO_PROXY", "no_proxy"]),
    ("compression.ca_file", &["SSL_CERT_FILE"]),
];
/// Measured on a real history: see docs/figures.md.
const USUAL_COST: &str = "A typical session takes about 6 requests and 17,000 tokens.";

/// Who answers setup's questions.
#[derive(Clone, Copy, PartialEq)]
enum Answers {
    Person,
    /// `--yes` was given. Nothing is asked, and no provider is enabled that was not named.
    Assumed,
    Nobody,
}

pub fn choose(options: &super::Options) -> Result<()> {
    let home = Home::locate()?;
    let answers = if options.yes {
        Answers::Assumed
    } else if terminal::has_person() {
        Answers::Person
    } else {
        Answers::Nobody
    };
    offer_variables(&home, answers)?;
    let chosen_before = Layer::from_file(&home.config())?.values().get(KEY).cloned();
    let provider = match options.provider {
        Some(provider) => provider,
        None if chosen_before.is_some() => return Ok(()),
        None if answers == Answers::Person => ask_which()?,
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
    let mut entered = Entered::default();
    let Err(fault) = configure(provider, answers, &mut entered) else { return Ok(()) };
    if answers == Answers::Person && wants_to_keep(provider, &fault) {
        return say(format_args!("{provider} stays on. Records are made offline until it answers."));
    }
    // Another provider that the user had chosen before goes on.
    settings::apply(KEY, chosen_before.filter(|before| before != provider.as_str()).unwrap_or_default())?;
    entered.take_back(provider)?;
    let outcome = format!("{provider} is not switched on (`memward setup --provider {provider}` tries again)");
    // A person has been told the cause already.
    Err(if answers == Answers::Person { anyhow!(outcome) } else { fault.context(outcome) })
}

/// What the person typed for the provider. After a failure it goes, so that the next attempt asks again.
#[derive(Default)]
struct Entered {
    settings: Vec<&'static str>,
    key: bool,
}

impl Entered {
    fn take_back(self, provider: Provider) -> Result<()> {
        if self.key {
            as_admin()?.remove_secret(provider)?;
        }
        self.settings.into_iter().try_for_each(|key| settings::apply(key, Value::Null))
    }
}

fn wants_to_keep(provider: Provider, fault: &anyhow::Error) -> bool {
    terminal::remark(format_args!("{fault:#}"));
    terminal::confirm(&format!("Keep {provider} switched on all the same?"), false).is_ok()
}

/// Asks for whatever the provider still lacks, and then tests it.
fn configure(provider: Provider, answers: Answers, entered: &mut Entered) -> Result<()> {
    for (key, question) in missing_settings(provider)? {
        if answers != Answers::Person {
            return say_unfinished(&format!("memward config set {key} VALUE"));
        }
        settings::set(key, &ask(question)?)?;
        entered.settings.push(key);
    }
    let compression = compression_settings()?;
    let destination = match compression.url() {
        Some(url) if provider.is_remote() => url,
        _ => "wherever your own Claude Code connects, and on your allowance",
    };
    say(format_args!(
        "From now on each turn's conversation, diffs, commands and parts of what was read go, redacted, to {destination}.\n\
         {USUAL_COST} The cap is {} tokens a day.",
        compression.daily_tokens
    ))?;

    let has_key = as_admin()?.secrets()?.secrets.iter().any(|secret| secret.provider == provider);
    if provider.is_remote() && provider != Provider::Ollama && !has_key {
        match ask_key(provider, answers)? {
            Some(key) => {
                settings::set_secret(provider, key)?;
                entered.key = true;
            }
            None if provider.needs_key() => return say_unfinished(&format!("memward secret set {provider}")),
            None => {}
        }
    }
    say("Testing it with one call on sample text…")?;
    test(provider).context("the test call failed")?;
    say(format_args!("{} answered.", compression.model_name().unwrap_or_default()))
}

/// Each setting that the provider needs and lacks, with the question that asks for it.
fn missing_settings(provider: Provider) -> Result<Vec<(&'static str, &'static str)>> {
    let compression = compression_settings()?;
    let mut missing = Vec::new();
    if provider.is_remote() && compression.url().is_none() {
        missing.push(("compression.base_url", "The server's address, ending in /v1:"));
    }
    if compression.model_name().is_none() {
        missing.push(("compression.model", "The model's name:"));
    }
    Ok(missing)
}

fn say_unfinished(command: &str) -> Result<()> {
    say(format_args!("To finish, run `{command}`. Records are made offline until then."))
}

fn ask_key(provider: Provider, answers: Answers) -> Result<Option<String>> {
    if answers != Answers::Person {
        return Ok(None);
    }
    let optional = if provider.needs_key() { "" } else { " (Enter for none)" };
    let key = terminal::ask_secret(&format!("Key for {provider}{optional}:"))?;
    Ok((!key.trim().is_empty()).then_some(key))
}

fn test(provider: Provider) -> Result<()> {
    if provider.is_remote() { Ok(as_admin()?.patient().test_provider()?) } else { worker::run_and_wait(true) }
}

fn compression_settings() -> Result<Compression> {
    let mut settings = as_admin()?.settings()?;
    Ok(serde_json::from_value(settings["compression"].take())?)
}

fn ask_which() -> Result<Provider> {
    say(
        "\nA small model makes better records: it draws out what was learnt, decided and ruled out. It is sent each\n\
         turn's conversation, diffs, commands and parts of what was read, with secrets and private text removed.\n\n  \
         claude             through your own Claude Code, and its gateway or cloud: no key, and it uses your allowance\n  \
         anthropic, gemini, openrouter   to that service, with your key\n  \
         ollama, openai-compatible       to a server that you name, which can be this machine\n  \
         offline            no model: nothing is sent anywhere\n",
    )?;
    say(USUAL_COST)?;
    for _ in 0..ATTEMPTS {
        match ask("Which? [offline]")?.as_str() {
            "" => return Ok(Provider::Offline),
            typed => match typed.parse() {
                Ok(provider) => return Ok(provider),
                Err(wrong) => say(wrong)?,
            },
        }
    }
    Ok(Provider::Offline)
}

/// Offers to save the settings that this shell gives in variables. A daemon that a hook starts inherits nothing, so a
/// variable would hold only some of the time.
fn offer_variables(home: &Home, answers: Answers) -> Result<()> {
    let is_offered = |spec: &Spec| !spec.follows_the_client() && (answers == Answers::Person || spec.key != KEY);
    let (variables, _) = Layer::from_environment(is_offered);
    let mut found = variables.values().clone();
    for (key, names) in CONVENTIONAL_VARIABLES {
        let value = names.iter().find_map(|name| Spec::find(key).ok()?.shape.accept(&env::var(name).ok()?.into()));
        if let Some(value) = value {
            found.entry(key.to_string()).or_insert(value);
        }
    }
    let saved = Layer::from_file(&home.config())?;
    if !found.contains_key(PROXY) && !saved.values().contains_key(PROXY) {
        found.remove(NO_PROXY);
    }
    found.retain(|key, _| !saved.values().contains_key(key));
    if found.is_empty() || answers == Answers::Nobody {
        return Ok(());
    }
    say("\nThese come from variables in this shell, which a daemon started by an agent does not see:")?;
    for (key, value) in &found {
        say(format_args!("  {key} = {value}"))?;
    }
    if answers == Answers::Person && !terminal::agrees("Save them in config.toml?")? {
        return Ok(());
    }
    let changes = Vec::from_iter(found.iter().map(|(key, value)| (key.as_str(), value.clone())));
    settings::write_file(home, &changes)?;
    say(format_args!("Saved in {}.", home.config().display()))
}
