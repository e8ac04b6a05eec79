//! A correction reaches the agent, the old claim does not, and nothing else changes with it.

use serde_json::{Value, json};

use crate::harness::provider::{chat, finding};
use crate::harness::{Sandbox, assert_has, assert_lacks};

/// A closing message of about 2,500 bytes, whose last sentence is a claim to correct.
fn long_message(subject: &str) -> String {
    let steps =
        (0..30).map(|n| format!("Step {n} of the {subject} work moves `buffer_{n}` off the main thread for good."));
    let steps = Vec::from_iter(steps).join(" ");
    format!("The {subject} now uses a worklet, because the main thread blocked. {steps} Rounding is banker style.")
}

fn observation(sandbox: &Sandbox, query: &str) -> u64 {
    sandbox.memward(&["search", query, "--kind", "observation", "--json"]).list("results")[0]["id"].as_u64().unwrap()
}

fn summary(sandbox: &Sandbox) -> Value {
    sandbox.flush();
    let summaries = sandbox.memward(&["search", "--kind", "summary", "--json"]).list("results");
    assert_eq!(summaries.len(), 1);
    sandbox.show(summaries[0]["id"].as_u64().unwrap())
}

#[test]
fn a_line_added_to_each_of_five_long_records_reaches_the_next_session_and_the_titles_stay() {
    let sandbox = Sandbox::new();
    let subjects = ["recorder", "mixer", "player", "tuner", "looper"];
    for subject in subjects {
        sandbox.session(subject).turn(&format!("Move the {subject}"), &format!("{subject}.js"), &long_message(subject));
    }
    sandbox.flush();
    for subject in subjects {
        let id = observation(&sandbox, subject);
        let old = sandbox.show(id);
        let text = old["narrative"].as_str().unwrap().replace("banker style", "half up");
        let new = sandbox.amend(id, json!({"text": format!("{text}\nSafari needs a prefix for the {subject}.")}));
        assert_eq!(new["title"], old["title"]);
    }
    let context = sandbox.session("next").start().context;
    for subject in subjects {
        assert_has(&context, &format!("Safari needs a prefix for the {subject}."));
    }
    assert_has(&context, "half up");
    let question = "How does the tuner worklet move buffer_3 off the main thread, and is rounding banker style?";
    assert_lacks(sandbox.given_for(question), "banker");
}

#[test]
fn an_old_claim_leaves_the_title_the_summary_and_the_conversation_around_other_records_for_good() {
    let sandbox = Sandbox::new();
    sandbox.import_background();
    let session = sandbox.session("s");
    session.turn("Fix the tax", "tax.py", "The okapi tax is now rounded in banker style, because totals drifted.");
    session.turn("Fix the cart", "cart.py", "The gazelle cart now keeps its coupon, because the session stores it.");
    sandbox.flush();
    let id = observation(&sandbox, "okapi");
    let text = sandbox.show(id)["narrative"].as_str().unwrap().replace("in banker style", "half up");
    let corrected = sandbox.amend(id, json!({"text": text}));
    assert_eq!(corrected["title"], "The okapi tax is now rounded half up, because totals drifted");
    assert_has(&summary(&sandbox)["completed"], "half up");
    session.turn("Fix the menu", "menu.py", "The menu now closes on Escape, because the handler was missing.");
    sandbox.flush();

    let restored = Sandbox::new();
    restored.restore(&sandbox.back_up());
    restored.memward(&["project", "link", "shop"]).text();
    for sandbox in [&sandbox, &restored] {
        let question = "Is the okapi tax rounded in banker style because totals drifted?";
        assert_has(sandbox.memward(&["context", "--prompt", question]).text(), "half up");
        assert_lacks(sandbox.given_for(question), "banker");
        assert_lacks(sandbox.show(observation(sandbox, "gazelle")), "banker");
    }
}

