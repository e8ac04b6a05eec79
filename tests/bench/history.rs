//! Recall on a real history: `cargo bench --bench history -- PATH_TO_CLONE`.
//!
//! The clone is of <https://github.com/entireio/cli>, whose branch `entire/checkpoints/v1` holds six weeks of its
//! developers' Claude Code sessions. They are imported with no model, and asked the questions of `sets/history.json`.
//! `--misses` also lists the questions that were not answered both ways. Then they are synced to a second home.
//! Last, they are imported with `--compress`, to count what a stand-in for the model is sent.
//! `--embeddings` adds search by meaning.

#[path = "../blackbox/harness/mod.rs"]
pub mod harness;
#[path = "../blackbox/sync/machines.rs"]
pub mod machines;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use serde_json::Value;

use harness::provider::{chat, finding};
use harness::{Sandbox, files_under};
use machines::{Machine, assert_same_memory};

const LABELS: &str = include_str!("sets/history.json");
/// The labels are about the branch as it stood at this commit, without the files of this size and more.
const COMMIT: &str = "394f81fab87f71aa8938d91ff7a067c524ff344b";
const TOO_MANY_BYTES: u64 = 4 << 20;
/// This share of the sessions began before the last week.
const EARLIER_SHARE: f64 = 0.64;
const RECORDS_READ: &str = "3";
/// This is about 1,000 tokens. What a record says after that does not count as found.
const RECORD_CHARACTERS: usize = 4_000;
const PROMPT_CHARACTERS: usize = 8_000;
const MOST_REQUEST_CHARACTERS: usize = 18_000_000;

/// A session at its longest, which is as its last checkpoint saved it.
struct Transcript {
    session: String,
    began: String,
    /// The folder in which it was run.
    folder: String,
    text: String,
}

/// Where the answer to one question was found.
struct Answer {
    by_search: bool,
    unprompted: bool,
    in_store: bool,
}

fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let Some(clone) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) else {
        eprintln!(
            "skipped: name a clone of https://github.com/entireio/cli, as in `cargo bench --bench history -- PATH`"
        );
        return ExitCode::SUCCESS;
    };
    match transcripts(Path::new(&clone)) {
        Ok(transcripts) => {
            score_questions(&transcripts, &serde_json::from_str(LABELS).unwrap());
            score_last_week(&transcripts);
            score_sync(&transcripts);
            if score_cost(&transcripts) <= MOST_REQUEST_CHARACTERS { ExitCode::SUCCESS } else { ExitCode::FAILURE }
        }
        Err(why) => {
            eprintln!("cannot read commit {COMMIT} in {clone}: {why}");
            eprintln!("Clone https://github.com/entireio/cli in full, with its branch entire/checkpoints/v1.");
            ExitCode::FAILURE
        }
    }
}

fn git(clone: &Path, args: &[&str]) -> Result<String, String> {
    let output = Command::new("git").arg("-C").arg(clone).args(args).output().map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Every session, oldest first.
fn transcripts(clone: &Path) -> Result<Vec<Transcript>, String> {
    let mut longest = BTreeMap::<String, Transcript>::new();
    for entry in git(clone, &["ls-tree", "-r", "--long", "--full-tree", COMMIT])?.lines() {
        let [_, _, blob, size, path] = entry.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        // A clone that was filtered by size has no size for the files that it left out.
        if !path.ends_with("full.jsonl") || !size.parse().is_ok_and(|size: u64| size < TOO_MANY_BYTES) {
            continue;
        }
        let Some(transcript) = Transcript::of(git(clone, &["cat-file", "blob", blob])?) else { continue };
        if longest.get(&transcript.session).is_none_or(|known| transcript.text.len() > known.text.len()) {
            longest.insert(transcript.session.clone(), transcript);
        }
    }
    let mut transcripts = Vec::from_iter(longest.into_values());
    transcripts.sort_by(|a, b| a.began.cmp(&b.began));
    Ok(transcripts)
}

/// The values of a JSON field of that name, at any depth, in the order in which they stand.
fn values_of<'a>(text: &'a str, field: &str) -> Vec<&'a str> {
    let opening = format!("\"{field}\":\"");
    text.split(&opening).skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

impl Transcript {
    /// Other agents' transcripts lack these fields. A resumed session begins with the lines of the one before it.
    fn of(text: String) -> Option<Self> {
        let is_uuid = |id: &&str| id.len() == 36 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let session = values_of(&text, "sessionId").into_iter().rfind(is_uuid)?.to_string();
        let began = values_of(&text, "timestamp").first()?.to_string();
        let folder = values_of(&text, "cwd").first()?.to_string();
        Some(Self { session, began, folder, text })
    }

