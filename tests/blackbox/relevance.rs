//! Recall gives how things ended, says what is stale, and is otherwise silent.

use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks, column};

const LOCKED: &str =
    "/tmp/run-17/store.py:40: could not open /var/lib/app/ledger: database is locked by another process";

/// Ordinary work on other subjects, so that a prompt has something to choose from.
fn busy_project() -> Sandbox {
    let sandbox = Sandbox::running();
    for subject in ["menu", "basket", "sitemap", "avatar", "newsletter", "voucher"] {
        let closing = format!("The {subject} code now lives in two modules.");
        sandbox.session(subject).turn(&format!("Split up the {subject} code"), &format!("{subject}.py"), &closing);
    }
    sandbox
}

fn given(sandbox: &Sandbox, prompt: &str) -> String {
    sandbox.flush();
    sandbox.memward(&["context", "--prompt", prompt]).text()
}

fn talk(sandbox: &Sandbox, session: &str, prompt: &str, answer: &str) {
    let session = sandbox.session(session);
    session.prompt(prompt);
    session.stop(answer);
}

#[test]
fn a_prompt_that_matches_the_start_of_a_discussion_is_given_its_end_and_a_later_return_leads() {
    let sandbox = busy_project();
    talk(
        &sandbox,
        "a",
        "Thumbnail uploads exhaust the worker memory. Ideas?",
        "The worker decodes whole thumbnail uploads, so a bigger machine is one way.",
    );
    talk(&sandbox, "a", "no, that costs too much", "Decoding in tiles keeps only one strip of pixels at a time.");
    sandbox.session("a").turn("ok, go with that", "decode.py", "Pictures are now decoded in tiles of 256 rows.");
    sandbox.session("a").turn(
        "Rename the invoice mailer class",
        "mail.py",
        "The invoice mailer is now called `Postman`.",
    );
    let question = "Why do thumbnail uploads exhaust worker memory?";
    let first = given(&sandbox, question);
    assert_has(&first, "tiles of 256 rows");
    assert_lacks(&first, "Postman");

    let closing = "Thumbnail uploads now go to the imaging service, and no longer exhaust any worker.";
    sandbox.session("b").turn("Hand the pictures over", "upload.py", closing);
    let second = given(&sandbox, question);
    assert!(second.find("imaging service").is_some_and(|at| Some(at) < second.find("256 rows")), "{second}");
    assert_has(&second, "earlier than #");
}

#[test]
fn a_short_reply_comes_with_what_it_answers() {
    let sandbox = busy_project();
    talk(&sandbox, "a", "What next?", "Shall I move the nightly reconciliation to midnight?");
    talk(&sandbox, "a", "no, the bank closes its clearing window at eleven", "Understood.");
    let given = given(&sandbox, "When does the bank close its clearing window?");
    assert_has(&given, "(the user said)\n  no, the bank closes");
    assert_has(&given, "reconciliation to midnight");
}

#[test]
fn a_chore_is_given_nothing_though_it_matches_an_earlier_one_and_context_says_why() {
    let sandbox = busy_project();
    let session = sandbox.session("a");
    session.prompt("rebase onto upstream and force push the feature branch");
    session.shell("git rebase upstream && git push --force", "");
    session.stop("Done.");
    talk(&sandbox, "b", "State of things?", "The draft PR stays unready until someone rebases it onto origin/main.");
    for prompt in [
        "rebase onto upstream and force push the feature branch",
        "rebase the draft PR onto origin/main please",
        "2",
        "yes, do that for the basket too",
    ] {
        assert_eq!(given(&sandbox, prompt), "", "{prompt}");
    }
    let why = |prompt: &str| sandbox.memward(&["context", "--why", "--prompt", prompt]).text();
    assert_has(why("Is the basket of apples heavier than the crate of pears?"), "this prompt needs");
    assert_has(why("Why was the voucher code split into two modules?"), "it matches with a score of");
}

#[test]
fn the_preview_is_empty_wherever_the_hook_would_be() {
    let sandbox = busy_project();
    let why =
        || sandbox.memward(&["context", "--json", "--prompt", "Why was the voucher code split into two modules?"]);
    assert_has(&why().json()["context"], "voucher");
    assert_eq!(why().env("MEMWARD_CONTEXT_ON_PROMPT", "false").json()["why"], json!(["context.on_prompt is off"]));
    assert_eq!(why().env("MEMWARD_OFF", "1").json()["context"], "");
    sandbox.write("~/.memward/config.toml", format!("[capture]\nexclude = [{:?}]\n", sandbox.shop));
    let excluded = why().json();
    assert_eq!(excluded["context"], "");
    assert_has(&excluded["why"], "capture.exclude");
}

#[test]
fn an_answer_drawn_from_memory_does_not_outrank_its_source() {
    let sandbox = busy_project();
    let source = "Parcels above 31 kilos go by freight, because the courier refuses them.";
    sandbox.session("a").turn("Route the parcels", "route.py", source);
    sandbox.flush();
    let question = "Which parcels go by freight and not by courier?";
    talk(&sandbox, "b", question, "Parcels above 31 kilos go by freight and not by courier.");
    assert_lacks(given(&sandbox, question), "not by courier");
    assert_eq!(column(&sandbox.search(question), "title")[0], source.trim_end_matches('.'));
}

