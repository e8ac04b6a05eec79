//! Search by meaning: the engine beside onnxruntime, and a large store whose records all have vectors.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Sandbox, embeddings::model_folder};
use crate::measure::{cpu_time, median};

const REQUIREMENTS: [&str; 3] = ["numpy", "onnxruntime==1.32.0", "tokenizers==0.22.2"];
const PASSAGE_CHARACTERS: usize = 600;
const PASSAGES: usize = 150;
const ROUNDS: usize = 3;
const REALLY_EMBEDDED: u64 = 300;

/// The processor time of one passage in milliseconds, for memward and for onnxruntime.
///
/// memward's is all that the daemon spends on an import with the model on, less what it spends with the model off.
pub fn engines() -> [f64; 2] {
    let manual = include_str!("../../../docs/memory.md").to_string() + include_str!("../../../SECURITY.md");
    let characters = Vec::from_iter(manual.split_whitespace().collect::<Vec<_>>().join(" ").chars());
    let texts = characters.windows(PASSAGE_CHARACTERS).step_by(100).take(PASSAGES);
    let texts = Vec::from_iter(texts.map(|text| format!("Passage {}", String::from_iter(text))));
    let rounds = [(); ROUNDS].map(|()| {
        let with_model = Sandbox::new();
        with_model.switch_embeddings_on();
        let own = import_time(&with_model, &texts) - import_time(&Sandbox::new(), &texts);
        [own, reference_time(&with_model, &texts)]
    });
    [0, 1].map(|engine| median(rounds.map(|round| round[engine])) / texts.len() as f64)
}

fn import_time(sandbox: &Sandbox, texts: &[String]) -> f64 {
    sandbox.import([json!({"title": "The first record loads the patterns of secrets"})]);
    sandbox.flush();
    let daemon = sandbox.status()["pid"].as_u64().unwrap() as u32;
    let before = cpu_time(daemon);
    sandbox.import(texts.iter().map(|text| json!({"title": "Passage", "narrative": text})));
    sandbox.flush();
    cpu_time(daemon) - before
}

fn reference_time(sandbox: &Sandbox, texts: &[String]) -> f64 {
    let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join("onnxruntime");
    assert!(Command::new("python3").args(["-m", "venv"]).arg(&venv).status().unwrap().success());
    assert!(Command::new(venv.join("bin/pip")).args(["install", "-q"]).args(REQUIREMENTS).status().unwrap().success());
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/embeddings/reference.py");
    let run = sandbox.run(venv.join("bin/python")).arg(script).arg(model_folder());
    let output: Value = run.stdin(json!(texts).to_string()).json();
    output["seconds"].as_f64().unwrap() * 1e3
}

/// Embedding every record would take hours. The newest are embedded, and each of the others gets a copy of one of
/// their vectors. A search reads as many sketches and vectors as it would otherwise.
pub fn fill(sandbox: &Sandbox) {
    sandbox.switch_embeddings_on();
    while sandbox.status()["embeddings"]["embedded"].as_u64().unwrap() < REALLY_EMBEDDED {
        assert_eq!(sandbox.status()["embeddings"]["state"], "on");
        std::thread::sleep(std::time::Duration::from_secs(2));
    }
    let copy = format!(
        "PRAGMA cache_size = -500000;
         CREATE TEMP TABLE made (sketch, vector);
         INSERT INTO made SELECT sketch, vector FROM vectors LIMIT {REALLY_EMBEDDED};
         INSERT INTO vectors SELECT r.id, r.project_id, sketch, vector
             FROM unembedded CROSS JOIN records r ON r.id = record_id
             CROSS JOIN made ON made.rowid = r.id % {REALLY_EMBEDDED} + 1;
         DELETE FROM unembedded;"
    );
    sandbox.database().execute_batch(&copy).unwrap();
}