    /// What the user typed, without what Claude Code wrote in the user's name.
    fn prompts(&self) -> Vec<String> {
        let lines = self.text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let is_typed = |line: &Value| {
            line["type"] == "user"
                && ["isMeta", "isSidechain", "isCompactSummary"].iter().all(|flag| line[flag] != true)
        };
        let prompts = lines.filter(is_typed).filter_map(|line| line["message"]["content"].as_str().map(String::from));
        prompts.filter(|prompt| !prompt.starts_with('<') && !prompt.starts_with("[Request")).collect()
    }
}

/// Writes the sessions as if they had been run in the sandbox's project, and returns their folder.
fn unpack(sandbox: &Sandbox, transcripts: &[Transcript]) -> PathBuf {
    let folder = sandbox.root.join("transcripts");
    fs::create_dir(&folder).unwrap();
    for transcript in transcripts {
        let text = transcript.text.replace(&transcript.folder, sandbox.shop.to_str().unwrap());
        fs::write(folder.join(format!("{}.jsonl", transcript.session)), text).unwrap();
    }
    folder
}

/// These two commands may take longer than the harness waits for one.
fn import(sandbox: &Sandbox, folder: &Path, flags: &[&str]) {
    if flags.is_empty() && std::env::args().any(|argument| argument == "--embeddings") {
        sandbox.switch_embeddings_on();
    }
    for run in [sandbox.memward(&["import", "transcripts"]).arg(folder).args(flags), sandbox.memward(&["flush"])] {
        let output = run.into_command().output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

fn score_questions(transcripts: &[Transcript], labels: &Value) {
    let sandbox = Sandbox::new();
    let folder = unpack(&sandbox, transcripts);
    let began = Instant::now();
    import(&sandbox, &folder, &[]);
    let import_seconds = began.elapsed().as_secs_f64();

    let start = sandbox.memward(&["context"]).text();
    let texts = Vec::from_iter(sandbox.records().iter().map(strings_in));
    let stored = Vec::from_iter(texts.iter().map(|text| plain(text))).join("\n");
    let lists_misses = std::env::args().any(|argument| argument == "--misses");
    let mut by_place = BTreeMap::<&str, Vec<Answer>>::new();
    let mut most_bytes = 0;
    for question in items(&labels["questions"]) {
        let prompt = text(&question["prompt"]);
        let given = given_for(&sandbox, prompt);
        most_bytes = most_bytes.max(given.len());
        let answer = Answer {
            by_search: is_answered(question, &plain(&read_after_search(&sandbox, prompt))),
            unprompted: is_answered(question, &plain(&format!("{start}{given}"))),
            in_store: is_answered(question, &stored),
        };
        if lists_misses && !(answer.by_search && answer.unprompted) {
            println!(
                "by search {}, unprompted {}, in store {}: {prompt}",
                answer.by_search, answer.unprompted, answer.in_store
            );
        }
        by_place.entry(text(&question["where"])).or_default().push(answer);
    }

    println!("answer stands in  questions  by search  unprompted  in the store");
    for (place, answers) in &by_place {
        print_row(place, answers);
    }
    print_row("all", &Vec::from_iter(by_place.into_values().flatten()));

    let noise = share(items(&labels["unrelated"]), |prompt| !given_for(&sandbox, text(prompt)).trim().is_empty());
    let is_false_rule =
        |rule: &&Value| rule["standing"] == false && plain(&start).contains(&plain(text(&rule["quote"])));
    println!("\nnoise                      {noise:.3}");
    println!("false rules                {}", items(&labels["rules"]).iter().filter(is_false_rule).count());
    println!("start bytes                {}", start.len());
    println!("most bytes for a question  {most_bytes}");
    println!("marks of redaction         {}", texts.concat().matches("[redacted]").count());
    println!("sessions                   {}", transcripts.len());
    println!("import, s                  {import_seconds:.1}");
    // A daemon that stops leaves no write-ahead log.
    sandbox.memward(&["daemon", "stop"]).text();
    let sizes = files_under(&sandbox.state("")).into_iter().filter_map(|file| file.metadata().ok());
    let bytes: u64 = sizes.filter(fs::Metadata::is_file).map(|file| file.len()).sum();
    println!("store, MiB                 {:.1}", bytes as f64 / f64::from(1 << 20));
}

/// Real prompts have no labels, so this counts what they cost. Only a reader can judge whether it helps.
fn score_last_week(transcripts: &[Transcript]) {
    let (earlier, last_week) = transcripts.split_at((EARLIER_SHARE * transcripts.len() as f64).round() as usize);
    let sandbox = Sandbox::new();
    import(&sandbox, &unpack(&sandbox, earlier), &[]);
    let prompts = last_week.iter().flat_map(Transcript::prompts);
    let given = Vec::from_iter(prompts.map(|prompt| given_for(&sandbox, &head(&prompt, PROMPT_CHARACTERS))));
    let bytes: usize = given.iter().map(String::len).sum();
    println!("\nprompts of the last week   {}", given.len());
    println!("given something            {:.3}", share(&given, |text| !text.trim().is_empty()));
    println!("mean bytes                 {:.0}", bytes as f64 / given.len() as f64);
}

/// One home imports the history and sends it to another. Then it works one turn more.
fn score_sync(transcripts: &[Transcript]) {
    let machines = Machine::pair();
    let [laptop, desktop] = &machines;
    let folder_bytes = || laptop.files().values().map(Vec::len).sum::<usize>();
    import(laptop, &unpack(laptop, transcripts), &[]);
    println!("\nsending it, s              {:.1}", seconds_to_sync(laptop));
    println!("receiving it, s            {:.1}", seconds_to_sync(desktop));
    println!("folder, MiB                {:.1}", folder_bytes() as f64 / f64::from(1 << 20));
    assert_same_memory(&machines);
    laptop.sync();

    let bytes_before = folder_bytes();
    let began = Instant::now();
    laptop.session("further").turn("Why are the totals wrong?", "cart.py", "Because okapi rounding is per line.");
    laptop.sync();
    desktop.sync();
    println!("a further turn, s          {:.2}", began.elapsed().as_secs_f64());
    println!("a further turn, bytes      {}", folder_bytes() - bytes_before);
    assert!(!desktop.search("okapi").is_empty(), "the further turn has not arrived");
}

/// A first sync may take longer than the harness waits for a command.
fn seconds_to_sync(machine: &Machine) -> f64 {
    machine.wait_for_background();
    let began = Instant::now();
    let output = machine.memward(&["sync"]).into_command().output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    began.elapsed().as_secs_f64()
}

/// Returns the characters of all requests. Each is answered with one record, whose title is of the usual length.
fn score_cost(transcripts: &[Transcript]) -> usize {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|n| chat(&finding(&format!("{n:080}"))));
    import(&sandbox, &unpack(&sandbox, transcripts), &["--compress"]);
    let requests = server.received();
    let characters: usize = requests.iter().map(|request| request.body.chars().count()).sum();
    println!("\nrequests to a model        {}", requests.len());
    println!("characters in them         {characters} (target: at most {MOST_REQUEST_CHARACTERS})");
    characters
}

fn print_row(place: &str, answers: &[Answer]) {
    let by_search = share(answers, |answer| answer.by_search);
    let unprompted = share(answers, |answer| answer.unprompted);
    let in_store = share(answers, |answer| answer.in_store);
    println!("{place:<16}{:>11}{by_search:>11.3}{unprompted:>12.3}{in_store:>14.3}", answers.len());
}

fn given_for(sandbox: &Sandbox, prompt: &str) -> String {
    sandbox.memward(&["context", &format!("--prompt={prompt}")]).text()
}

fn read_after_search(sandbox: &Sandbox, prompt: &str) -> String {
    let best = sandbox.memward(&["search", "--limit", RECORDS_READ, "--json", "--", prompt]).list("results");
    let records = best.iter().map(|hit| sandbox.memward(&["show", &hit["id"].to_string()]).text());
    records.map(|record| head(&record, RECORD_CHARACTERS)).collect()
}

/// An answer has one or more parts, each of which may be worded in several ways.
fn is_answered(question: &Value, plain_text: &str) -> bool {
    let holds = |wording: &Value| plain_text.contains(&plain(text(wording)));
    items(&question["expect"]).iter().all(|part| items(part).iter().any(holds))
}

/// Letter case, spacing and Markdown's marks do not make an answer another.
fn plain(text: &str) -> String {
    text.replace(['`', '*'], "").to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn strings_in(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(values) => values.iter().map(strings_in).collect(),
        Value::Object(fields) => fields.values().map(strings_in).collect(),
        _ => String::new(),
    }
}

fn share<T>(all: &[T], counts: impl Fn(&T) -> bool) -> f64 {
    all.iter().filter(|one| counts(one)).count() as f64 / all.len() as f64
}

fn head(text: &str, characters: usize) -> String {
    text.chars().take(characters).collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
