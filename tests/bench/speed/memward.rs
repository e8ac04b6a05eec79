//! memward's figures, with encryption and the sandbox on.

use std::io::{BufWriter, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::corpus::{Corpus, PLANTED};
use crate::harness::{Sandbox, files_under};
use crate::measure::{Client, cpu_time, median, memory, rate, timed, whole_process};
use crate::{CLIENTS, Figures};

const ROUNDS: usize = 300;
const EVENTS_EACH: usize = 600;

pub fn measure(size: usize, now: i64, with_embeddings: bool) -> Figures {
    let sandbox = Sandbox::new();
    sandbox.session("first").start();
    let mut figures = Figures { import: Some(import(&sandbox, size, now)), ..Figures::default() };
    let pid = || sandbox.status()["pid"].as_u64().unwrap() as u32;
    let peak_of_import = memory(pid(), "VmHWM");
    assert_eq!(sandbox.status()["protections"]["programs_denied"], true);
    if with_embeddings {
        crate::embeddings::fill(&sandbox);
    }

    figures.start = median((0..9).map(|_| {
        sandbox.stop_daemon();
        whole_process(sandbox.memward(&["status"]), "").0
    }));
    figures.fresh = memory(pid(), "VmRSS");
    let connect =
        || Client::new(UnixStream::connect(sandbox.state("run/daemon.sock")).unwrap(), &sandbox.token("agent"));
    figures.search = PLANTED.map(|(word, _)| connect().search("/v1/search", word, word));
    processes(&sandbox, &mut figures);

    let before = sandbox.captured();
    figures.events = rate(CLIENTS, EVENTS_EACH, |number| {
        let (mut client, mut corpus) = (connect(), Corpus::new(100 + number as u64));
        for step in 0..EVENTS_EACH {
            let action = match step % 20 {
                0 => json!({"kind": "prompt", "text": corpus.sentence(4)}),
                19 => json!({"kind": "turn_end", "message": corpus.sentence(12)}),
                _ => {
                    json!({"kind": "tool", "name": "Read", "class": "read", "output": corpus.sentence(50), "files": {"src/cart.py": null}})
                }
            };
            let event = json!({"id": step.to_string(), "folder": sandbox.shop, "session": format!("client-{number}"), "agent": "claude-code", "at": Timestamp::now(), "action": action});
            client.send("POST /v1/events", &json!({"events": [event]}).to_string()).unwrap();
        }
    });
    // It also waits for the vectors, which may take longer than the harness would.
    whole_process(sandbox.memward(&["flush"]), "");
    assert_eq!(sandbox.captured() - before, (CLIENTS * EVENTS_EACH) as u64);

    let mut mcp = sandbox.mcp();
    mcp.call("search", json!({"query": PLANTED[1].0}));
    figures.mcp = memory(mcp.pid(), "VmRSS");
    let daemon = pid();
    figures.peak = memory(daemon, "VmHWM").max(peak_of_import);
    // Long enough for the threads and connections that the work left to have ended.
    std::thread::sleep(Duration::from_secs(12));
    let busy = cpu_time(daemon);
    std::thread::sleep(Duration::from_secs(5));
    figures.idle = Some(cpu_time(daemon) - busy);
    figures
}

/// In seconds.
fn import(sandbox: &Sandbox, size: usize, now: i64) -> f64 {
    let mut file = BufWriter::new(std::fs::File::create(sandbox.path("~/corpus.jsonl")).unwrap());
    Corpus::records(size, now).for_each(|record| writeln!(file, "{record}").unwrap());
    file.flush().unwrap();
    let time = whole_process(sandbox.memward(&["import"]).arg(sandbox.path("~/corpus.jsonl")), "").0;
    assert_eq!(sandbox.status()["observations"], size);
    time / 1e3
}

/// Interleaved, so that a busy moment on the machine slows all alike. Each round is a short session with new words.
fn processes(sandbox: &Sandbox, figures: &mut Figures) {
    let (mut corpus, mut samples, mut recalled) = (Corpus::new(2), [const { Vec::new() }; 6], 0);
    let source = sandbox.write("src/cart.py", "total = sum(i.price * i.qty for i in items)\n".repeat(50));
    let mut log = std::fs::File::create(sandbox.home.join("fsync")).unwrap();
    let edit = json!({
        "tool_name": "Edit",
        "tool_input": {"file_path": source, "old_string": "i.price", "new_string": "i.price * i.qty"},
        "tool_response": {"filePath": source, "originalFile": sandbox.read("src/cart.py")},
    });
    for round in 0..ROUNDS {
        let agent = sandbox.session(&format!("round-{round}"));
        let hook = |event, fields| whole_process(agent.hook(), &agent.payload(event, fields).to_string());
        let baseline = whole_process(sandbox.run("/bin/true"), "").0;
        let (start, given) = hook("SessionStart", json!({"source": "startup"}));
        assert!(given.contains("recalled"), "{given}");
        let (prompt, given) = hook("UserPromptSubmit", json!({"prompt": corpus.sentence(4)}));
        recalled += usize::from(!given.is_empty());
        let capture = hook("PostToolUse", edit.clone()).0;
        hook("Stop", json!({"last_assistant_message": corpus.sentence(8)}));
        // A person is slower than the extractor.
        std::thread::sleep(Duration::from_millis(30));
        let (search, found) = whole_process(sandbox.memward(&["search", &corpus.words(5)]), "");
        assert!(found.contains('#'), "{found}");
        let fsync = timed(|| log.write_all(&[0; 4096]).and_then(|()| log.sync_data()).unwrap());
        samples.iter_mut().zip([baseline, capture, start, prompt, search, fsync]).for_each(|(all, one)| all.push(one));
    }
    // A hook that spooled its event, or recalled nothing, would look fast for the wrong reason.
    assert!(files_under(&sandbox.state("spool")).is_empty());
    eprintln!("{recalled} of {ROUNDS} prompts were given records");
    let [baseline, capture, start, prompt, search, fsync] = samples.map(median);
    (figures.baseline, figures.hooks, figures.command, figures.fsync) =
        (baseline, [capture, start, prompt], Some(search), Some(fsync));
}
