//! The kinds of value that a setting can have.

use memward_protocol::settings::Form;
use serde::Deserialize;
use serde_json::Value;

const LIST_ITEMS: usize = 200;
const NAME_BYTES: usize = 120;

#[derive(Clone, Copy)]
pub enum Shape {
    Number(u64, u64),
    Choice(&'static [&'static str]),
    Switch,
    Name,
    ProviderUrl,
    ProxyUrl,
    File,
    Command,
    Names,
    Tools,
    Folders,
}

impl Shape {
    pub fn form(self) -> Form {
        match self {
            Self::Number(least, most) => Form::Number { least, most },
            Self::Choice(names) => Form::Choice { names: names.iter().map(|name| name.to_string()).collect() },
            Self::Switch => Form::Switch,
            Self::Names | Self::Tools | Self::Folders => Form::List,
            Self::Name | Self::ProviderUrl | Self::ProxyUrl | Self::File | Self::Command => Form::Text,
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Number(least, most) => format!("a whole number from {least} to {most}"),
            Self::Choice(names) => format!("one of {}", names.join(", ")),
            Self::Switch => "true or false".into(),
            Self::Name => format!("a name of at most {NAME_BYTES} characters that does not start with a dash"),
            Self::ProviderUrl => "an https:// address with no password or query; http:// only for localhost".into(),
            Self::ProxyUrl => "an http:// or https:// address with no password".into(),
            Self::Command => "a shell command".into(),
            Self::File => "an absolute path".into(),
            Self::Names => "a list of names".into(),
            Self::Tools => "a list of tools' names with commas between them, such as Bash, Edit".into(),
            Self::Folders => "a list of folders, each starting with / or ~/".into(),
        }
    }

    /// `value` in its one stored form, if it is allowed. Text stands for any shape, as it must in a variable.
    pub fn accept(self, value: &Value) -> Option<Value> {
        let text = value.as_str().map(str::trim);
        match self {
            Self::Number(least, most) => {
                let number = value.as_u64().or_else(|| text?.replace('_', "").parse().ok())?;
                (least..=most).contains(&number).then(|| number.into())
            }
            Self::Choice(names) => names
                .iter()
                .find(|name| text.is_some_and(|text| name.eq_ignore_ascii_case(text)))
                .map(|name| (*name).into()),
            Self::Switch => match text.map_or_else(|| value.to_string(), str::to_lowercase).as_str() {
                "true" | "on" | "yes" | "1" => Some(true.into()),
                "false" | "off" | "no" | "0" => Some(false.into()),
                _ => None,
            },
            Self::Name => text
                .filter(|name| {
                    (1..=NAME_BYTES).contains(&name.len()) && !name.starts_with('-') && !name.contains(char::is_control)
                })
                .map(Value::from),
            Self::ProviderUrl => text
                .filter(|url| is_plain_url(url) && (url.starts_with("https://") || is_loopback_url(url)))
                .map(Value::from),
            Self::ProxyUrl => text.filter(|url| is_plain_url(url)).map(Value::from),
            Self::Command => text.filter(|command| !command.is_empty()).map(Value::from),
            Self::File => text.filter(|path| path.starts_with('/')).map(Value::from),
            Self::Names => list(value).map(Value::from),
            Self::Tools => list(value)
                .filter(|names| !names.iter().any(|name| name.contains(|c: char| c.is_whitespace() || c == ';')))
                .map(Value::from),
            Self::Folders => list(value)
                .filter(|folders| folders.iter().all(|folder| folder.starts_with('/') || folder.starts_with("~/")))
                .map(Value::from),
        }
    }
}

/// An array of strings, the same as JSON text, or items separated by commas.
fn list(value: &Value) -> Option<Vec<String>> {
    let items: Vec<String> = match value.as_str().map(str::trim) {
        Some(json) if json.starts_with('[') => serde_json::from_str(json).ok()?,
        Some(text) => text.split(',').map(String::from).collect(),
        None => Vec::deserialize(value).ok()?,
    };
    let items: Vec<String> =
        items.iter().map(|item| item.trim().into()).filter(|item: &String| !item.is_empty()).collect();
    let modest = |item: &String| item.len() <= memward_protocol::limits::PATH_BYTES && !item.contains(char::is_control);
    (items.len() <= LIST_ITEMS && items.iter().all(modest)).then_some(items)
}

/// Without a user, a query or anything else that could make two parsers see two hosts.
fn is_plain_url(url: &str) -> bool {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or_default();
    !rest.is_empty()
        && !rest.starts_with(['/', ':'])
        && rest.chars().all(|c| c.is_ascii_alphanumeric() || "-._~/:[]".contains(c))
}

pub fn is_loopback_url(url: &str) -> bool {
    let authority = url.split('/').nth(2).unwrap_or_default();
    let host =
        authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(authority, |(host, _)| host);
    matches!(host, "localhost" | "127.0.0.1" | "[::1]")
}

/// Ollama's mark for a model that runs on its servers, though it is called through the local address.
pub fn is_cloud_model(name: &str) -> bool {
    name.split_once(':').is_some_and(|(_, tag)| tag.to_lowercase().contains("cloud"))
}
