//! Whether two sentences are about the same rule.

use crate::{cues, terms};
use std::collections::HashSet;
use std::sync::LazyLock;

/// The words in which any rule is put.
const FRAME: &str = "always never ever going forward henceforth future rule instruction repo repository project codebase \
    please make sure must use using prefer instead rather avoid stop want next time whenever every forget drop ignore scrap \
    cancel withdraw disregard said told fine ok okay allowed longer anymore need";

/// Each group holds things of which a project uses one, so choosing one drops the others.
const RIVALS: &str = "npm pnpm yarn bun, pip poetry uv pipenv conda, tabs spaces, jest vitest mocha, pytest unittest, \
    rebase merge squash, black ruff autopep8, maven gradle, docker podman, single double, british american, \
    english german french spanish japanese chinese";

type Terms = HashSet<String>;

pub fn of(sentence: &str) -> Terms {
    static FRAME_TERMS: LazyLock<Terms> = LazyLock::new(|| terms::meaningful(FRAME));
    &terms::meaningful(sentence) - &FRAME_TERMS
}

/// Parts a rule into what it asks for and what it turns down, as in "use pnpm, not npm".
fn wanted_and_refused(rule: &str) -> (Terms, Terms) {
    let lower_case = rule.to_lowercase();
    match [", not ", " and not ", " instead of ", " rather than "].iter().find_map(|mark| lower_case.split_once(mark)) {
        Some((wanted, refused)) => (of(wanted), of(refused)),
        None => (of(rule), Terms::new()),
    }
}

/// What "use X for Y" chooses something for.
fn purpose(rule: &str) -> Option<Terms> {
    let lower_case = rule.to_lowercase();
    let (_, choice) = lower_case.split_once("use ")?;
    let (_, purpose) = choice.split_once(" for ").or(choice.split_once(" as "))?;
    Some(wanted_and_refused(purpose).0).filter(|terms| !terms.is_empty())
}

/// Whether the later rule takes the place of the earlier. Two that can both be followed both stay.
pub fn replaces(later: &str, earlier: &str) -> bool {
    static RIVAL_TERMS: LazyLock<Vec<Terms>> = LazyLock::new(|| RIVALS.split(',').map(terms::meaningful).collect());
    let (new, refused) = wanted_and_refused(later);
    let (old, _) = wanted_and_refused(earlier);
    let only_new = &new - &old;
    let only_old = &old - &new;
    let shared = new.intersection(&old).count();
    let are_numbers = |terms: &Terms| terms.iter().all(|term| term.bytes().all(|byte| byte.is_ascii_digit()));
    let says_it_again = shared > 0 && are_numbers(&only_old) && (are_numbers(&only_new) || shared >= 2);
    if says_it_again {
        return true;
    }
    if cues::NEGATION.is_match(earlier) || cues::NEGATION.is_match(later) {
        return false;
    }
    let is_rival = |group: &Terms| !only_new.is_disjoint(group) && !only_old.is_empty() && only_old.is_subset(group);
    !only_old.is_disjoint(&refused)
        || RIVAL_TERMS.iter().any(is_rival)
        || purpose(later).is_some_and(|purpose_now| Some(purpose_now) == purpose(earlier))
}

/// Which of the `rules`, oldest first, the sentence takes back.
pub fn withdrawn_by(sentence: &str, rules: &[&str]) -> Option<usize> {
    let named = of(sentence);
    let is_explicit = cues::DROPS_A_RULE.is_match(sentence);
    // "Forget that rule" means the last one.
    if is_explicit && named.is_empty() {
        return rules.len().checked_sub(1);
    }
    let overlaps = rules.iter().enumerate().filter_map(|(position, rule)| {
        let subject = of(rule);
        let shared = subject.intersection(&named).count();
        let is_meant = if is_explicit { 3 * shared >= named.len() } else { 2 * shared > subject.len() };
        (shared > 0 && is_meant).then_some((shared, position))
    });
    overlaps.max().map(|(_, position)| position)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_replaces_only_one_that_it_contradicts_or_repeats() {
        for (earlier, later, is_replaced) in [
            ("Always indent with tabs.", "From now on, indent with spaces.", true),
            ("Always use Sphinx for the docs.", "From now on use MkDocs for the docs.", true),
            ("Always use moment.", "From now on use dayjs instead of moment.", true),
            ("Always wrap lines at 80 columns.", "Always wrap lines at 100 columns.", true),
            ("Always sign your commits.", "Never sign commits.", true),
            ("Always run the linter before a commit.", "Always run the tests before a commit.", false),
            ("Always use tabs.", "Always use pnpm.", false),
            ("Never use yarn.", "Always use pnpm.", false),
            ("Always use npm in the docs folder.", "Always use pnpm in the app.", false),
        ] {
            assert_eq!(replaces(later, earlier), is_replaced, "{earlier} / {later}");
        }
    }

    #[test]
    fn a_withdrawal_takes_only_the_rule_that_it_names() {
        let rules = ["Always sign your commits.", "Never edit the lock file by hand."];
        assert_eq!(withdrawn_by("You no longer need to sign commits.", &rules), Some(0));
        assert_eq!(withdrawn_by("Forget that rule.", &rules), Some(1));
        assert_eq!(withdrawn_by("The file is no longer empty.", &rules), None);
        assert_eq!(withdrawn_by("Remove the firewall rule for port 80 from the config file.", &rules), None);
    }
}
