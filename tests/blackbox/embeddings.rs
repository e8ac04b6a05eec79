//! Search by meaning, with the real model.

mod download;

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column, eventually};

const DISPUTE: &str = "A contested invoice is frozen until the customer's complaint is settled";
/// It has no word of `DISPUTE`.
const PARAPHRASE: &str = "challenging a bill, disputed charges";
const OTHERS: [&str; 3] = [
    "The build cache lives on the second disk",
    "Thumbnails are resized by a nightly job",
    "The staging cluster restarts on Sundays",
];
const NETWORK: &str = "data/model_quantized.onnx";

fn with_notes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.import([DISPUTE].iter().chain(&OTHERS).map(|title| json!({"title": title})));
    sandbox
}

fn switched_on() -> Sandbox {
    let sandbox = with_notes();
    sandbox.switch_embeddings_on();
    sandbox.flush();
    sandbox
}

fn titles(sandbox: &Sandbox, query: &str) -> Vec<String> {
    column(&sandbox.search(query), "title").into_iter().map(String::from).collect()
}

/// Stops the daemon.
fn stored_vectors(sandbox: &Sandbox) -> Vec<Vec<u8>> {
    let database = sandbox.database();
    let mut select = database.prepare("SELECT vector FROM vectors ORDER BY record_id").unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn is_on_disk(sandbox: &Sandbox, vector: &[u8]) -> bool {
    memchr::memmem::find(&sandbox.decrypted_pages(), &vector[100..164]).is_some()
}

#[test]
fn real_model_finds_a_paraphrase_from_inside_the_sandbox_until_it_is_switched_off() {
    let sandbox = with_notes();
    assert_eq!(titles(&sandbox, PARAPHRASE), [""; 0]);
    let protections = sandbox.status()["protections"].clone();

    sandbox.switch_embeddings_on();
    sandbox.flush();
    assert_eq!(sandbox.status()["embeddings"], json!({"state": "on", "embedded": 4, "waiting": 0}));
    assert_has(sandbox.memward(&["status"]).text(), "4 of 4 texts");
    assert_eq!(titles(&sandbox, PARAPHRASE), [DISPUTE]);
    assert_has(sandbox.mcp().call("search", json!({"query": PARAPHRASE})), "contested invoice");
    assert_eq!(titles(&sandbox, "giraffe migration in the Serengeti"), [""; 0]);
    assert_eq!(titles(&sandbox, "\"disputed charges\""), [""; 0]);

    assert_eq!(titles(&sandbox, "what happens to a bill with \"disputed charges\""), [DISPUTE]);

    let vectors = stored_vectors(&sandbox);
    assert_eq!(titles(&sandbox, PARAPHRASE), [DISPUTE]);
    assert_eq!(sandbox.status()["protections"], protections);

    sandbox.memward(&["embeddings", "off"]).text();
    assert_eq!(titles(&sandbox, PARAPHRASE), [""; 0]);
    assert_eq!(titles(&sandbox, "invoice"), [DISPUTE]);
    assert!(!sandbox.state(NETWORK).exists() && !sandbox.state("data/tokenizer.json").exists());
    assert!(!vectors.iter().any(|vector| is_on_disk(&sandbox, vector)));
    assert_has(sandbox.memward(&["audit"]).text(), "switched embeddings off");
}

#[test]
fn real_model_gives_the_vectors_that_onnxruntime_gives() {
    let reference: Value = serde_json::from_str(include_str!("../fixtures/embeddings/vectors.json")).unwrap();
    let reference = reference["vectors"].as_object().unwrap();
    let sandbox = Sandbox::new();
    sandbox.switch_embeddings_on();
    sandbox.import(reference.keys().map(|text| json!({"title": text.split(' ').next(), "narrative": text})));
    sandbox.flush();
    let stored = stored_vectors(&sandbox);
    assert_eq!(stored.len(), reference.len());
    let dot = |a: &[u8], b: &[u8]| -> f64 {
        a.iter().zip(b).map(|(a, b)| f64::from(a.cast_signed()) * f64::from(b.cast_signed())).sum()
    };
    for (own, (text, theirs)) in stored.iter().zip(reference) {
        let theirs = hex::decode(theirs.as_str().unwrap()).unwrap();
        let cosine = dot(own, &theirs) / (dot(own, own) * dot(&theirs, &theirs)).sqrt();
        assert!(cosine > 0.985, "{cosine} for {text}");
    }
}

#[test]
fn real_model_vectors_go_with_text_that_is_edited_forgotten_or_expired() {
    let sandbox = switched_on();
    sandbox.import([json!({"title": "The old office had a blue door", "created_at": "2020-01-01"})]);
    sandbox.flush();
    let before = stored_vectors(&sandbox);
    assert!(before.iter().all(|vector| is_on_disk(&sandbox, vector)));

    let edited = sandbox.id_of("invoice").to_string();
    sandbox.memward(&["edit", &edited, "--title", "Puppies need their vaccinations early"]).terminal("").text();
    assert_eq!(titles(&sandbox, PARAPHRASE), [""; 0]);
    sandbox.memward(&["config", "set", "retention.record_days", "30"]).text();
    sandbox.flush();
    assert_has(&titles(&sandbox, "immunising a young dog")[0], "Puppies");
    sandbox.memward(&["forget", &sandbox.id_of("cache").to_string(), "--yes"]).text();

    let kept = Vec::from_iter(before.iter().map(|vector| is_on_disk(&sandbox, vector)));
    assert_eq!(kept, [false, false, true, true, false]);
    sandbox.assert_intact();
}

#[test]
fn real_model_keeps_to_a_project_and_follows_a_merge() {
    let sandbox = switched_on();
    let other = sandbox.project("other");
    sandbox.memward(&["remember", "The logo is green"]).cwd(&other).text();
    let found = |more: &[&str]| sandbox.memward(&["search", PARAPHRASE]).args(more).cwd(&other).text();
    assert_lacks(found(&[]), "invoice");
    assert_has(found(&["--all-projects"]), "invoice");
    sandbox.memward(&["project", "merge", "shop", "other", "--yes"]).text();
    assert_has(found(&[]), "invoice");
}

#[test]
fn real_model_gives_a_prompt_nothing_for_similarity_alone() {
    let sandbox = switched_on();
    let given = |prompt: &str| sandbox.memward(&["context", "--prompt", prompt]).text();
    // The second has one word of the record, which similarity must not make enough.
    for prompt in [PARAPHRASE, "challenging an invoice, objecting to charges"] {
        assert_eq!(titles(&sandbox, prompt)[0], DISPUTE);
        assert_lacks(given(prompt), "frozen");
    }
    let asked = "How long is a contested invoice frozen after a customer's complaint?";
    assert_has(sandbox.session("s").prompt(asked).context, "is settled");
}

#[test]
fn real_model_that_is_damaged_or_missing_leaves_words_serving_and_names_a_remedy_that_works() {
    let sandbox = switched_on();
    let damage = || {
        let mut bytes = fs::read(sandbox.state(NETWORK)).unwrap();
        bytes[5_000_000] ^= 1;
        fs::write(sandbox.state(NETWORK), bytes).unwrap();
    };
    let remove = || fs::remove_file(sandbox.state(NETWORK)).unwrap();
    for (cause, fault) in [("damaged", &damage as &dyn Fn()), ("missing", &remove)] {
        sandbox.stop_daemon();
        fault();
        assert_eq!(titles(&sandbox, "invoice"), [DISPUTE]);
        assert_eq!(titles(&sandbox, PARAPHRASE), [""; 0]);
        sandbox.memward(&["remember", &format!("The model was {cause}")]).text();
        sandbox.flush();
        assert_has(sandbox.memward(&["status"]).text(), cause);
        assert_has(sandbox.session(cause).start().message, "run `memward embeddings on`");
        assert_has(sandbox.memward(&["doctor"]).outcome().stdout, "run `memward embeddings on`");

        sandbox.switch_embeddings_on();
        assert_eq!(titles(&sandbox, PARAPHRASE), [DISPUTE]);
        assert_eq!(sandbox.status()["troubles"], json!([]));
    }
}

#[test]
fn real_model_never_meets_the_vectors_of_another() {
    let sandbox = switched_on();
    let own = stored_vectors(&sandbox);
    let as_if_by_another = "UPDATE state SET value = 'another' WHERE name = 'vector_maker';
                            UPDATE vectors SET vector = (SELECT vector FROM vectors ORDER BY record_id)";
    sandbox.database().execute_batch(as_if_by_another).unwrap();
    assert_eq!(titles(&sandbox, PARAPHRASE), [""; 0]);
    assert_has(&sandbox.status()["troubles"], "another release");
    sandbox.switch_embeddings_on();
    sandbox.flush();
    assert_eq!(stored_vectors(&sandbox), own);
}

#[test]
fn real_model_reads_the_newest_first_and_goes_on_after_a_kill() {
    let sandbox = Sandbox::new();
    let filler = "The nightly job resizes every thumbnail. ".repeat(30);
    sandbox.import([json!({"title": DISPUTE})]);
    sandbox.import(
        (0..2_000).map(|n| json!({"title": format!("Job {n}"), "narrative": filler, "created_at": "2024-01-01"})),
    );
    sandbox.switch_embeddings_on();
    let embedded = || sandbox.status()["embeddings"]["embedded"].as_u64().unwrap();
    eventually("some vectors are made", || embedded() > 0);
    assert_eq!(titles(&sandbox, PARAPHRASE), [DISPUTE]);
    assert_eq!(titles(&sandbox, "job 7")[0], "Job 7");
    let before = embedded();
    assert!(before < 2_000);
    sandbox.signal_daemon(nix::sys::signal::SIGKILL);
    eventually("the daemon has ended", || sandbox.daemons().is_empty());
    eventually("more are made", || embedded() > before + 24);
}