#[test]
fn correcting_a_models_record_overrules_what_the_agent_said_and_a_replaced_record_stays_replaced() {
    let sandbox = Sandbox::new();
    sandbox.import_background();
    let _server = sandbox.provider(|_| chat(&finding("Rounding of the okapi tax")));
    sandbox.session("s").turn(
        "Fix the tax",
        "tax.py",
        "The okapi tax is now rounded in banker style, because totals drifted.",
    );
    sandbox.flush();
    let found = sandbox.search("okapi banker");
    let offline = found.iter().find(|hit| hit["superseded_by"].is_u64()).expect("the extractor's record");
    let account = offline["superseded_by"].as_u64().unwrap();
    let retyped = sandbox.amend(offline["id"].as_u64().unwrap(), json!({"type": "decision"}));
    assert_eq!(retyped["superseded_by"], account);

    let corrected = sandbox.amend(account, json!({"text": "The okapi tax is rounded half up."}));
    assert_eq!(corrected["title"], "Rounding of the okapi tax");
    let given = sandbox.given_for("Is the okapi tax rounded in banker style because totals drifted?");
    assert_has(&given, "half up");
    assert_lacks(&given, "banker");
}

#[test]
fn a_corrected_summary_keeps_the_correction_and_follows_its_session_in_the_agents_name() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("s");
    session.turn("Fix the tax", "tax.py", "The okapi tax is now rounded in banker style, because totals drifted.");
    let id = summary(&sandbox)["id"].as_u64().unwrap();
    sandbox.amend(id, json!({"title": "Billing work"}));
    session.turn("Fix the menu", "menu.py", "The menu now closes on Escape, because the handler was missing.");
    assert_has(&summary(&sandbox)["completed"], "okapi");
    assert_has(&summary(&sandbox)["completed"], "Escape");

    assert_eq!(sandbox.amend(id, json!({"text": "The tax is rounded half up."}))["origin"], "user");
    session.turn("Fix the cart", "cart.py", "The gazelle cart now keeps its coupon, because the session stores it.");
    let followed = summary(&sandbox);
    assert_eq!(followed["title"], "Billing work");
    assert_eq!(followed["origin"], "agent");
    assert_has(&followed["completed"], "gazelle");
    assert_lacks(&followed, "banker");
    assert_has(sandbox.session("next").start().context, "The tax is rounded half up.");
}

#[test]
fn a_save_over_a_newer_edit_is_refused_and_a_pin_is_no_newer_edit() {
    let sandbox = Sandbox::new();
    let id = sandbox.memward(&["remember", "We deploy on Heron", "--json"]).json()["id"].as_u64().unwrap();
    let opened = sandbox.show(id)["version"].clone();
    sandbox.amend(id, json!({"pinned": true}));
    sandbox.amend(id, json!({"text": "We deploy on Falcon", "version": opened}));
    let stale = json!({"text": "We deploy on Crane", "version": opened});
    let refusal = sandbox.admin(&format!("PATCH /v1/records/{id}")).body(stale).send();
    assert_eq!(refusal.status, 409);
    assert_has(refusal.body, "nothing was saved");
    assert_eq!(sandbox.show(id)["narrative"], "We deploy on Falcon");
}

#[test]
fn a_web_record_keeps_its_page_and_its_pin_while_the_turn_reads_on_and_no_later_page_is_lost() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("s");
    let fetch = |n: usize| {
        session.tool(
            "WebFetch",
            json!({"url": format!("https://example.org/{n}")}),
            json!({"result": format!("About topic{n}x.")}),
        );
    };
    session.prompt("Compare the libraries");
    (0..4).for_each(fetch);
    sandbox.flush();
    let seen = sandbox.show(sandbox.id_of("topic2x"));
    let id = seen["id"].as_u64().unwrap();
    (4..6).for_each(fetch);
    sandbox.flush();
    assert_eq!(sandbox.amend(id, json!({"pinned": true}))["narrative"], seen["narrative"]);
    (6..11).for_each(fetch);
    session.stop("The second library is the smallest.");
    sandbox.flush();

    assert_eq!(sandbox.show(id)["narrative"], seen["narrative"]);
    assert_eq!(sandbox.rules(), [seen["title"].as_str().unwrap()]);
    let everything = json!(sandbox.records());
    for n in 0..11 {
        assert_has(&everything, &format!("topic{n}x"));
    }
}
