//! What a variable's, field's, header's or flag's name says about its value.

/// How much the value must look like a secret before it is taken for one.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `password`, `client_secret`, `GITHUB_TOKEN`: any literal, however weak.
    Credential,
    /// `token`, `pass`: also words of lexers and compilers, so a plain word does not count.
    Ambiguous,
    /// `app_key`, `auth`: only a random-looking value.
    Key,
}

/// Words that may follow the telling one, as in `API_KEY_PROD`.
const SUFFIXES: &str = "b64 base base64 dev hex live local new old plain prod production raw staging test value";
/// First words that make the name a switch.
const SWITCHES: &str = "allow ask has hide is needs no require requires show skip use with";
const CREDENTIAL_ENDINGS: &str =
    "password passwd passphrase passcode secret apikey secretkey accesskey privatekey authtoken accesstoken apitoken";
const TOKEN_OWNERS: &str = "access admin api app auth bearer bot ci client deploy gh github gitlab hf id npm oauth \
    personal private refresh registry secret security service session slack vault";
const KEY_OWNERS: &str = "access account admin api app application auth client consumer enc encryption hmac jwt \
    license master private recovery secret service shared signing subscription";
const PASS_OWNERS: &str = "admin auth database db email ftp key mail mysql pg proxy redis root smtp ssh store user";
/// Keys that index or identify something, and are often hashes.
const PLAIN_KEYS: &str = "cache dedup foreign hash host idempotency index lookup map object partition primary pub \
    public publishable row s3 sort";
const PLAIN_TOKENS: &str = "bos cancel cancellation continuation end eos next pad page pagination start sync unk";

/// Whether a list separated by spaces has `word`, in any letter case.
pub fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|entry| entry.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn classify(name: &str) -> Option<Kind> {
    let mut words = words(name);
    while words.last().is_some_and(|word| listed(SUFFIXES, word) || word.bytes().all(|byte| byte.is_ascii_digit())) {
        words.pop();
    }
    let last = words.pop()?.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
    if words.first().is_some_and(|word| listed(SWITCHES, word)) {
        return None;
    }
    let owner = words.last().copied();
    let owned_by = |list| owner.is_some_and(|owner| listed(list, owner));
    let upper_case = is_upper_case(name);
    match last.as_str() {
        "token" if owned_by(PLAIN_TOKENS) => None,
        "token" if upper_case || owned_by(TOKEN_OWNERS) => Some(Kind::Credential),
        "key" if owned_by(PLAIN_KEYS) => None,
        "key" if owned_by(KEY_OWNERS) => Some(Kind::Credential),
        "pass" | "pwd" | "pw" if owned_by(PASS_OWNERS) => Some(Kind::Credential),
        "pass" | "pwd" | "pw" if upper_case && owner.is_some() => Some(Kind::Credential),
        "sshpass" | "dbpass" | "requirepass" | "masterauth" | "storepass" | "keypass" | "psk" => Some(Kind::Credential),
        // In Kubernetes these hold the name of a secret.
        "secret" if owned_by("existing pull") => Some(Kind::Key),
        "token" | "pass" | "pwd" | "pw" | "credential" | "credentials" => Some(Kind::Ambiguous),
        "key" | "auth" => Some(Kind::Key),
        _ => CREDENTIAL_ENDINGS.split(' ').any(|ending| last.ends_with(ending)).then_some(Kind::Credential),
    }
}

pub fn last_word(name: &str) -> &str {
    words(name).pop().unwrap_or_default()
}

/// Written like an environment variable.
pub fn is_upper_case(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Splits snake, kebab, dotted and camel case, and the words of a label.
fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for part in name.split(['_', '-', '.', ' ']).filter(|part| !part.is_empty()) {
        let bytes = part.as_bytes();
        let mut start = 0;
        for at in 1..bytes.len() {
            let starts_word =
                !bytes[at - 1].is_ascii_uppercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if bytes[at].is_ascii_uppercase() && starts_word {
                words.push(&part[start..at]);
                start = at;
            }
        }
        words.push(&part[start..]);
    }
    words
}
