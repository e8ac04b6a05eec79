//! What memward costs an agent: `cargo bench --bench speed`. Fails if a target is missed.

#[path = "../blackbox/harness/mod.rs"]
pub mod harness;

use std::fs::File;
use std::io::Write;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use harness::{Run, Sandbox, files_under};

const WARM_UP: usize = 20;
const ROUNDS: usize = 500;
const MAX_HOOK_RATIO: f64 = 4.0;
const MAX_RESIDENT_MIB: f64 = 25.0;

fn main() -> ExitCode {
    let sandbox = Sandbox::new();
    let daemon = sandbox.start_daemon();
    let fresh = resident_mib(&sandbox, daemon.as_raw());

    let agent = sandbox.session("bench");
    let source = sandbox.write("src/cart.py", "total = sum(i.price * i.qty for i in items)\n".repeat(50));
    let mut log = File::create(sandbox.home.join("fsync")).unwrap();
    let true_program = if cfg!(target_os = "macos") { "/usr/bin/true" } else { "/bin/true" };
    let (mut baseline, mut hook, mut fsync) = (Vec::new(), Vec::new(), Vec::new());
    // Interleaved, so that a busy moment on the machine slows all three alike.
    for _ in 0..WARM_UP + ROUNDS {
        let edit = json!({
            "tool_name": "Edit",
            "tool_input": {"file_path": source, "old_string": "i.price", "new_string": "i.price * i.qty"},
            "tool_response": {"filePath": source, "originalFile": sandbox.read("src/cart.py")},
        });
        let payload = agent.payload("PostToolUse", edit).to_string();
        baseline.push(whole_process(sandbox.run(true_program), &payload));
        hook.push(whole_process(agent.hook(), &payload));
        fsync.push(timed(|| log.write_all(&[0; 4096]).and_then(|()| log.sync_data()).unwrap()));
    }
    // A hook that dropped or spooled its event would look fast for the wrong reason.
    assert!(files_under(&sandbox.state("spool")).is_empty());
    assert_eq!(sandbox.captured(), (WARM_UP + ROUNDS) as u64);

    println!("{ROUNDS} rounds               median       p95");
    let baseline = report(true_program, &mut baseline[WARM_UP..]);
    let ratio = report("capture hook", &mut hook[WARM_UP..]) / baseline;
    report("4 KiB write and fsync", &mut fsync[WARM_UP..]);
    println!("capture hook: {ratio:.2} times {true_program} (target: at most {MAX_HOOK_RATIO})");
    println!("fresh daemon: {fresh:.1} MiB resident (target: under {MAX_RESIDENT_MIB})");
    if ratio <= MAX_HOOK_RATIO && fresh < MAX_RESIDENT_MIB { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// From spawn to exit. The harness's own runner starts threads, which would pad both sides and flatter the ratio.
fn whole_process(run: Run, input: &str) -> Duration {
    let (stdin, mut writer) = std::io::pipe().unwrap();
    writer.write_all(input.as_bytes()).unwrap();
    drop(writer);
    let mut command: Command = run.into_command();
    command.stdin(stdin).stdout(Stdio::null());
    timed(|| assert!(command.status().unwrap().success()))
}

/// Prints one row, and returns the median in milliseconds.
fn report(name: &str, samples: &mut [Duration]) -> f64 {
    samples.sort_unstable();
    let [median, p95] = [50, 95].map(|percent| samples[samples.len() * percent / 100].as_secs_f64() * 1e3);
    println!("{name:<22}{median:>6.2} ms {p95:>6.2} ms");
    median
}

fn resident_mib(sandbox: &Sandbox, pid: i32) -> f64 {
    let kib = sandbox.run("ps").args(["-o", "rss=", "-p", &pid.to_string()]).text();
    kib.trim().parse::<f64>().unwrap() / 1024.0
}
