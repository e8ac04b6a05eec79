//! Files that exist to hold secrets. Their contents never leave the client: redaction knows formats, and these
//! files hold secrets in any format.

use memward_protocol::event::{ToolCall, ToolClass};

const WITHHELD: &str = "[credential file: contents not recorded]";

const NAMES: &[&str] = &[
    ".envrc",
    ".flaskenv",
    "env.local",
    "env.production",
    ".secrets",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".git-credentials",
    ".htpasswd",
    ".vault-token",
    ".dockercfg",
    ".s3cfg",
    ".boto",
    ".dev.vars",
    "credentials.json",
    ".credentials.json",
    "credentials.toml",
    "credentials.yml",
    "credentials.yaml",
    "secrets.json",
    "secrets.toml",
    "secrets.yml",
    "secrets.yaml",
    "kubeconfig",
    "oauth_creds.json",
    "service-account.json",
    "serviceaccountkey.json",
    "credentials.tfrc.json",
    "rclone.conf",
    "application_default_credentials.json",
];
const STARTS: &[&str] = &[".env.", ".env-", ".env_", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "client_secret_"];
const ENDS: &[&str] = &[
    ".env",
    ".env.local",
    ".env.production",
    ".pem",
    ".key",
    ".p8",
    ".p12",
    ".pfx",
    ".ppk",
    ".jks",
    ".keystore",
    ".kdbx",
    ".tfvars",
    ".tfvars.json",
    ".tfstate",
    ".tfstate.backup",
];
const PLACES: &[&str] = &[
    "/.ssh/",
    "/.gnupg/",
    "/.aws/",
    "/.envs/",
    "/.secrets/",
    "/.config/git/credentials",
    "/.gem/credentials",
    "/.kube/config",
    "/.docker/config.json",
    "/.cargo/credentials",
    "/.codex/auth.json",
    "/gh/hosts.yml",
    "/.memward/",
    "/.claude-mem/settings.json",
    "/run/secrets/",
    "/etc/shadow",
];
/// Files that are made to be committed, and the names in code that only look like an env file.
const HARMLESS_ENDS: &[&str] =
    &[".example", ".sample", ".template", ".dist", ".pub", "process.env", "meta.env", "self.env", "this.env"];

pub fn is_credential_file(path: &str) -> bool {
    let path = format!("/{}", path.to_ascii_lowercase());
    let name = path.rsplit('/').next().unwrap_or_default();
    let known = NAMES.contains(&name)
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDS.iter().any(|end| name.ends_with(end))
        || PLACES.iter().any(|place| path.contains(place))
        || (path.contains("/secrets/") && name.ends_with(".txt"));
    known && !HARMLESS_ENDS.iter().any(|end| name.ends_with(end))
}

/// Takes out of `call` whatever it read from, or wrote to, a credential file.
pub fn withhold(call: &mut ToolCall) {
    let words = call.input.split(|c: char| c.is_whitespace() || "\"'`=<>|;&(),:*".contains(c));
    let named = words.filter(|_| call.class != ToolClass::Edit).find(|word| is_credential_file(word)).map(String::from);
    if call.files.keys().any(|path| is_credential_file(path)) {
        (call.input, call.output) = (String::new(), WITHHELD.into());
    } else if let Some(file) = named {
        let without_stderr = call.input.replace("2>", "");
        let may_write = without_stderr.contains(['>', '\n'])
            || ["tee ", "sed ", "perl ", "set "].iter().any(|tool| call.input.contains(tool));
        if may_write || matches!(call.class, ToolClass::Mcp | ToolClass::Unknown) {
            call.input = format!("{} … {file}", call.input.split([' ', '\n', ':']).next().unwrap_or_default());
        }
        call.output = WITHHELD.into();
    } else if matches!(call.class, ToolClass::Search | ToolClass::Shell) {
        call.output = without_credential_lines(&call.output);
    }
}

/// Drops grep's lines from such a file, and a diff's section on one.
fn without_credential_lines(output: &str) -> String {
    let mut in_section = false;
    let keep = |line: &&str| {
        if let Some(heading) = ["diff --git ", "File: ", "==> "].iter().find_map(|start| line.strip_prefix(start)) {
            in_section = heading.split_whitespace().any(is_credential_file);
        }
        // grep ends a path with a colon on a match, and with a dash on a line of context.
        let start = memward_protocol::text::head(line, 200);
        let from_one = start
            .match_indices([':', '-'])
            .take(8)
            .any(|(end, _)| !start[..end].contains(' ') && is_credential_file(&start[..end]));
        !in_section && !from_one
    };
    output.split_inclusive('\n').filter(keep).collect()
}