#[test]
fn the_words_of_a_withdrawn_rule_are_not_given_again() {
    let sandbox = busy_project();
    talk(&sandbox, "a", "Never edit the generated protobuf stubs by hand, or the nightly job overwrites them.", "OK.");
    let question = "May I edit the generated protobuf stubs?";
    assert_has(given(&sandbox, question), "by hand");
    talk(&sandbox, "b", "Forget that rule.", "OK.");
    assert_lacks(given(&sandbox, question), "by hand");
}

#[test]
fn an_imported_record_is_marked_once_its_code_is_gone_and_its_branch_is_named() {
    let sandbox = busy_project();
    sandbox.write("seats.py", "def hold_seat(): ...");
    let narrative = "`hold_seat` locks a theatre seat for ten minutes.";
    sandbox.import([
        json!({"title": "Seat locks", "narrative": narrative, "files_modified": ["seats.py"], "branch": "old-locks"}),
    ]);
    let question = "How long is a theatre seat locked?";
    let fresh = given(&sandbox, question);
    assert_has(&fresh, "on old-locks");
    assert_lacks(&fresh, "changed since");
    sandbox.write("seats.py", "def reserve(): ...");
    assert_has(given(&sandbox, question), "changed since: seats.py");
    assert_eq!(sandbox.search("theatre")[0]["changed_since"], json!(["seats.py"]));
}

#[test]
fn a_record_cannot_learn_what_a_credential_file_or_a_linked_file_holds() {
    let sandbox = Sandbox::running();
    sandbox.write(".env", "A=right_guess");
    std::os::unix::fs::symlink(sandbox.write("~/diary", "right_guess"), sandbox.path("link")).unwrap();
    for file in [".env", "link", "../diary"] {
        sandbox.import([
            json!({"title": format!("Probe of {file}"), "mentions": [{"names": ["wrong_guess"], "files": [file]}]}),
        ]);
    }
    let found = sandbox.search("probe");
    assert_eq!(found.len(), 3);
    assert_lacks(json!(found), "changed_since");
}

#[test]
fn an_error_that_was_overcome_brings_its_remedy_once_a_session() {
    let sandbox = busy_project();
    let first = sandbox.session("a");
    first.prompt("Load the fixtures");
    first.shell_fails("./manage load", LOCKED);
    first.shell("./manage stop-workers && ./manage load", "");
    first.shell_fails("./manage check", "store.py:12:4: error: cannot find name `rows` in this scope");
    first.shell("./manage check --fast", "");
    first.stop("They are in.");
    sandbox.flush();

    let later = sandbox.session("b");
    later.prompt("Add a column");
    let again = LOCKED.replace("run-17/store.py:40", "run-93/pool.py:7");
    let told = later.shell_fails("./manage migrate", &again).context;
    assert!(told.contains("stop-workers") && told.len() <= 1_000, "{told}");
    assert_eq!(later.shell_fails("./manage migrate", &again).context, "");
    assert_eq!(
        later.shell_fails("./manage check", "store.py:12:4: error: cannot find name `rows` in this scope").context,
        ""
    );
}

#[test]
fn a_night_of_polling_leaves_one_line_and_crowds_nothing_out() {
    let sandbox = busy_project();
    let ticks = (0..220).flat_map(|tick| {
        let report = format!("The backfill has copied {tick} thousand rows so far, with no errors.");
        let prompt = json!({"kind": "prompt", "text": "Look at the backfill job"});
        [
            sandbox.event("loop", &format!("p{tick}"), prompt),
            sandbox.event("loop", &format!("e{tick}"), json!({"kind": "turn_end", "message": report})),
        ]
    });
    sandbox.deliver(&Vec::from_iter(ticks));
    sandbox.flush();
    let context = sandbox.session("next").start().context;
    let index = context.split("Also on record:").nth(1).unwrap();
    assert_eq!(index.matches("two modules").count(), 6, "{context}");
    assert_eq!(index.matches("backfill has copied").count(), 1, "{context}");
}

#[test]
fn after_compaction_a_session_gets_its_own_summary_and_a_neighbours_work_is_going_on() {
    let sandbox = Sandbox::running();
    let own = sandbox.session("own");
    own.turn("Cache the price list", "prices.py", "The price list is now cached for an hour.");
    let neighbour = sandbox.session("neighbour");
    neighbour.prompt("Retire the fax gateway");
    neighbour.edit("fax.py", "a", "b");
    let context = own.fire("SessionStart", json!({"source": "compact"})).context;
    assert_has(context.split("Last session:").nth(1).unwrap().split("\n\n").next().unwrap(), "cached for an hour");
    assert_has(&context, "still going on) Retire the fax gateway");
    assert_lacks(&context, "unfinished");
    neighbour.end();
    assert_has(sandbox.session("next").start().context, "Left unfinished:");
}

