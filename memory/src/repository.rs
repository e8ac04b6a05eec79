//! Whether the repository in a folder is one that a project had there before.

use memward_protocol::project::Repository;

/// What is known of a project that has had the folder.
pub struct History {
    /// Its `.git` directory when it was last seen there.
    pub checkout: Option<String>,
    pub repositories: Vec<Repository>,
}

/// How well a repository fits a project, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Differs,
    NothingToCompare,
    /// It is the same `.git` directory, so its remote was changed or its history rewritten.
    Checkout,
    /// This outranks the directory, because one that was just made may only now have fetched an earlier project.
    RemoteOrCommit,
    RemoteOrCommitInCheckout,
    RemoteAndCommit,
}

impl History {
    pub fn fit(&self, seen: &Repository) -> Fit {
        let remote = agrees(&seen.remote, self.repositories.iter().map(|known| &known.remote));
        let commit = agrees(&seen.first_commit, self.repositories.iter().map(|known| &known.first_commit));
        let checkout = agrees(&seen.checkout, [&self.checkout]);
        match (remote, commit, checkout) {
            (Some(true), Some(true), _) => Fit::RemoteAndCommit,
            // Forks, and projects that were cloned from one template, share their first commit.
            (Some(false), _, Some(false)) => Fit::Differs,
            (Some(true), _, Some(true)) | (_, Some(true), Some(true)) => Fit::RemoteOrCommitInCheckout,
            (Some(true), _, _) | (_, Some(true), _) => Fit::RemoteOrCommit,
            (_, _, Some(true)) => Fit::Checkout,
            (Some(false), _, _) | (_, Some(false), _) => Fit::Differs,
            (None, None, Some(false)) if !self.repositories.is_empty() => Fit::Differs,
            (None, None, _) => Fit::NothingToCompare,
        }
    }
}

/// Returns `None` unless both sides are known.
fn agrees<'a>(seen: &Option<String>, known: impl IntoIterator<Item = &'a Option<String>>) -> Option<bool> {
    let seen = seen.as_ref()?;
    known.into_iter().flatten().map(|known| known == seen).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The three letters are the remote, the first commit and the checkout. A dash is unknown.
    fn repository(letters: &str) -> Repository {
        let part = |at: usize| Some(letters[at..=at].to_string()).filter(|letter| letter != "-");
        Repository { remote: part(0), first_commit: part(1), checkout: part(2) }
    }

    #[test]
    fn a_project_goes_on_until_something_shows_another_repository() {
        let cases = [
            ("a new clone", "abc", "abx", true),
            ("a shallow clone", "abc", "a-x", true),
            ("a new clone of a rewritten history", "abc", "axx", true),
            ("a copy with no remote", "abc", "-bx", true),
            ("a renamed remote", "abc", "xbc", true),
            ("a renamed remote, where directories have no birth time", "ab-", "xb-", true),
            ("a first commit that is amended and then pushed", "-bc", "xxc", true),
            ("a clone in place of an empty repository", "--c", "xxx", true),
            ("a fork", "abc", "xbx", false),
            ("another repository", "abc", "xxx", false),
            ("another, where directories have no birth time", "ab-", "xx-", false),
            ("another with no remote", "-bc", "-xx", false),
            ("another with no commit", "abc", "x-x", false),
            ("an empty one", "abc", "--x", false),
        ];
        for (what, before, now, goes_on) in cases {
            let mut known = repository(before);
            let checkout = known.checkout.take();
            let repositories = if known.is_unknown() { vec![] } else { vec![known] };
            let fit = History { checkout, repositories }.fit(&repository(now));
            assert_eq!(fit != Fit::Differs, goes_on, "{what}: {fit:?}");
        }
    }
}
