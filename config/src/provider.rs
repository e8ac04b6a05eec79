//! What is used for each provider when the settings name no address or model.

use memward_protocol::compression::Provider;

pub fn default_url(provider: Provider) -> Option<&'static str> {
    match provider {
        Provider::Anthropic => Some("https://api.anthropic.com"),
        Provider::Gemini => Some("https://generativelanguage.googleapis.com"),
        Provider::OpenRouter => Some("https://openrouter.ai/api/v1"),
        Provider::Ollama => Some("http://localhost:11434"),
        Provider::Offline | Provider::Claude | Provider::OpenAiCompatible => None,
    }
}

pub fn default_model(provider: Provider) -> Option<&'static str> {
    match provider {
        Provider::Claude => Some("haiku"),
        Provider::Anthropic => Some("claude-haiku-5-5"),
        Provider::Gemini => Some("gemini-flash-lite-latest"),
        Provider::OpenRouter => Some("~anthropic/claude-haiku-latest"),
        Provider::Offline | Provider::Ollama | Provider::OpenAiCompatible => None,
    }
}
