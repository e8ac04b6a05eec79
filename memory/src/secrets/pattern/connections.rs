//! Credentials in URLs, connection strings and headers.

use super::{Rule, Takes, rule};

pub const RULES: &[Rule] = &[
    // The password runs to the last `@`, because people leave that character unescaped.
    rule(
        &["://", r":\/\/"],
        r#":(?://|\\/\\/)(?:[^\s:/@"'`]*(?:@[\w.-]+)?:([^\s/"'`]+|[A-Za-z+][\w+=]*/[\w+/=]+)|([\w-]{32,}))@[\w\[$\{]"#,
        &["postgres://app:«p@ss:w0rd»@db:5432/app", "redis://:«abc»@cache", "https://«{40}»@example.com/a.git"],
    ),
    // A token may stand where the user does, with no password or a fixed one.
    rule(
        &["://", "curl"],
        r#"://([\w.%+=~-]{12,})(?::[^\s/@"'`]*)?@[\w\[$\{]|\s(?:-u ?|--user[ =])["']?([\w.+=~-]{12,}):"#,
        &[
            "https://«Xk2fLq7B{12}»@example.com/a.git",
            "https://«Xk2fLq7B{12}»:@example.com",
            "curl -u «Xk2fLq7B{12}»: a",
        ],
    )
    .taking(Takes::Random),
    // A database's URL has no `@` in its path, so there the password may hold a `/`, unless it reads as a port.
    rule(
        &["postgres", "mysql", "mariadb", "mssql", "mongodb", "redis", "amqp"],
        concat!(
            r"\b(?:postgres(?:ql)?|mysql|mariadb|mssql|mongodb|rediss?|amqps?)(?:\+\w+)?://[\w.%-]*:",
            r#"(\d*[^\d\s/,?@"'`\\][^\s@"'`\\]*)@[\w\[$\{]"#,
        ),
        &["postgres://u:«a/b#{14}»@db/x", "mongodb+srv://u:«1a/?b»@db"],
    ),
    rule(
        &["@tcp(", "@unix("],
        r#"[\w}]:([^\s/"'`][^\s"'`]*)@(?:tcp|unix)\("#,
        &["root:«{14}»@tcp(db:3306)/shop", r#"sql.Open("mysql", "root:«p@ss»@unix(/run/db)/shop")"#],
    ),
    rule(
        &["sqlplus", "expdp", "impdp", "jdbc:oracle:"],
        r#"\b(?:(?:sqlplus|expdp|impdp)(?: -\w+)* ["']?|jdbc:oracle:\w+:)\w+/([^\s@"'`\\]+)"#,
        &["sqlplus scott/«{14}»@orcl", "sqlplus -S sys/«tiger» as sysdba", "jdbc:oracle:thin:scott/«tiger»@db:1521"],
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
];
