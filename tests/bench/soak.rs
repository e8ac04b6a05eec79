//! One daemon through half a million events: `cargo bench --bench soak [-- EVENTS]`. Fails unless its memory, its open
//! files and its WAL stay flat.

#[path = "../blackbox/harness/mod.rs"]
pub mod harness;

use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use nix::unistd::Pid;
use serde_json::{Value, json};

use harness::Sandbox;

const EVENTS: usize = 500_000;
const AGENTS: usize = 4;
const EVENTS_PER_TURN: usize = 20;
const TURNS_PER_SESSION: usize = 25;
const PARTS: usize = 5;
const MIB: f64 = 1024.0 * 1024.0;

/// Each measure, and how far its peak in the last fifth of the run may lie above its peak in the first three. Those
/// include the filling of the 48 MiB page cache. A leak of 25 bytes an event is over the first allowance.
const MEASURES: [(&str, f64); 3] = [("resident MiB", 4.0), ("open files", AGENTS as f64), ("WAL MiB", 4.0)];

fn main() -> ExitCode {
    let turns = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(EVENTS) / EVENTS_PER_TURN;
    let sandbox = Sandbox::new();
    let (daemon, started, next) = (sandbox.start_daemon(), Instant::now(), AtomicUsize::new(0));
    let mut peaks = [[0.0_f64; MEASURES.len()]; PARTS];
    thread::scope(|scope| {
        let agents = [(); AGENTS].map(|()| {
            scope.spawn(|| {
                let numbers = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
                numbers.take_while(|number| *number < turns).for_each(|number| take_turn(&sandbox, number));
            })
        });
        while !agents.iter().all(|agent| agent.is_finished()) {
            let part = &mut peaks[(next.load(SeqCst) * PARTS / turns).min(PARTS - 1)];
            part.iter_mut().zip(sample(&sandbox, daemon)).for_each(|(peak, now)| *peak = peak.max(now));
            thread::sleep(Duration::from_millis(200));
        }
    });
    let events = turns * EVENTS_PER_TURN;
    assert_eq!(sandbox.captured(), events as u64);
    let (status, seconds) = (sandbox.status(), started.elapsed().as_secs());
    assert_eq!(status["pid"], daemon.as_raw(), "the daemon was replaced on the way");
    assert_eq!(status["prompts"], turns);
    sandbox.assert_intact();

    let size = sandbox.size_of("data/memward.db") as f64 / MIB;
    println!("{events} events in {seconds} s: {} observations, {size:.0} MiB on disk", status["observations"]);
    println!("peak in each fifth of the run");
    let mut all_flat = true;
    for (index, (name, allowance)) in MEASURES.into_iter().enumerate() {
        let series = peaks.map(|part| part[index]);
        let flat = series[PARTS - 1] <= series[..3].iter().copied().fold(0.0, f64::max) + allowance;
        let row: String = series.iter().map(|peak| format!("{peak:>8.1}")).collect();
        println!("{name:<14}{row}  {}", if flat { "flat" } else { "GROWS" });
        all_flat &= flat;
    }
    if all_flat { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A request, the calls that answer it and a closing message, with the recall and the search that go with a turn.
fn take_turn(sandbox: &Sandbox, number: usize) {
    let random = &mut Rng::with_seed(number as u64);
    let (subject, file) = (words(random, 3), format!("src/{}/{}.rs", word(random), word(random)));
    let mut actions = vec![json!({"kind": "prompt", "text": format!("Fix the {subject}: {}", words(random, 20))})];
    actions.extend((2..EVENTS_PER_TURN).map(|_| tool_call(random, &file)));
    let message = format!("Fixed the {subject}. The cause was that {}. Next, {}.", words(random, 25), words(random, 9));
    actions.push(json!({"kind": "turn_end", "message": message}));

    let session = format!("session-{}", number / TURNS_PER_SESSION);
    let event = |(step, action)| sandbox.event(&session, &format!("{number}.{step}"), action);
    let answer = sandbox.deliver(&Vec::from_iter(actions.into_iter().enumerate().map(event)));
    assert_eq!(answer.json()["stored"], EVENTS_PER_TURN, "{answer:?}");
    if number.is_multiple_of(TURNS_PER_SESSION) {
        assert!(sandbox.memward(&["context"]).text().contains("memward-memory"));
        sandbox.memward(&["context", "--prompt", &subject]).text();
        sandbox.search(&subject);
    }
}

fn tool_call(random: &mut Rng, file: &str) -> Value {
    let (name, class, input, output) = match random.u8(..10) {
        0..4 => ("Read", "read", String::new(), words(random, 120)),
        4..6 => ("Grep", "search", word(random), words(random, 30)),
        6..8 => ("Edit", "edit", format!("-{}\n+{}\n", words(random, 8), words(random, 12)), String::new()),
        _ => ("Bash", "shell", format!("cargo test {}", word(random)), format!("error: {}", words(random, 20))),
    };
    let files = if matches!(class, "read" | "edit") { json!({file: "0123456789abcdef"}) } else { json!({}) };
    let failed = class == "shell" && random.bool();
    json!({"kind": "tool", "name": name, "class": class, "input": input, "output": output, "failed": failed, "files": files})
}

/// A few words are common and most are rare, so the vocabulary keeps growing as a real one does.
fn word(random: &mut Rng) -> String {
    let rank = 1_000_000_f64.powf(random.f64()) as u64;
    let mut letters = Rng::with_seed(rank);
    (0..4 + rank % 5).map(|_| letters.lowercase()).collect()
}

fn words(random: &mut Rng, count: usize) -> String {
    Vec::from_iter((0..count).map(|_| word(random))).join(" ")
}

/// In the order of `MEASURES`.
fn sample(sandbox: &Sandbox, daemon: Pid) -> [f64; 3] {
    let resident = sandbox.run("ps").args(["-o", "rss=", "-p", &daemon.to_string()]).text();
    let files = std::fs::read_dir(format!("/proc/{daemon}/fd"))
        .expect("the daemon shows its open files only to root on Linux: run the soak there");
    let wal = sandbox.size_of("data/memward.db-wal");
    [resident.trim().parse::<f64>().unwrap() / 1024.0, files.count() as f64, wal as f64 / MIB]
}
