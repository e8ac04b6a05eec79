//! The key formats we promise.
//!
//! A key is known by its prefix and shape alone. The catalogue also weighs entropy and exact length, which lets
//! through a key that was cut short or whose vendor has changed its format.

use super::{Rule, rule};

/// A key starts a word, or follows an escape such as `\n` or `%20`.
macro_rules! key {
    ($shape:literal) => {
        concat!(r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})(", $shape, ")")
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
    // Telegram's URLs glue the key to `bot`, so it need not start a word.
    rule(
        &[":AA"],
        r"(\d{6,}:AA[\w-]{30,})",
        &["use «7123456789:AA{33}».", "https://api.telegram.org/bot«7123456789:AA{33}»/getMe"],
    ),
    rule(&["sb_secret_"], key!(r"sb_secret_[\w-]{20,}"), &["(«sb_secret_{22}_{8}»)"]),
    rule(
        &["tskey-"],
        key!(r"tskey-[a-z]+-[A-Za-z0-9]{6,}-[A-Za-z0-9]{16,}"),
        &["«tskey-auth-k{10}CNTRL-{33}»", "«tskey-client-k{10}CNTRL-{32}»"],
    ),
    // Many identifiers start with `re_`, so here the lengths count.
    rule(&["re_"], key!(r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b"), &["use «re_{8}_{24}»."]),
];
