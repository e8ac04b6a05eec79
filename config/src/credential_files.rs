//! The files that exist to hold secrets, told by their paths. They are neither captured nor served as code.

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
