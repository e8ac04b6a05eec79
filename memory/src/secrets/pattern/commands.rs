//! Passwords that a program takes in a short flag, by position or from a pipe.

use super::{Rule, rule};

pub const RULES: &[Rule] = &[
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
        &["--password-stdin", "--with-token"],
        concat!(
            word_after!(r#"\b(?:echo|printf)(?: -n| ["']?%s(?:\\n)?["']?)? "#),
            r#"(?:\\?["'])? *\|[^\n|;&]*--(?:password-stdin|with-token)"#,
        ),
        &["echo «{14}» | docker login --password-stdin", "printf '%s' '«a b»' | gh auth login --with-token"],
    ),
    rule(
        &["gh secret set "],
        word_after!(r"\bgh secret set(?: [^\n|;&]*?)? (?:--body[ =]|-b ?)"),
        &["gh secret set DB_PASS --body «{14}»", r#"gh secret set DSN -R a/b -b"«a b»""#],
    ),
    rule(
        &["htpasswd"],
        word_after!(r"\bhtpasswd (?:-[a-zA-Z]*(?:n[a-zA-Z]*b|b[a-zA-Z]*n)[a-zA-Z]*|-[a-zA-Z]*b[a-zA-Z]* \S+) \S+ "),
        &["htpasswd -bc users ann «hunter»", "htpasswd -nbB ann '«a b»'"],
    ),
    rule(&["sqlcmd"], word_after!(r"\bsqlcmd(?: [^\n|;&]*?)? -P ?"), &["sqlcmd -S db -U sa -P «{14}» -Q go"]),
    rule(
        &["storepass ", "keypass "],
        word_after!(r"\s-(?:src|dest)?(?:store|key)pass "),
        &["keytool -list -storepass «{14}» -keypass «changeit»"],
    ),
    rule(
        &["ldap"],
        word_after!(r"\bldap(?:search|add|modify|delete|passwd|whoami)(?: [^\n|;&]*?)? -w ?"),
        &["ldapsearch -D cn=ann -w «{14}» -b dc=example"],
    ),
];
