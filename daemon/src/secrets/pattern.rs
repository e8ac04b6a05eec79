//! Secrets that one regular expression describes: the key formats we promise, URLs, headers and short flags.
//!
//! A key is known by its prefix and shape alone. The catalogue also weighs entropy and exact length, which lets
//! through a key that was cut short or whose vendor has changed its format.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::{Span, ascii_regex, value};

pub struct Rule {
    /// The rule is compiled and run only on text that has one of these, in any letter case.
    hints: &'static [&'static str],
    /// The secret is the first group that took part in the match.
    pattern: &'static str,
    /// Text that the rule must scrub. The secret is between `«` and `»`, and `{N}` stands for N generated characters.
    #[cfg_attr(not(test), expect(dead_code))]
    pub examples: &'static [&'static str],
}

const fn rule(hints: &'static [&'static str], pattern: &'static str, examples: &'static [&'static str]) -> Rule {
    Rule { hints, pattern, examples }
}

/// A key starts a word, or follows an escape such as `\n` or `%20`.
macro_rules! key {
    ($shape:literal) => {
        concat!(r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})(", $shape, ")")
    };
}

/// One shell word after `$before`, without its quotes.
macro_rules! word_after {
    ($before:literal) => {
        concat!($before, r#"(?:\\?"([^"\\\n]+)|'([^'\n]+)|([^\s"'`\\-][^\s"'`\\]*))"#)
    };
}

pub const RULES: &[Rule] = &[
    rule(&["mw_", "mwr_"], r"(mw_[0-9a-f]{64,}|mwr_[0-9a-fA-F]{16,})", &["«mw_{64}»", "recover with «mwr_{64}»."]),
    rule(
        &["AKIA", "ASIA", "ABIA", "ACCA"],
        key!(r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
        &["«AKIA{0}IOSFODNN7EXAMPLE»"],
    ),
    // An AWS secret has no prefix, so outside an assignment it is known only by the id before it.
    rule(
        &["AKIA", "ASIA"],
        r"A[KS]IA[A-Z0-9]{16}[\s,:;|]+([A-Za-z0-9/+]{40})(?:$|[^A-Za-z0-9/+])",
        &["«AKIA{0}IOSFODNN7EXAMPLE»,«wJal/{35}»"],
    ),
    rule(
        &["sk-"],
        key!(r"sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{16,}|sk-[A-Za-z0-9]{20,}"),
        &["(«sk-ant-api03-{93}AA»)", "«sk-ant-oat01-{40}»", "«sk-proj-{74}_-{74}»", "«sk-{48}»", r"a\n«sk-or-v1-{64}»"],
    ),
    rule(
        &["AIza", "GOCSPX-", "ya29."],
        key!(r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}[\w-]"),
        &["«AIza{35}»,", "«GOCSPX-{28}»", "«ya29.{90}»"],
    ),
    rule(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9]{20}\w*)",
        &["«ghp_{36}»", "«ghs_{36}»", "«github_pat_{22}_{59}»"],
    ),
    rule(
        &["glpat-", "glrt-", "gldt-", "glptt-"],
        r"(gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.[0-9a-z]{2}\.?[0-9a-z]{7,9})?)",
        &["«glpat-{20}»", "«glpat-{40}.01.{9}»"],
    ),
    rule(&["xox", "xapp-"], key!(r"(?:xox[abeprsoc]|xapp)-\d[A-Za-z0-9-]{9,}"), &["«xoxb-1{11}-{12}-{24}»"]),
    rule(
        &["hooks.slack.com/", "/api/webhooks/"],
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,})|/api/webhooks/\d+/([\w-]{30,})",
        &["https://hooks.slack.com/services/«T{8}/B{8}/{24}»", "https://discord.com/api/webhooks/12/«{68}»"],
    ),
    rule(
        &["k_live_", "k_test_", "whsec_"],
        key!(r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/]{20,}"),
        &["«sk_live_{24}»", "«rk_test_{99}»", "«whsec_{32}»"],
    ),
    rule(
        &["npm_", "hf_", "pypi-Ag"],
        key!(r"npm_[A-Za-z0-9]{30,}|hf_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}"),
        &["«npm_{36}»", "«hf_{34}»", "«pypi-AgEIcHlwaS5vcmc{60}»"],
    ),
    rule(&["SG."], key!(r"SG\.[\w-]{16,}\.[\w-]{16,}"), &["«SG.{22}.{43}»"]),
    rule(&["AccountKey="], r"AccountKey=([A-Za-z0-9+/]{20,}=*)", &["AccountName=a;AccountKey=«/{85}==»;Endpoint=b"]),
    rule(&["AGE-SECRET-KEY-"], r"(AGE-SECRET-KEY-(?:PQ-)?1[A-Za-z0-9]{20,})", &["«AGE-SECRET-KEY-1{58}»"]),
    rule(
        &["eyJ"],
        key!(r"eyJ[\w-]{8,}=*\.[\w-]*=*(?:\.[\w-]+=*){1,3}|eyJ[\w-]{8,}\.eyJ[\w-]*"),
        &["«eyJ{17}.eyJ{40}.{43}».", "cut: «eyJ{17}.eyJ{9}»"],
    ),
    // The password runs to the last `@`, because people leave that character unescaped.
    rule(
        &["://", r":\/\/"],
        r#":(?://|\\/\\/)(?:[^\s:/@"'`]*(?:@[\w.-]+)?:([^\s/"'`]+|[A-Za-z+][\w+=]*/[\w+/=]+)|([\w-]{32,}))@[\w\[$\{]"#,
        &["postgres://app:«p@ss:w0rd»@db:5432/app", "redis://:«abc»@cache", "https://«{40}»@example.com/a.git"],
    ),
    rule(
        &["sig=", "signature=", "key=", "code=", "jwt=", "auth=", "sessionid="],
        r"(?i)(?:[?&]|&amp;)(?:sig|(?:x-amz-|x-goog-)?signature|key|code|jwt|auth|sessionid)=([\w%+/=.~-]{16,})",
        &["https://example.com/a?sv=2&sig=«{40}%3D»&se=3", "/callback?code=«{20}»"],
    ),
    rule(
        &["authorization"],
        concat!(
            r#"(?i)authorization(?:\\*["'])?\]?[ \t]*(?:=>|[:=,])[ \t]*(?:\\*["'])?"#,
            r#"(?:(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm)[ \t]+([\w+/=.~:|-]{3,}[\w=])"#,
            r#"|([\w+/=.~-]*\d[\w+/=.~-]{7,}|[\w+/=.~-]{7,}\d[\w+/=.~-]*))"#,
        ),
        &["-H 'Authorization: Bearer «abcdef»'", r#"{\"authorization\":\"Basic «YTpi»\"}"#, "Authorization: «{20}»"],
    ),
    rule(&["response="], r#", ?response=\\*"([0-9a-f]{32,})"#, &[r#"Digest username="ann", response="«{32}»""#]),
    rule(
        &["bearer "],
        r"(?i)\bbearer ([\w+/~-]*\d[\w+/=.~-]{11,}|[\w+/~-]{11,}\d[\w+/=.~-]*)",
        &["sent Bearer «{32}» twice"],
    ),
    rule(
        &["cookie"],
        concat!(
            r#"(?i)(?:set-cookie(?:\\*["'])?:[ \t]*(?:\\*["'])?[\w.-]+=([^\s;"'`\\]+)"#,
            r#"|(?:\bcookie(?:\\*["'])?\]?(?::| =)|--cookie)[ \t]*(?:\\*["'])?"#,
            r#"([\w.-]+=[^\s;"'`\\$\{][^\s;"'`\\]*(?:; ?[\w.-]+=[^\s;"'`\\]*)*))"#,
        ),
        &["Cookie: «sid=abc; theme=dark»\nHost: a", "Set-Cookie: sid=«abc»; Path=/"],
    ),
    rule(
        &["curl"],
        r#"\bcurl\b(?:[^\n|;]|\\\r?\n)*?\s(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])(?:\\?"[^\s:"]*:([^"\\\n]+)|'[^\s:']*:([^'\n]+)|[^\s:"']*:([^\s"'`\\/][^\s"'`\\]*))"#,
        &["curl -u ann:«b» https://example.com", "curl -s \\\n  --user 'ann:«two words»' example.com"],
    ),
    rule(
        &["mysql", "mariadb"],
        word_after!(r"\b(?:mysql|mariadb)[\w-]*(?:[ \t](?:[^\n|;&]|\\\r?\n)*?)?[ \t]-p"),
        &["mysql -u root -p«root» app", "mysqldump -p'«a b»' app"],
    ),
    rule(&["sshpass"], word_after!(r"\bsshpass[ \t]+-p[ \t]*"), &["sshpass -p «hunter» ssh -p 22 host"]),
    rule(
        &[" login ", "mongo"],
        word_after!(r"\b(?:(?:docker|podman|az|oc|registry) login|mongosh|mongodump)(?: [^\n|;&]*?)? -p[ =]"),
        &["docker login -u ann -p «hunter» example.com"],
    ),
    rule(&["redis-cli"], word_after!(r"\bredis-cli(?: [^\n|;&]*?)? -a "), &["redis-cli -h cache -a «hunter» ping"]),
    rule(&[" pass:"], word_after!(r"-pass(?:in|out|word)? pass:"), &["openssl rsa -passin pass:«hunter» -in a.pem"]),
    rule(
        &["configure set ", "config set "],
        word_after!(r"config(?:ure)? set \S*(?:secret_access_key|[tT]oken|password) "),
        &["aws configure set aws_secret_access_key «{40}»"],
    ),
    rule(
        &["identified ", "password '"],
        r"(?:(?i:identified (?:with \w+ )?by|(?:with|encrypted|login) password)|PASSWORD) '([^'\n]+)'",
        &["CREATE USER a IDENTIFIED BY '«hunter»';", "alter role a with password '«hunter»'"],
    ),
    rule(
        &["machine "],
        r"\bmachine \S+\s+login \S+\s+password (\S+)",
        &["machine example.com login ann password «hunter»"],
    ),
    rule(
        &["password>", "secret>", "token>", "apikey>"],
        r"(?i)<[\w:-]*(?:password|secret|(?:auth|access|session)token|apikey)>([^<\s]+)</",
        &["<password>«hunter»</password>"],
    ),
    rule(
        &["env(", "env.get(", "environ.get(", "setdefault(", "set_var("],
        r#"(?:[eE]nv|\.get|setdefault|set_var)\(["']\w*(?:PASSWORD|SECRET|TOKEN|API_KEY|SECRET_KEY|ACCESS_KEY)["'], *["']([^"'\n]+)["']"#,
        &[r#"os.Setenv("DB_PASSWORD", "«hunter»")"#],
    ),
];

/// Every hint in one automaton, and the rule that each belongs to.
static HINTS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let hints = RULES.iter().enumerate().flat_map(|(index, rule)| rule.hints.iter().map(move |&hint| (hint, index)));
    let (hints, owners): (Vec<_>, Vec<_>) = hints.unzip();
    let automaton = AhoCorasick::builder().ascii_case_insensitive(true).build(hints);
    (automaton.expect("a few dozen short hints fit in an automaton"), owners)
});

static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let (hints, owners) = &*HINTS;
    let mut tried = [false; RULES.len()];
    for hint in hints.find_overlapping_iter(text) {
        let index = owners[hint.pattern().as_usize()];
        if std::mem::replace(&mut tried[index], true) {
            continue;
        }
        let regex = COMPILED[index].get_or_init(|| ascii_regex(RULES[index].pattern));
        for groups in regex.captures_iter(text.as_bytes()) {
            let secret = groups.iter().skip(1).flatten().next().map(|group| group.range());
            spans.extend(secret.filter(|span| text.get(span.clone()).is_some_and(is_real)));
        }
    }
}

/// `Bearer $TOKEN` and `Bearer token` describe a header and give nothing away.
fn is_real(secret: &str) -> bool {
    !value::is_stand_in(secret) && !super::name::listed("token tokens header scheme authentication", secret)
}
