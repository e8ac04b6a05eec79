//! Whether other sessions are given their memory during long jobs: `cargo bench --bench waiting [-- SIZE]`. It fails if a
//! prompt goes unanswered, or if forgetting is too slow.

pub mod corpus;
#[path = "../../blackbox/harness/mod.rs"]
pub mod harness;

use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use corpus::Corpus;
use harness::Sandbox;

const SIZE: usize = 100_000;
const MOST_MS_TO_FORGET_A_RECORD: f64 = 2.0;
const NOTE: &str = "The wombat ledger reconciles tariffs overnight because the harbour closes";
const QUESTION: &str = "Why does the ledger reconcile tariffs overnight when the harbour closes?";

struct Waits {
    seconds: f64,
    prompts: usize,
    unanswered: usize,
    longest: Duration,
}

/// Runs the command, and meanwhile sends one new session's prompt after another.
fn during(sandbox: &Sandbox, job: &str, arguments: &[&str]) -> Waits {
    let began = Instant::now();
    let mut command = sandbox.memward(arguments).into_command();
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    let mut waits = Waits { seconds: 0.0, prompts: 0, unanswered: 0, longest: Duration::ZERO };
    while child.try_wait().unwrap().is_none() {
        let asked = Instant::now();
        let given = sandbox.session(&format!("{job} {}", waits.prompts)).prompt(QUESTION).context;
        waits.longest = waits.longest.max(asked.elapsed());
        waits.prompts += 1;
        waits.unanswered += usize::from(!given.contains("wombat"));
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(child.wait().unwrap().success(), "{job}");
    waits.seconds = began.elapsed().as_secs_f64();
    let Waits { seconds, prompts, unanswered, longest } = waits;
    println!("| {job} | {seconds:.1} | {prompts} | {unanswered} | {} |", longest.as_millis());
    waits
}

/// A home of release 0.1.0, with the records written straight into its tables.
fn released_home(records: impl Iterator<Item = Value>) -> Sandbox {
    let sandbox = Sandbox::released();
    let mut database = sandbox.database();
    let filling = database.transaction().unwrap();
    let project: i64 = filling.query_row("SELECT id FROM projects WHERE name = 'shop'", [], |row| row.get(0)).unwrap();
    filling.execute("INSERT INTO folders VALUES (?1, ?2)", (sandbox.shop.to_str(), project)).unwrap();
    let note = json!({"title": NOTE, "narrative": "wombat ledger reconcil tariff overnight harbour close"});
    for record in records.chain([note]) {
        let title = record["title"].as_str();
        let narrative = record["narrative"].as_str();
        filling
            .execute(
                "INSERT INTO records (uid, project_id, created_at, maker, kind, type, headline, origin, exposed, approved,
                     pinned, dead_end, unfinished, file_hashes)
                 VALUES (hex(randomblob(16)), ?1, unixepoch() * 1000000, 'import', 'observation', 'change', ?2, 'imported',
                     0, 0, 0, 0, 0, '{}')",
                (project, title),
            )
            .unwrap();
        let id = filling.last_insert_rowid();
        let content = json!({"kind": "observation", "type": "change", "title": title, "narrative": narrative});
        filling.execute("INSERT INTO bodies VALUES (?1, ?2)", (id, content.to_string())).unwrap();
        // `daemon/src/store/index.rs` explains the rowid.
        let rowid = project << 43 | id << 10 | 30 << 3;
        filling.execute("INSERT INTO postings (rowid, terms) VALUES (?1, ?2)", (rowid, narrative)).unwrap();
        filling.execute("UPDATE projects SET observations = observations + 1 WHERE id = ?1", [project]).unwrap();
    }
    filling.commit().unwrap();
    sandbox
}

fn main() -> ExitCode {
    let size = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(SIZE);
    let now = jiff::Timestamp::now().as_millisecond();
    let sandbox = Sandbox::running();
    sandbox.memward(&["remember", NOTE]).text();
    let lines = String::from_iter(Corpus::records(size, now).map(|record| format!("{record}\n")));
    let file = sandbox.write("~/corpus.jsonl", lines);
    let observations = || sandbox.status()["observations"].as_u64().unwrap();

    println!("| Job | Seconds | Prompts | Unanswered | Longest wait, ms |\n|---|---|---|---|---|");
    let mut jobs = vec![
        during(&sandbox, "Import", &["import", file.to_str().unwrap()]),
        during(&sandbox, "Search with a filter", &["search", "badger", "--all-projects", "--concept", "gotcha"]),
        during(&sandbox, "Search for a phrase", &["search", "\"badger see\"", "--all-projects"]),
        during(&sandbox, "Export", &["export", "--all-projects"]),
        during(&sandbox, "Merge", &["project", "merge", "other-1", "shop", "--yes"]),
    ];
    let before = observations();
    let forgetting = during(&sandbox, "Forget", &["forget", "--query", "badger", "--yes"]);
    let forgotten = before - observations();
    let ms_a_record = 1e3 * forgetting.seconds / forgotten as f64;
    jobs.push(forgetting);
    drop(sandbox);
    jobs.push(during(&released_home(Corpus::records(size, now)), "Migration", &["flush"]));

    println!("\nForgetting {forgotten} records took {ms_a_record:.2} ms each.");
    let is_met = jobs.iter().all(|job| job.unanswered == 0) && ms_a_record < MOST_MS_TO_FORGET_A_RECORD;
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
