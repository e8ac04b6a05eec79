//! The turns of phrase by which people mark a finding, a decision, a chore or a rule.
//!
//! They are mostly English. In another language the conversation is kept and found just as well, but a record's title
//! and type then come from the shape of the text and from what the turn did.

use memward_protocol::record::Concept;
use regex::Regex;
use std::sync::LazyLock;

macro_rules! cues {
    ($($name:ident = $pattern:expr, as in $example:literal, not in $counter:literal;)+) => {
        $(pub static $name: LazyLock<Regex> = LazyLock::new(|| compile($pattern));)+

        #[test]
        fn each_cue_finds_its_example_and_not_its_counterexample() {
            $(assert!($name.is_match($example) && !$name.is_match($counter), stringify!($name));)+
        }
    };
}

/// ASCII classes and word boundaries keep the fast engine in use on any text, and compile in a fraction of the time.
fn compile(pattern: &str) -> Regex {
    let ascii = pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z0-9_]").replace(r"\d", "[0-9]");
    Regex::new(&format!("(?i){ascii}")).expect("a test compiles every cue")
}

cues! {
    // What kind of work a turn did.
    BUG = r"\b(fix(e[sd]|ing)?|bugs?|broken?|breaks|crash[a-z]*|fail(s|ing|ure)|errors?|regression|wrong|incorrect|leak(s|ing)?|flaky|hangs|race|root cause|culprit|(does|is)(n't| not) work[a-z]*)\b|修复|修正|corrig|behob",
        as in "the login test keeps failing", not in "add a prefix option";
    FEATURE = r"\b(add(s|ed)?|implement[a-z]*|creat(e|ed)|introduc[a-z]+|build|support for|we need|new)\b|添加|新增|追加|ajout",
        as in "Added a CSV export", not in "bump the address limit";
    REFACTOR = r"\b(refactor[a-z]*|renam(e|ed|ing)|extract(ed)?|clean(ed)? ?up|simplif[a-z]+|restructur[a-z]+|reorgani[sz][a-z]+|deduplicat[a-z]+|tidy)\b|重构",
        as in "rename the helper", not in "name the new field";
    DECISION = r"\b(chose|decided|(design|the) decision|went with|settled on|opted|rejected|agreed|deliberate(ly)?|intentional(ly)?|on purpose|by design|switch(ed|ing) (to|from|over)|(we|i)('ll| will) (use|go with|keep)|let's (use|go with))\b|决定|採用|choisi|entschied",
        as in "I chose SQLite over Postgres", not in "the chooser opens";

    // What a sentence tells a later reader.
    TRADE_OFF = r"\b(trade-?offs?|downside|drawback|at the cost of|the cost is|considered|rejected)\b",
        as in "The downside is a slower start", not in "it costs nothing";
    REASON = r"\b(because|since (the|it|we|they|there|this|that|[a-z_`]+ (is|are|was|does|has|can)[a-z]*)|to (avoid|prevent)|so that|the reason|caused by|due to|c[ao]mes? from|turn(s|ed) out|which (means|is why)|that's why)\b|因为|parce que|weil",
        as in "It fails because the port is taken", not in "It fails on Mondays";
    CAUSE = r"\b(found (it|the (bug|issue|problem|cause|culprit))|root cause|(the|real|actual) (issue|problem|bug|cause|culprit|catch) (is|was)|turn(s|ed) out|caused by|that explains|key insight|i see the (issue|problem|bug))\b",
        as in "Found it: the cache never evicts", not in "I found three files";
    GOTCHA = r"\b(gotcha|beware|careful|caveat|pitfall|trap|silently|must not|only (works|supports)|watch out|surprising(ly)?|workaround|refuses|(does|do)(n't| not) (support|respect|honou?r)|limitation)\b",
        as in "The parser silently drops blank rows", not in "The parser drops blank rows";
    CHANGE = r"\b(now|no longer|instead of|rather than)\b|^((i|we)('ve| have)? )?(added|removed|renamed|replaced|moved|changed|fixed|split|switched|extracted|implemented|introduced|deleted|dropped|reverted|made)\b|\b(has|have) been\b",
        as in "Totals are now kept in cents", not in "Totals are kept in cents";
    CONSTRAINT = r"\b(instead of|rather than|no longer|must|never|always|only|requires?|by (replacing|using|moving|switching))\b|, (not|so)\b",
        as in "Totals use cents, not floats", not in "Totals use cents";
    DEAD_END = r"\b(ruled? (that |it |this )?out|dead end|red herring|misdiagnos[a-z]+|(was|were) wrong about|(not|wasn't|isn't) (the|to) (cause|culprit|problem|blame)|(did not|didn't|does not|doesn't) help|made no difference|had no effect)\b|排除",
        as in "I suspected the cache, but that is ruled out", not in "I suspected the cache";
    SUSPICION = r"\b(suspect(s|ed)?|likel(y|iest)|probably|my guess|hypothesis|(may|might|could) be|i think|seems?|maybe|perhaps)\b",
        as in "The likeliest cause is the cache", not in "The cause is the cache";
    LEFT_TO_DO = r"\b(next steps?|to-?do|follow-?ups?|remaining (work|steps?|tasks?)|still (needs?|has to|have to|open|missing|fail[a-z]*)|not (yet|done|verified|tested|implemented)|(have|has)(n't| not) (yet|been)|left to do|before (deploy|merg|releas)[a-z]*)\b",
        as in "The docs still need a section on it", not in "The docs have a section on it";

    // What says nothing to a later reader.
    QUESTION = r"[?？][^a-z0-9]*$|^((and|also|but|so|ok),? )?(what|which|why|how|who|where|(do|does|did|can|could|should|is|are) (we|you|i|it|there))\b",
        as in "and which port do we use", not in "when you add a port, tell ops";
    NO_SUBJECT = r"^((so|but|and|also|now|then),? )?(it|its|this (is|was|means|way|will|should|would|makes|ensures|[a-z]+s (the|a|an|that|all|us|you))|that|they|these|those|both|there|here|same|all (of )?(these|those|three|four|five)|everything|nothing|neither|either|otherwise|which)\b|^then\b",
        as in "It ignored the quantity", not in "Items ignored the quantity";
    NUMBERED = r"#\d|\b(option|step|task|item|point|scenario|phase|approach|test|checkpoint|session|case|issue)s? [0-9a-d]\b|\bp[0-3]\b|\blines? \d|\.[a-z]+:\d|\b([0-9]+[a-f]|[a-f]+[0-9])[0-9a-f]{5,}\b|\b\d{7,}\b",
        as in "Option 2 is the simplest", not in "Two retries are enough";
    IN_PASSING = r"\b(my|me|currently|already|still|actually|just|fine|here|yet|again|too|tests?|technically)\b|_test\.|(?-i:\bTest[A-Z])|^(since|and|but|if|with|for|so)\b",
        as in "That part is already fine", not in "The cache never evicts";
    NEEDS_CONTEXT = r"\b(this|these|those|the (last|other|same|new|old|current|original|existing|proposed)) \w|^(the|my) (fix|change|test|tests|pr|commit|plan|review|comment|diff|code|logic|error|bug|only|most|key|main|difference)\b|^(each|just|uses|with)\b",
        as in "The most useful is the last one", not in "Sessions are tied to commits";
    HYPOTHETICAL = r"\b(would|wouldn't|could|should|might|will|we'd|you'd|needs? to|recommend[a-z]*|suggest[a-z]*|propos[a-z]+)\b|^if\b",
        as in "A queue would be simpler", not in "A queue is simpler";
    NARRATION = r"\b(let me|let's|i('ll| will|'m going to| am going to|'m using| need to| should| want to|'d)|we('ll)? need to)\b|^(now|next|first|then|finally),? (i |add|update|run|check|fix|create|write|remove|for |the tests?|to )|^(now )?i (have|understand|see|can see)\b|^(looking|checking|running|reading|starting|updating|adding|fixing|waiting|moving on|got it|need to|i lean|my instinct|and separately)\b",
        as in "Now let me read the parser", not in "The parser now reads quotes";
    TO_THE_USER = r"\b(you|your|you're|you'll|you'd|want me to|shall i|let me know|feel free|anything else|happy to)\b",
        as in "Want me to push it", not in "The young process wins";
    ANNOUNCEMENT = r"\b(here('s| is| are)|the following|as follows|(a|in|the) (\w+ )?summary of|(see|as|the|shown|described|listed) (\w+ )?(below|above))\b($|[^ ]| [^0-9])|^(summary|in summary|based on)\b|\b(below|above)[.:]?$|^(the )?(\w+ )?(fix|fixes|changes?|implementation|refactor(ing)?|tasks?|work|plan|review|feature) (is|are|was|were|has been|have been|looks?) (now )?(complete|done|ready|applied|in place|made|finished|implemented|correct|good|simple|straightforward|minimal|working)\b|\b(is|are) (now )?(complete|done)$|\b(implemented|completed|updated|written|created) the plan\b|^implementation complete|\bfound no\b|^(i('ve| have)? )?(also )?fixed (the|a|all|both|two|three|four|\d+) (\w+ )?(bugs?|issues?|problems?|errors?)( in [^ ]+)?[.:!]?$|^(all|both) \w+ (\w+ )?(issues|tasks|items|comments|findings|fixes)\b|^the changes span|^ready for\b|^((i|we)('ve| have)? )?(made|found|did|done|completed|applied|addressed|identified) (a |all |the |both )?(\w+ ){0,2}(changes?|fixes|issues|improvements|things|audit|review|comments)\b|^(good|great|fair|nice|excellent) (luck|points?|questions?|catch(es)?|ideas?)\b|^(written to|now on|on branch|run (it )?with|updated to|changed to|code location|location|files? (changed|modified|created)|tests? (added|updated|fixes|coverage)|looks like)\b|\b(plan|doc|document|description) (is|has been) (now )?(updated|written|detailed|saved)\b|\balready (done|fixed|addressed|handled)\b|\bwe just (fixed|did|made)\b|\bconfirms (the|my|this)\b|^since [^,]*$|\b(is|are|that's|looks?) (now )?(fine|clean|good|correct|ok)[.!]?$",
        as in "Here is what I changed", not in "The header is what changed";
    ROUTINE = r"\b((tests?|checks?|lint|linter|linting|builds?|ci|suite|cases|everything|all)\b[^.]{0,30}\b(pass(es|ed|ing)?|green|clean(ly)?|succeed(s|ed))|0 issues|compiles|up.to.date|committed (as|and|to|in|with)|pushed|rebased|cherry-picked|ready (to|for) (merge|review|commit|push|go)|working (tree|directory) is clean|(pr|pull request)\b[^.]{0,24}\b(created|opened|updated|merged|is up)|(created|opened|updated) (the |a )?(draft )?(pr|pull request|branch)|merge conflicts?|conflicts? (are |is )?resolved|resolved (the |all |both )?(\w+ )?conflicts?|replied|replies|reply (went|posted)|threads?\b[^.]{0,30}\b(resolved|addressed|unresolved|responded)|plan (complete|is ready)|saved to)\b|^(committed|merged|staged|amended)\b|https?://",
        as in "All 24 tests pass.", not in "The pass is skipped.";
    UPKEEP = r"\b(lint[a-z]*|unused|imports?|gofmt|formatting|typos?|compil[a-z]+|the tests?|test (case|file|setup|helper|expect[a-z]*|fail[a-z]*)s?|my (test|edit|change)s?|assertions?|comments?|reviewers?)\b",
        as in "The linter wants the import gone", not in "The importer wants a date";
    OPENER = r"^((done|ok(ay)?|yes|yep|yeah|that's it|changed behaviou?r|no|right|correct|exactly|agreed|sure|absolutely|great|good|perfect|excellent|interesting|ah|aha|hmm|wait|actually|fixed|settled|confirmed|so|now|(good|great|fair|nice) (catch|point|question|call|idea)|you('re| are) (absolutely |completely )?(right|correct)|(i )?found (it|the \w+)|(now )?i see( the \w+)?|(the )?(root cause|problem|issue|bug|fix|solution|cause|result|answer|short answer|summary|bottom line|key insight|note|tl;dr|before|after|verdict))( ?[,:!—–]| -) +|(the )?(real |actual )?(issue|problem|bug|root cause|key insight) (is|was)( that|:) +|(it )?turns out( that)? +|so +|but +|however, +|looking at [^,]{1,40}, +)+",
        as in "Good catch — the cache never evicts", not in "Goods never expire";
    SMALL_TALK = r"^[^\pL\pN]*((thanks?( you)?|thx|ok(ay)?|yes|yep|yeah|no|nope|sure|great|good|nice|cool|perfect|done|hi|hello|hey|morning|bye|please|continue|go (on|ahead)|proceed|sounds|looks|lgtm|do it|a lot|that's|all|merci|danke|gracias)\b[^\pL\pN]*)+$",
        as in "ok, sounds good. thanks!", not in "thanks, now fix the login";

    // Whether a prompt leans on the conversation in which it stands.
    REPLY = r"^[^\pL\pN]*((ok(ay)?|yes|yep|yeah|yup|no|nope|but|also|and|so|hm+|mh+|ah|oh|eh+|now|then|next|still|again|good|great|cool|nice|thanks|sorry|wait|right|sure|fine|that|agreed|actually|go with|do it)\b|\d+[.)])",
        as in "hmm, try the other one", not in "notarization failed twice";
    ASKS_WHY = r"\b(why|how (do|does|did|should|are|is)|(do|should) we|(what|which) (is|are|was|branch))\b",
        as in "do we squash or rebase", not in "rebase onto main";
    POINTS_AT_THE_SCREEN = r"\b(this|these|those|that one|here|above|you just|you (added|made|wrote|did|proposed|touched|said)|your (last|previous|change[a-z]*)|(can|could) (you|we)|also|one more|let's|option \d)\b",
        as in "swap the cases that you just wrote", not in "swap the cache for a queue";

    // Whether the user states a rule.
    FROM_NOW_ON = r"\b(from (now|here|today) on(wards?)?|going forward|henceforth|as a (general )?rule|for (all )?future (sessions|work|changes|commits|prs|reference))\b|^(in (the )?future|next time|(a |one |new |general |house |team |standing )*rule( for [a-z ]{1,24})?:)|^in this (repo|repository|project|codebase),? (we |always |never |please |use |don't |do not )|\b(always|never)\b.*\bin this (repo|repository|project|codebase)\b|^(whenever|every time|any ?time) you\b|désormais|dorénavant|ab jetzt|ab sofort|a partir de ahora|de ahora en adelante|以后|从现在|今後|앞으로",
        as in "from now on, use tabs", not in "this breaks in the future";
    ALWAYS_OR_NEVER = r"^((you (should|must) |i want you to |make sure (you|to) )?(always|never)|do(n'?t| not) ever) [a-z]+\b",
        as in "Never push to main", not in "we never get the mail";
    NO_ORDER = r"^(always|never) (mind|the|a|an|seen|heard|been|had|got|again|ending|[a-z]+[a-rt-z]s|[a-z]+[a-df-z]ed|[a-z]{3,}ing)\b|\b(will|would|is going to) (be|stop|fail|break|have)\b|\b(it|this|that) (should|will|must|would|can)\b",
        as in "never mind, run the tests", not in "never run the tests on main";
    PRODUCT_ORDER = r"\b(always|never|ever) (return|show|print|display|exit|throw|raise|render|fill|set|emit|respond|retry|include|sort|default|fall|send|redirect|warn|output|allow|block|store|answer|reply)\b",
        as in "Always return JSON", not in "Always rebase first";
    FOR_NOW = r"\b(this time|for now|just now|right now|today|(for|in|during) this (task|change|pr|session|one|step|function|file|test|case)|until (i|we)|yet)\b",
        as in "answer briefly this time", not in "answer briefly";
    REPORTED = r"\b(wrote|writes|says?|said|told me|suggests?|suggested|claims?|commented|reviewer|review comments?|feedback|getting|got this|see this|fix this|this (error|output|message|log|warning|comment)|the following)\b",
        as in "The reviewer wrote this", not in "Write the review";
    PROGRAM_OUTPUT = r"^\s*([$#%+|⎿⏺●❯]|//|--|\[|\{|<|at \w|\d{4}-\d\d-\d\d|[a-z ]{0,12}\b(warn(ing)?|error|err|fatal|info|hint|panic|deprecated)\b[^ ]{0,12}[:!]|[^ ]+:\d+|(low|medium|high) severity)",
        as in "npm WARN deprecated: this option will go", not in "warn me before you push";
    LEAD_IN = r"^((oh|ok|and|also|but|so|btw|fyi|ps|please|pls|important|remember|one more thing|by the way)[,:]? )+",
        as in "oh and btw, tabs only", not in "android builds need a key";
    POINTS_BACK = r"^(please )?remember (that|this)( please| for (the future|next time))?[.!]*$",
        as in "Remember that.", not in "Remember that totals are in cents.";
    DROPS_A_RULE = r"\b(forget|drop|ignore|scrap|cancel|remove|withdraw|disregard|lift)\b.{0,20}\b((that|the|my|this) (\w+ ){0,3}(rule|instruction)|what i (said|told you))\b|\b(rule|instruction)\b.{0,40}\b(no longer applies|does(n't| not) apply|is (gone|dropped|void))",
        as in "Forget that rule about main", not in "Forget the cache";
    PERMITS = r"\byou (can|may) (now|again|stop)\b|\byou (can|may)\b.*\b(now|again|from now on)\b|\b(no longer|(don't|do not) (need|have) to\b.*\bany ?more)\b|\bis (fine|ok|okay|allowed) (now|again)\b",
        as in "pushing directly is fine now", not in "pushing directly is fine";
    NEGATION = r"\b(never|don'?t|do not|stop|avoid|no more)\b",
        as in "don't use npm", not in "use npm";
}

pub fn concepts(text: &str) -> Vec<String> {
    let cued = [
        (&REASON, Concept::WhyItExists),
        (&GOTCHA, Concept::Gotcha),
        (&TRADE_OFF, Concept::TradeOff),
        (&FROM_NOW_ON, Concept::Pattern),
    ];
    cued.into_iter().filter(|(cue, _)| cue.is_match(text)).map(|(_, concept)| concept.to_string()).collect()
}
