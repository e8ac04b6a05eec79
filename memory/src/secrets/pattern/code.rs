//! Passwords at a known place in a statement, a call or a file format.

use super::{Rule, rule};

pub const RULES: &[Rule] = &[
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
    rule(
        &["auth=(", "auth = (", "auth(", ".login("],
        concat!(r"(?:\bauth ?= ?|(?:Basic|Digest)Auth|\.login)\([^\n,()]+, *", string!(), r"\)"),
        &[r#"get(url, auth=("admin", "«{14}»"))"#, "HTTPBasicAuth(user, '«hunter»')", r#"smtp.login("ann", "«a b»")"#],
    ),
];
