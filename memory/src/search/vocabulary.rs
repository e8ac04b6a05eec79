//! What is known of English words beyond their stems: which say little, and which say the same.

use crate::terms;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// Words with which any task is asked for. That a record has them too says little.
const TASK_WORDS: &str = "add between carry change check code commit continue create difference draft explain file find fix \
    function generate get give go help implement keep last let like list look make need new next please pull push put read \
    redo revert run see set show something start take tell thing think time try turn undo up update use want way well work \
    write";

/// The words of version control and of reviews, in which chores are ordered.
const CHORE_WORDS: &str = "address amend branch checkout comment commit conflict draft feedback force git github issue main master \
    merge onto open origin parent pr prs pull push ready rebase request resolve review squash stage stash switch upstream";

/// The words of each group stand for one another in talk about software.
const SYNONYMS: &str = "auth authentication login signin, authorization permission access privilege, \
    config configuration setting option preference, db database, env environment, repo repository, dir directory folder, \
    doc documentation docs, dependency package library crate module, param parameter argument flag, \
    error failure exception fault, bug defect regression, crash panic die abort segfault, hang freeze stall stuck, \
    slow latency sluggish, fast quick speed performance, memory ram heap oom, cpu processor core, disk storage, \
    delete remove drop erase purge, stop halt kill terminate, begin launch boot startup, restart reboot reload recycle, \
    resume continue, cancel abort, undo revert rollback, deploy release ship publish rollout, upgrade bump, \
    install setup, build compile, fetch download retrieve, send post submit deliver, receive arrive, save store persist, \
    duplicate twice double repeat, concurrent parallel simultaneous, flaky intermittent spurious sporadic, \
    limit cap maximum max quota, minimum min threshold floor, timeout deadline, wait delay sleep, expire ttl stale, \
    schedule cron periodic, retry resend redeliver, reject refuse deny block, allow permit accept tolerate, \
    enable activate, disable deactivate, validate verify, secret credential password, encrypt cipher, \
    endpoint route handler, url address link, request call, response reply answer, notification alert webhook, \
    email mail, text wording copy, image picture photo, icon logo, color colour, page screen view, \
    column field attribute, row record entry, migration schema, query sql, job task worker, queue backlog, log trace, \
    mock stub fake, test spec, user customer client account, server backend, frontend ui interface, device phone mobile, \
    big large huge, small tiny, missing absent gap, empty blank, wrong incorrect invalid, old legacy deprecated, \
    rule convention policy, reason cause, encoding charset, timezone tz, id identifier, size length";

pub fn is_task_word(term: &str) -> bool {
    static STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| terms::meaningful(TASK_WORDS));
    STEMS.contains(term)
}

pub fn is_chore_word(term: &str) -> bool {
    static STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| terms::meaningful(CHORE_WORDS));
    STEMS.contains(term)
}

/// Stems in, stems out.
pub fn synonyms(term: &str) -> &'static [String] {
    static OTHERS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
        let mut others = HashMap::<String, Vec<String>>::new();
        for group in SYNONYMS.split(',').map(terms::meaningful) {
            for stem in &group {
                others.entry(stem.clone()).or_default().extend(group.iter().filter(|other| *other != stem).cloned());
            }
        }
        others
    });
    OTHERS.get(term).map_or(&[], Vec::as_slice)
}
