//! The real Codex, Gemini CLI, Copilot CLI and OpenCode, at the versions pinned in `tests/agents`, kept on loopback.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{Model, Run, Sandbox, npm};

impl Sandbox {
    /// Writes the settings with which the real clients call nothing but their model. Setup then finds all four.
    pub fn install_clients(&self) {
        let node = Command::new("node").args(["-p", "process.execPath"]).output().unwrap().stdout;
        std::os::unix::fs::symlink(String::from_utf8(node).unwrap().trim(), self.bin.join("node")).unwrap();
        self.write(
            "~/.codex/config.toml",
            "model = 'gpt-5.5'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
             analytics.enabled = false\nfeedback.enabled = false\nfeatures = {apps = false, remote_plugin = false}\n",
        );
        self.write("~/.gemini/trustedFolders.json", json!({self.shop.to_str().unwrap(): "TRUST_FOLDER"}));
        self.write(
            "~/.gemini/settings.json",
            json!({
                "security": {"auth": {"selectedType": "gemini-api-key"}}, "telemetry": {"enabled": false},
                "privacy": {"usageStatisticsEnabled": false},
                "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            }),
        );
        self.write("~/.copilot/config.json", json!({"trustedFolders": [self.shop]}));
        self.write(
            "~/.config/opencode/opencode.json",
            json!({
                "model": "anthropic/claude-sonnet-4-5", "enabled_providers": ["anthropic"], "share": "disabled",
                "autoupdate": false, "agent": {"title": {"disable": true}}, "permission": "allow",
                "provider": {"anthropic": {"options": {"baseURL": "{env:MODEL_URL}/v1", "apiKey": "dummy-key"}}},
            }),
        );
    }

    /// `codex exec`, which still needs its prompt.
    pub fn codex(&self, model: &Model) -> Run {
        let url = model.url();
        let provider =
            format!("model_providers.scripted={{name='s', base_url='{url}/v1', env_key='KEY', wire_api='responses'}}");
        let run = self.run(npm::programs().join("codex")).env("KEY", "dummy-key");
        run.args(["exec", "-c", &provider, "--sandbox", "danger-full-access"])
    }

    pub fn gemini(&self, model: &Model) -> Run {
        let run = self.run(npm::programs().join("gemini")).env("GEMINI_API_KEY", "dummy-key");
        run.env("GOOGLE_GEMINI_BASE_URL", model.url()).args(["-m", "gemini-2.5-flash"])
    }

    pub fn copilot(&self, model: &Model) -> Run {
        self.run(npm::programs().join("copilot"))
            // It unpacks itself into its cache, which takes longer than a session.
            .env("COPILOT_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("copilot"))
            .env("COPILOT_OFFLINE", "true")
            .env("COPILOT_AUTO_UPDATE", "false")
            .env("COPILOT_MODEL", "claude-sonnet-4.5")
            .env("COPILOT_PROVIDER_TYPE", "anthropic")
            .env("COPILOT_PROVIDER_BASE_URL", model.url())
            .env("COPILOT_PROVIDER_API_KEY", "dummy-key")
    }

    /// `opencode run`, which still needs its prompt.
    pub fn opencode(&self, model: &Model) -> Run {
        let mut run = self.run(npm::programs().join("opencode")).arg("run").env("MODEL_URL", model.url());
        for switch in ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"] {
            run = run.env(&format!("OPENCODE_DISABLE_{switch}"), "1");
        }
        // At each start it tries to install a package, and goes on when that fails.
        run.env("npm_config_offline", "true")
    }

    /// The text of a recorded file, moved into the sandbox's home.
    pub fn recording(&self, agent: &str, file: &str) -> String {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(agent).join(file);
        std::fs::read_to_string(path).unwrap().replace("/home/dev", self.home.to_str().unwrap())
    }

    pub fn recorded_payload(&self, agent: &str, name: &str) -> Value {
        serde_json::from_str(&self.recording(agent, &format!("{name}.json"))).unwrap()
    }

    /// What the agent's hook prints for the payload, or null.
    pub fn hook(&self, agent: &str, payload: &Value) -> Value {
        let printed = self.memward(&["hook", agent]).stdin(payload.to_string()).text();
        if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
    }
}
