//! Values that stand beside a secret-like name without being assigned to it.

use super::{Rule, Takes, rule};

const HINTS: &[&str] = &["pass", "pw", "psk", "secret", "token", "key", "credential"];

/// A name that may be a secret's, after the words that `$lead` allows.
macro_rules! name {
    ($($lead:literal)?) => {
        concat!("(?<name>", $($lead,)? r"[\w.-]*(?i:pass|pw|psk|secret|token|key|credential)[\w.-]*)")
    };
}

/// A label in bold and its colon, in either order.
macro_rules! bold_label {
    () => {
        concat!(r"\*\*`?", name!(r"(?:\w+ ){0,3}"), r"`?(?::\*\*|\*\*:)[ \t]*")
    };
}

pub const RULES: &[Rule] = &[
    rule(
        &[":**", "**:"],
        concat!(bold_label!(), r"`([^`\n]+)`"),
        &["- **Password:** `«{14}»`", "**Password**: `«swordfish»`", "**Staging API key:** `«{14}»`"],
    )
    .taking(Takes::Literal),
    rule(
        &[":**", "**:"],
        concat!(bold_label!(), r#"([^\s"'`\\]*[^\s"'`\\.,;)])"#),
        &["**Password:** «Xk2{11}», for now"],
    )
    .taking(Takes::Generated),
    // The closing `|` is left unread, because it may open the next pair of cells.
    rule(
        &["| "],
        concat!(r"\| +[*`]*", name!(r"(?:\w+ ){0,3}"), r":?[*`]* +\| +`?([^\s|`]+)`? "),
        &["| password | «Xk2{11}» |", "| db | **API key** | `«Xk2{11}»` |"],
    )
    .taking(Takes::Generated),
    // An assignment's name is one word, and `key` alone says too little.
    rule(
        &[" key: "],
        r#"\b(?<name>(?i:(?:api|access|secret) key)): `?([^\s"'`\\]*[^\s"'`\\.,;)])"#,
        &["API key: «Xk2{11}»", "Secret Access Key: `«Xk2{11}»`"],
    )
    .taking(Takes::Generated),
    // A prompt that shows its default.
    rule(
        &["]: "],
        concat!(name!(r"(?:\w+ )?"), r#" \[[^\[\]\n]*\]: ([^\s"'`\\]+)"#),
        &["AWS Secret Access Key [None]: «Xk2{11}»\nDefault region name [None]: eu-west-1"],
    )
    .taking(Takes::Generated),
    rule(
        &["define"],
        concat!(r#"(?:#[ \t]*define[ \t]+|\bdefine\( *\\*["'])"#, name!(), r#"(?:\\*["'], *|[ \t]+)"#, string!()),
        &["define('DB_PASSWORD', '«{14}»');", r#"#define WIFI_PASSWORD "«two words»""#],
    )
    .taking(Takes::Literal),
    rule(
        &["env"],
        concat!(
            r#"(?i:env)\w*(?:\.|(?:\.get)?[(\[]\\*["'])"#,
            name!(),
            r#"(?:\\*["'][)\]])?\s*(?:\|\||\?\?|\?:|or)\s*"#,
            string!()
        ),
        &[r#"process.env.DB_PASSWORD || "«{14}»""#, "os.environ.get('API_KEY') or '«hunter»'"],
    )
    .taking(Takes::Literal),
    rule(
        HINTS,
        concat!(r"\b(?:[sS]et|[wW]ith)", name!(), r"\(", string!(), r"\)"),
        &[r#"conn.setPassword("«{14}»")"#, "client.with_api_key('«hunter»')"],
    )
    .taking(Takes::Literal),
    // Two strings in a call may as well be two names.
    rule(
        HINTS,
        concat!(r#"\(\\*["']#?"#, name!(), r#"\\*["'], *"#, string!()),
        &[r#"req.Header.Set("X-Api-Key", "«Xk2{11}»")"#, r#"put(\"password\", \"«Xk2{11}»\")"#],
    )
    .taking(Takes::Generated),
    rule(
        &["value"],
        concat!(name!(), r#"\\*["'],?\s*(?:\\*["'])?(?i:(?:parameter)?value)(?:\\*["'])? ?[:=] ?"#, string!()),
        &[
            r#"{"name":"DB_PASSWORD","value":"«{14}»"}"#,
            r#"<add key="DbPassword" value="«{14}»" />"#,
            r#"<property name="password" value="«hunter»"/>"#,
        ],
    )
    .taking(Takes::Literal),
    // A property list, and the XML in which a name and its value are two elements.
    rule(
        &["</key>", "name>"],
        concat!(
            name!(r"(?:\w+ ){0,3}"),
            r"</(?:key|[\w-]*[nN]ame)>(?:\s|\\[nrt])*<(?:string|data|[\w-]*[vV]alue)>\s*([^<]*[^<\s])\s*</"
        ),
        &["<key>API_KEY</key>\n\t<string>«{14}»</string>", "<name>db.password</name><value>«a b»</value>"],
    )
    .taking(Takes::Literal),
    rule(
        &["name=", "key="],
        concat!(r#"\b(?:name|key)=\\*["']"#, name!(), r#"\\*["'][^<>]*>\s*(?:<value>)?([^<\s]+)\s*</"#),
        &[r#"<string name="maps_api_key">«Xk2{11}»</string>"#, r#"<entry key="db.password">«Xk2{11}»</entry>"#],
    )
    .taking(Takes::Generated),
    rule(
        &["</"],
        concat!(r"<(?:\w+:)?", name!(), r"(?: [^<>]*)?>\s*(?:<!\[CDATA\[)?([^<\s\]]+)(?:\]\]>)?\s*</"),
        &["<ApiToken>«Xk2{11}»</ApiToken>", "<password type=\"plain\">\n  <![CDATA[«Xk2{11}»]]>\n</password>"],
    )
    .taking(Takes::Generated),
    // An assignment that a formatter has wrapped.
    rule(
        HINTS,
        concat!(name!(), r#"["']?(?:: *[&\w<>' ]+)? *=>? *[(\\]? *\r?\n\s*"#, string!()),
        &["const apiKey =\n  \"«hunter»\";", "PASSWORD = (\n    '«a b»'\n)", "const TOKEN: &str =\n    \"«{14}»\";"],
    )
    .taking(Takes::Literal),
    // A string in a constructor may as well be the name of a variable to look up.
    rule(
        HINTS,
        concat!(name!(), r#"["']?(?:: *[&\w<>' ]+)? *(?::=|[:=])\s*(?:new )?(?:[\w:.\[\]]*\(\s*){1,3}"#, string!()),
        &[r#"password = SecretStr("«Xk2{11}»")"#, r#"secret := []byte("«Xk2{11}»")"#],
    )
    .taking(Takes::Generated),
    // A tool that takes a setting's name and its value as two arguments.
    rule(
        &["set ", "put ", "add "],
        word_after!(concat!(
            r#"\b(?:env|config|secrets?|variables?|vars?)[ :](?:set|put|add)(?: --?[\w-]+)* ["']?(?:[\w.-]+:)*"#,
            name!(),
            r#"["']? "#
        )),
        &["netlify env:set API_TOKEN «Xk2{11}»", r#"dotnet user-secrets set "Db:Password" "«Xk2{11}»""#],
    )
    .taking(Takes::Generated),
    rule(
        &["variable "],
        concat!(r#"variable \\*""#, name!(), r#"\\*" *\{(?:[^{}]|\{[^{}]*\})*?default *= *"#, string!()),
        &["variable \"db_password\" {\n  type    = string\n  default = \"«{14}»\"\n}"],
    )
    .taking(Takes::Literal),
    // YAML's value on a line of its own, and a directive as in Gradle. Both end their line, which prose does not.
    rule(
        HINTS,
        concat!(
            name!(),
            r"(?::[ \t]*(?:\r?\n|\\n)[ \t]+(?:",
            string!(),
            r#"|([^\s"'`\\]*[^\s"'`\\:,;]))|[ \t]+"#,
            string!(),
            r#";?)[ \t]*(?:$|[\r\n"]|\\[rn])"#,
        ),
        &[
            "db:\n  password:\n    «Xk2{11}»\n  user: ann",
            "api_key:\n  '«Xk2{11}»'",
            "+  storePassword \"«Xk2{11}»\"\n",
        ],
    )
    .taking(Takes::Generated),
    rule(
        &["requirepass", "masterauth"],
        word_after!(r"(?:^|[^A-Za-z ]|\\n|(?i:set) ) *(?<name>requirepass|masterauth)[ \t]+"),
        &["requirepass «{14}»", "port 6379\nmasterauth \"«a b»\"", "CONFIG SET requirepass «hunter»"],
    )
    .taking(Takes::Literal),
    rule(
        &["set -", "setx ", "setenv "],
        concat!(
            r"\b(?:set(?: -[gUl])? -[gUl]*x[gUl]*|setx(?: /[mM])?|setenv) ",
            name!(),
            // In fish a bracket starts a command.
            " (?:",
            string!(),
            r#"|([^\s"'`\\(][^\s"'`\\;]*))"#,
        ),
        &["set -x DB_PASSWORD «{14}»", "set -gx GITHUB_TOKEN '«abc»'", "setx API_KEY «{14}»"],
    )
    .taking(Takes::Literal),
    rule(
        HINTS,
        concat!(name!(), r#"(?:\\*["'])? *[:=] *'?\[(\s*\\*["'][^\[\]]*)"#),
        &[r#"API_KEYS=["«abc123def456»","«Xk2{11}»"]"#, "\"passwords\": [\n  '«Xk2{11}»',\n  'none'\n]"],
    )
    .taking(Takes::List),
];
