//! The turns of phrase by which people mark a decision, a bug, a dead end or a rule.
//!
//! They are mostly English. In another language a record keeps its text and is found as well, but its type comes
//! from what the turn did rather than from what it said.

use memward_protocol::record::Concept;
use regex::Regex;
use std::sync::LazyLock;

macro_rules! cues {
    ($($name:ident = $pattern:expr, as in $example:literal, not in $counter:literal;)+) => {
        $(pub static $name: LazyLock<Regex> = LazyLock::new(|| {
            // ASCII word boundaries keep the fast engine in use on any text.
            Regex::new(&format!("(?i){}", $pattern.replace(r"\b", r"(?-u:\b)"))).expect("a test compiles every cue")
        });)+

        #[test]
        fn each_cue_finds_its_example_and_not_its_counterexample() {
            $(assert!($name.is_match($example) && !$name.is_match($counter), stringify!($name));)+
        }
    };
}

cues! {
    BUG = r"\b(fix(e[sd]|ing)?|bugs?|broken?|breaks|crash[a-z]*|fail(s|ing|ure)|errors?|regression|wrong|incorrect|leak(s|ing)?|flaky|hangs|race|root cause|culprit|(does|is)(n't| not) work[a-z]*)\b|修复|修正|corrig|behob",
        as in "the login test keeps failing", not in "add a prefix option";
    FEATURE = r"\b(add(s|ed)?|implement[a-z]*|creat(e|ed)|introduc[a-z]+|build|support for|we need|new)\b|添加|新增|追加|ajout",
        as in "Added a CSV export", not in "bump the address limit";
    REFACTOR = r"\b(refactor[a-z]*|renam(e|ed|ing)|extract(ed)?|clean(ed)? ?up|simplif[a-z]+|restructur[a-z]+|reorgani[sz][a-z]+|deduplicat[a-z]+|tidy)\b|重构",
        as in "rename the helper", not in "name the new field";
    DECISION = r"\b(chose|decided|decision|went with|settled on|opted|rejected|agreed|recommend|switch(ed|ing) (to|from|over)|(we|i)('ll| will) (use|go with|keep)|let's (use|go with))\b|决定|採用|choisi|entschied",
        as in "I chose SQLite over Postgres", not in "the chooser opens";
    TRADE_OFF = r"\b(trade-?offs?|downside|drawback|at the cost of|the cost is|considered|rejected)\b",
        as in "The downside is a slower start", not in "it costs nothing";
    REASON = r"\b(because|since|so that|the reason|caused by|due to|came from|turn(s|ed) out)\b|因为|parce que|weil",
        as in "It fails because the port is taken", not in "It fails on Mondays";
    GOTCHA = r"\b(gotcha|beware|careful|caveat|pitfall|trap|silently|must not|only works|watch out|surprising(ly)?|workaround|refuses)\b",
        as in "The parser silently drops blank rows", not in "The parser drops blank rows";
    DEAD_END = r"\b(ruled? (that |it |this )?out|dead end|red herring|(was|were) wrong about|(not|wasn't|isn't) (the|to) (cause|culprit|problem|blame)|(did not|didn't|does not|doesn't) help|made no difference|had no effect)\b|排除",
        as in "I suspected the cache, but that is ruled out", not in "I suspected the cache";
    SUSPICION = r"\b(suspect(s|ed)?|likel(y|iest)|probably|my guess|hypothesis|(may|might|could) be|i think)\b",
        as in "The likeliest cause is the cache", not in "The cause is the cache";
    QUESTION = r"[?？]$|^((and|also|but|so|ok),? )?(what|which|why|how|who|where|(do|does|did|can|could|should|is|are) (we|you|i|it|there))\b",
        as in "and which port do we use", not in "when you add a port, tell ops";
    NO_SUBJECT = r"^(it|its|this|that|they|these|those|both|there|here|also|so|but|and)\b",
        as in "It ignored the quantity", not in "Items ignored the quantity";
    LEFT_TO_DO = r"\b(next steps?|to-?do|follow-?ups?|remain(s|ing)|still (needs?|has to|have to|open|missing|fail[a-z]*)|not (yet|done|verified|tested|implemented)|(have|has)(n't| not)|left to do|before (deploy|merg|releas)[a-z]*)\b",
        as in "The docs still need a section on it", not in "The docs have a section on it";
    ROUTINE = r"\b(tests? (now |still |all )?pass(es|ed)?|all green|let me know|feel free|anything else|here(?:'s| is) (a summary|what))\b",
        as in "All 24 tests pass.", not in "The pass is skipped.";
    RULE = r"(^|[,:;]\s*|\b(and|also|please|but|so)\s+)((always|never)\s+\S+\s|(an? |one |new |general )*rule\b)|\b(we|you|i|should|must)\s+(always|never)\s|\b(from now on|going forward|in (the )?future|as a rule|(our|house|team) rule|convention|our policy|by policy|do(n'?t| not) ever|remember (that|to)|(keep|bear) in mind|for (the )?(future|record)|next time|(i|we) prefer|we (only |don'?t |do not )?use|in this (repo|project|codebase))\b|\b(every|all|any)\b[^.?]{1,60}\b(must|has to|have to)\b|\b(whatever|anything|everything|whenever|any ?time|every time) (we|you)\b[^.?]{1,60}\b(must|needs?|should|has to|goes|gets|make sure)\b|désormais|dorénavant|doi(t|vent) (jamais|toujours)|ab jetzt|ab sofort|a partir de ahora|以后|永远不要|今後|앞으로",
        as in "from now on, use tabs", not in "the import always crashes and never returns";
    NO_ORDER = r"\b(always|never) (mind|the same|seen|heard|been|had|got|(fail|work|happen|return|hang|get|give|break|say|show|run|start|end)s|crashes|finishes|worked|happened)\b",
        as in "never mind, run the tests", not in "never run the tests on main";
    POINTS_BACK = r"^(please )?(remember|note) (that|this)( please)?[.!]*$",
        as in "Remember that.", not in "Remember that totals are in cents.";
    ASIDE = r"^((and|oh|also|plus|ps|nb|note|reminder)\b)|\b(btw|fyi|by the way|oh and|heads.up|one more thing|so you know|(a)?round here)\b",
        as in "oh and check the logs", not in "check the logs and the config";
    LEAD_IN = r"^((oh|and|also|but|btw|fyi|ps|one more thing)[,:]? )+",
        as in "oh and btw, tabs only", not in "android builds need a key";
    IN_GENERAL = r"\b(every|any|anything|everything|whatever|whenever|nothing|only ever|we only|always|never|all (new|our))\b|(^|[,:;]\s*|\b(so|and)\s+)no \w+ (\w+ )?in\b",
        as in "anything that sends mail goes through the outbox", not in "the mail has no subject";
    CODE_NOTE = r"\b(?-i:TODO|FIXME|XXX|HACK|NOTE|WARNING)\b",
        as in "// TODO: nothing sends this yet", not in "let todo = list.first();";
    CONSTANT = r#"\b(?-i:[A-Z][A-Z0-9_]{3,})\b[^=(]{0,24}=[^=]|^"?[\w.-]+"?\s*[:=]\s*("|'|\d|true\b|false\b)"#,
        as in "const MAX_TRIES: u32 = 3;", not in "let tries = count(MAX_TRIES);";
    COMMENT = r"(^|\s)(//+|#|--|/\*+) \w",
        as in "x = 1  # in cents", not in "color: #fff;";
    DEFINITION = r"\b(def|fn|func|function|class|struct|enum|interface|trait|create (unique )?(table|index)|constraint) ",
        as in "pub fn total(cart: &Cart) {", not in "total(cart);";
    SMALL_TALK = r"^[^a-z0-9]*((thanks?( you)?|thx|ok(ay)?|yes|yep|no|nope|sure|great|good|nice|cool|perfect|hi|hello|hey|morning|bye|please|continue|go (on|ahead)|proceed|sounds|looks|lgtm|do it|a lot|that's|all|merci|danke|gracias)\b[^a-z0-9]*)+$",
        as in "ok, sounds good. thanks!", not in "thanks, now fix the login";
}

pub fn concepts(text: &str) -> Vec<String> {
    let cued = [
        (&REASON, Concept::WhyItExists),
        (&GOTCHA, Concept::Gotcha),
        (&TRADE_OFF, Concept::TradeOff),
        (&RULE, Concept::Pattern),
    ];
    cued.into_iter().filter(|(cue, _)| cue.is_match(text)).map(|(_, concept)| concept.to_string()).collect()
}
