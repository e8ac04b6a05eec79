//! A repository's remote, as a fingerprint that is the same however the address is spelled.

use std::path::Path;

use memward_config::paths::resolve;
use memward_protocol::fingerprint;
use percent_encoding::percent_decode_str;

use super::config::Config;

/// The fingerprint of `origin`, or else of the first remote, of the git directory `common`.
pub fn of(common: &Path) -> Option<String> {
    let config = Config::read(&[common.join("config")]);
    let origin = config.entries("remote", "url").find(|entry| entry.subsection == "origin");
    let address = &origin.or_else(|| config.entries("remote", "url").next())?.value;
    if address.is_empty() {
        return None;
    }
    let address = expand_shorthand(address).unwrap_or_else(|| address.clone());
    Some(match host_and_path(&address) {
        Some((host, path)) => hex::encode(fingerprint(&[&plain_spelling(host, path)])),
        None => {
            let top = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common);
            for_folder(&resolve(&top.join(address.strip_prefix("file://").unwrap_or(&address))))
        }
    })
}

/// The fingerprint that a clone of this folder has for its remote.
pub fn for_folder(folder: &Path) -> String {
    hex::encode(fingerprint(&[without_suffix(&folder.to_string_lossy())]))
}

/// Applies the user's `insteadOf` to an address such as `gh:acme/shop`. One with a real host is left as it is, because
/// there the setting leads to a mirror that another machine may not use.
fn expand_shorthand(address: &str) -> Option<String> {
    host_and_path(address).filter(|(host, _)| !host.contains('.'))?;
    let config = Config::of_user();
    let matching = config.entries("url", "insteadof").filter(|entry| address.starts_with(&entry.value));
    let longest = matching.max_by_key(|entry| entry.value.len())?;
    Some(format!("{}{}", longest.subsection, &address[longest.value.len()..]))
}

/// Splits an address as git-fetch(1) does, and leaves out its credentials and port. Returns `None` for a local path.
fn host_and_path(address: &str) -> Option<(&str, &str)> {
    let (authority, path) = match address.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => address.split_once(':').filter(|(authority, _)| !authority.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?;
    let host = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(host, _)| host);
    // A query can hold a token too.
    Some((host, path.split(['?', '#']).next()?))
}

fn plain_spelling(host: &str, path: &str) -> String {
    let host = host.to_lowercase();
    // GitHub, GitLab, Bitbucket and Azure DevOps serve SSH under a second name.
    let host = ["www.", "ssh.", "altssh."].iter().find_map(|prefix| host.strip_prefix(prefix)).unwrap_or(&host);
    let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let parts = Vec::from_iter(without_suffix(&path).split('/').filter(|part| !matches!(*part, "" | "~")));
    let path = match parts[..] {
        // Azure DevOps has `v3/ORG/PROJECT/NAME` over SSH, and `ORG/PROJECT/_git/NAME` over HTTPS.
        ["v3", owner, project, name] | [owner, project, "_git", name] => [owner, project, name].join("/"),
        // Bitbucket Data Center has this part over HTTPS only.
        ["scm", owner, name] => [owner, name].join("/"),
        _ => parts.join("/"),
    };
    format!("{host}/{path}")
}

fn without_suffix(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_remote_comes_to_the_same_with_no_credential() {
        for (address, plain) in [
            ("https://github.com/acme/shop", "github.com/acme/shop"),
            ("https://dev:p@ss@www.GitHub.com:443/Acme/Shop.git/", "github.com/acme/shop"),
            ("https://github.com/acme/shop.git?token=dummy", "github.com/acme/shop"),
            ("git@github.com:acme/shop.git", "github.com/acme/shop"),
            ("github.com:/acme/shop", "github.com/acme/shop"),
            ("ssh://git@ssh.github.com:443/acme/shop.git", "github.com/acme/shop"),
            ("git://github.com/acme/shop.git", "github.com/acme/shop"),
            ("git@ssh.dev.azure.com:v3/acme/web%20shop/cart", "dev.azure.com/acme/web shop/cart"),
            ("https://acme@dev.azure.com/acme/web%20shop/_git/cart", "dev.azure.com/acme/web shop/cart"),
            ("https://git.example.com/scm/acme/shop.git", "git.example.com/acme/shop"),
            ("ssh://git@git.example.com:7999/acme/shop.git", "git.example.com/acme/shop"),
            ("ssh://[::1]/~/shop", "[::1]/shop"),
        ] {
            let (host, path) = host_and_path(address).unwrap();
            assert_eq!(plain_spelling(host, path), plain, "{address}");
        }
        for local in ["/srv/shop.git", "../shop", "./a:b", "file:///srv/shop"] {
            assert_eq!(host_and_path(local), None, "{local}");
        }
    }
}