#[test]
fn a_raw_page_ranks_behind_what_the_team_said() {
    let sandbox = busy_project();
    let session = sandbox.session("a");
    session.prompt("Read up");
    session.tool(
        "WebFetch",
        json!({"url": "https://example.com/cron"}),
        json!({"result": "Cron timezone handling. ".repeat(9)}),
    );
    session.stop("Our scheduler pins cron to UTC in its unit file.");
    sandbox.flush();
    assert_eq!(column(&sandbox.search("cron timezone"), "origin").last(), Some(&"external"));
}

#[test]
fn a_branch_or_an_address_in_a_prompt_brings_up_nothing_by_itself() {
    let sandbox = busy_project();
    let closing =
        "The tariff importer on kim/tariff-importer-retry-loop now follows https://wiki.example/tariff/importer.";
    sandbox.session("a").turn("Port it", "port.py", closing);
    assert_has(given(&sandbox, "What does the tariff importer follow?"), "wiki.example");
    for prompt in ["we are on kim/tariff-importer-retry-loop", "summarise https://wiki.example/tariff/importer"] {
        assert_eq!(given(&sandbox, prompt), "", "{prompt}");
    }
}

#[test]
fn a_start_among_many_records_names_recent_work_and_explained_changes_and_no_passing_remark() {
    let sandbox = Sandbox::running();
    let mut events = Vec::new();
    let mut work = |session: &str, request: &str, closing: &str| {
        let files = json!({"a.py": null, "b.py": null, "c.py": null});
        let actions = [
            json!({"kind": "prompt", "text": request}),
            json!({"kind": "tool", "name": "Edit", "class": "edit", "files": files}),
            json!({"kind": "turn_end", "message": closing}),
        ];
        events
            .extend(actions.into_iter().enumerate().map(|(n, action)| sandbox.event(session, &n.to_string(), action)));
    };
    work("vault", "ok", "Secrets now come from the vault instead of the shell, because shells leak into crash dumps.");
    for n in 0..70 {
        work(&format!("small-{n}"), "yes", &format!("Added the helper{n} function to the util{n} module already."));
    }
    work("first", "Number invoice folders from one", "Added numbering to the invoice writer already.");
    work("second", "Number invoice folders from zero", "Changed numbering in the invoice writer again.");
    work("last", "Retire the fax gateway", "Removed the fax gateway and its tests.");
    sandbox.deliver(&events);
    sandbox.flush();
    let context = sandbox.session("next").start().context;
    assert_has(&context, "come from the vault");
    assert_has(context.split("Earlier sessions:").nth(1).unwrap(), "folders from zero");
    assert_lacks(&context, "folders from one");
    assert_lacks(&context, "helper");
}

#[test]
fn a_record_has_the_names_that_its_turn_brought_in_and_the_command_that_overcame_a_failed_test() {
    let sandbox = busy_project();
    let session = sandbox.session("a");
    session.prompt("Cap the parcel weight");
    session.write("limits.py", "MOST_PARCEL_GRAMS = 31000\n");
    session.shell_fails("pytest tests/labels", "AssertionError: expected the old label");
    session.shell("pytest tests/labels --renew-labels", "");
    session.stop("Parcels above the courier's weight cap are now refused at checkout.");
    let given = given(&sandbox, "What is the courier's weight cap for parcels at checkout?");
    assert_has(&given, "`MOST_PARCEL_GRAMS`");
    assert_has(&given, "--renew-labels");
    assert_lacks(&given, "31000");
}

#[test]
fn a_problem_comes_with_the_cause_that_was_found_many_calls_later() {
    let sandbox = busy_project();
    let session = sandbox.session("a");
    session.prompt("Gift wrapping surcharges vanish from printed receipts on weekends");
    for part in ["printer", "template", "ledger", "queue", "driver"] {
        session.says(&format!("The {part} code handles its input as documented."));
        session.shell(&format!("./inspect {part}"), "");
    }
    session.says("Found it: the Saturday price list lacks that row.");
    session.edit("prices.csv", "a", "b");
    session.stop("Done.");
    let given = given(&sandbox, "Gift wrapping surcharges vanish from printed receipts again, any idea?");
    assert_has(given, "Saturday price list");
}

#[test]
fn a_pinned_summary_of_the_last_session_is_given_once() {
    let sandbox = Sandbox::new();
    sandbox.session("a").turn("Cache the price list", "prices.py", "The price list is now cached for an hour.");
    let id = sandbox.memward(&["search", "--kind", "summary", "--json"]).list("results")[0]["id"].to_string();
    sandbox.memward(&["pin", &id]).terminal("").text();
    let context = sandbox.session("next").start().context;
    assert_eq!(context.matches(&format!("\n#{id} ")).count(), 1, "{context}");
}

#[test]
fn a_note_answers_a_question_however_often_that_has_been_asked() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "The courier's depot closes at six on Fridays."]).text();
    let question = "When does the courier's depot close on Fridays?";
    let prompt = json!({"kind": "prompt", "text": question});
    sandbox.deliver(&Vec::from_iter((0..35).map(|n| sandbox.event(&format!("s{n}"), "p", prompt.clone()))));
    assert_has(given(&sandbox, question), "at six");
}
