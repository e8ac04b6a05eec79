//! claude-mem's figures on the same records, with its vector store off and a stand-in for its model.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::corpus::{Corpus, PLANTED};
use crate::harness::provider::chat;
use crate::harness::{Mcp, Run, Sandbox, StandIn};
use crate::measure::{Client, median, memory, rate, timed, whole_process};
use crate::{CLIENTS, Figures};

const PACKAGES: [&str; 4] = ["claude-mem@13.25.3", "@oven/bun-linux-x64@1.5.0", "zod@4", "shell-quote@1.9.0"];
const PORT: u16 = 37_790;
const EVENTS_EACH: usize = 40;

/// Installs it, and then takes the network away from this thread and all that it starts, but for loopback.
pub fn prepare() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("claude-mem");
    std::fs::create_dir_all(&folder).unwrap();
    let succeeds = |command: &mut Command| assert!(command.stdout(Stdio::null()).status().unwrap().success());
    succeeds(Command::new("npm").args(["install", "--ignore-scripts", "--prefix"]).arg(&folder).args(PACKAGES));
    #[cfg(target_os = "linux")]
    nix::sched::unshare(nix::sched::CloneFlags::CLONE_NEWNET).expect("a private network needs root, or `unshare -r`");
    succeeds(Command::new("ip").args(["link", "set", "lo", "up"]));
    folder.join("node_modules")
}

struct Installation {
    sandbox: Sandbox,
    plugin: PathBuf,
}

impl Installation {
    fn run(&self, program: &str) -> Run {
        let path = format!("{}:{}", self.sandbox.bin.display(), std::env::var("PATH").unwrap());
        let run = self.sandbox.run(program).env("PATH", path).env("CLAUDE_PLUGIN_ROOT", &self.plugin);
        run.env("DO_NOT_TRACK", "1").env("CLAUDE_MEM_TELEMETRY", "0")
    }

    /// Returns once it answers from its database.
    fn start(&self) -> Child {
        let worker = self.run("bun").arg(self.plugin.join("scripts/worker-service.cjs")).arg("--daemon");
        let worker = worker.into_command().stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while connect().is_none_or(|mut client| client.send("GET /api/observations?limit=1", "").is_err()) {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        worker
    }

    /// The last command that its plugin registers for the event.
    fn hook(&self, event: &str, session: &str, fields: Value) -> f64 {
        let hooks: Value =
            serde_json::from_slice(&std::fs::read(self.plugin.join("hooks/hooks.json")).unwrap()).unwrap();
        let command = &hooks["hooks"][event][0]["hooks"].as_array().unwrap().last().unwrap()["command"];
        let payload = self.sandbox.session(session).payload(event, fields);
        whole_process(self.run("bash").args(["-c", command.as_str().unwrap()]), &payload.to_string()).0
    }
}

fn connect() -> Option<Client<TcpStream>> {
    let stream = TcpStream::connect(("127.0.0.1", PORT)).ok()?;
    stream.set_nodelay(true).ok().map(|()| Client::new(stream, "none"))
}

fn stop(mut worker: Child) {
    worker.kill().and_then(|()| worker.wait()).unwrap();
}

pub fn measure(modules: &Path, size: usize, now: i64) -> Figures {
    let (model, tool) = (
        StandIn::new(|_| chat("")),
        Installation { sandbox: Sandbox::new(), plugin: modules.join("claude-mem/plugin") },
    );
    let sandbox = &tool.sandbox;
    // A copy, so that the sandbox ends whatever runs it.
    sandbox.run("cp").arg(modules.join("@oven/bun-linux-x64/bin/bun")).arg(&sandbox.bin).text();
    std::fs::create_dir_all(sandbox.path("~/.claude/plugins/marketplaces")).unwrap();
    std::os::unix::fs::symlink(modules.join("claude-mem"), sandbox.path("~/.claude/plugins/marketplaces/thedotmack"))
        .unwrap();
    let settings = json!({
        "CLAUDE_MEM_WORKER_PORT": PORT.to_string(), "CLAUDE_MEM_CHROMA_ENABLED": "false", "CLAUDE_MEM_TRANSCRIPTS_ENABLED": "false",
        "CLAUDE_MEM_PROVIDER": "openrouter", "CLAUDE_MEM_OPENROUTER_API_KEY": "dummy-key",
        "CLAUDE_MEM_OPENROUTER_BASE_URL": format!("{}/v1", model.url()),
    });
    sandbox.write("~/.claude-mem/settings.json", settings);
    stop(tool.start());
    fill(&sandbox.path("~/.claude-mem/claude-mem.db"), size, now);

    let start = median((0..5).map(|_| {
        let mut worker = None;
        let time = timed(|| worker = Some(tool.start()));
        worker.into_iter().for_each(stop);
        time
    }));
    let worker = tool.start();
    let fresh = memory(worker.id(), "VmRSS");
    let search = PLANTED.map(|(word, _)| connect().unwrap().search("/api/search", word, "Found "));

    let (mut corpus, mut samples) = (Corpus::new(2), [const { Vec::new() }; 4]);
    for round in 0..15 {
        let session = format!("round-{round}");
        let baseline = whole_process(sandbox.run("/bin/true"), "").0;
        let begin = tool.hook("SessionStart", &session, json!({"source": "startup"}));
        let prompt = tool.hook("UserPromptSubmit", &session, json!({"prompt": corpus.sentence(4)}));
        let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": "src/cart.py"}, "tool_response": {}});
        let capture = tool.hook("PostToolUse", &session, edit);
        samples.iter_mut().zip([baseline, capture, begin, prompt]).for_each(|(all, one)| all.push(one));
    }
    let [baseline, hooks @ ..] = samples.map(median);
    // Before the flood of events, which it keeps in memory.
    let peak = memory(worker.id(), "VmHWM");
    let mut mcp = Mcp::spawn(tool.run("node").arg(tool.plugin.join("scripts/mcp-server.cjs")));
    mcp.initialize("2025-11-25");
    mcp.call("search", json!({"query": PLANTED[1].0}));
    let mcp = memory(mcp.pid(), "VmRSS");

    let events = rate(CLIENTS, EVENTS_EACH, |number| {
        let (mut client, mut corpus, session) =
            (connect().unwrap(), Corpus::new(100 + number as u64), format!("client-{number}"));
        let prompt = json!({"contentSessionId": session, "project": "shop", "prompt": corpus.sentence(4)});
        client.send("POST /api/sessions/init", &prompt.to_string()).unwrap();
        for _ in 1..EVENTS_EACH {
            let call = json!({"contentSessionId": session, "cwd": sandbox.shop, "tool_name": "Read", "tool_input": {"file_path": "src/cart.py"}, "tool_response": corpus.sentence(50)});
            client.send("POST /api/sessions/observations", &call.to_string()).unwrap();
        }
    });
    stop(worker);
    Figures { baseline, hooks, search, events, start, fresh, peak, mcp, ..Figures::default() }
}

/// Its own triggers index the rows.
fn fill(path: &Path, size: usize, now: i64) {
    let database = rusqlite::Connection::open(path).unwrap();
    database.execute_batch("BEGIN").unwrap();
    let mut statements = [
        "INSERT OR IGNORE INTO sdk_sessions (content_session_id, memory_session_id, project, started_at, started_at_epoch, status)
         VALUES (?1 ->> 'session', ?1 ->> 'session', ?1 ->> 'project', '', ?1 ->> 'created_at', 'completed')",
        "INSERT INTO observations (memory_session_id, project, type, title, facts, narrative, concepts, files_read, files_modified, created_at_epoch, created_at)
         VALUES (?1 ->> 'session', ?1 ->> 'project', ?1 ->> 'type', ?1 ->> 'title', ?1 -> 'facts', ?1 ->> 'narrative', ?1 -> 'concepts', '[]',
             ?1 -> 'files_modified', ?1 ->> 'created_at', strftime('%FT%TZ', (?1 ->> 'created_at') / 1000, 'unixepoch'))",
    ]
    .map(|sql| database.prepare(sql).unwrap());
    for record in Corpus::records(size, now) {
        statements.iter_mut().try_for_each(|statement| statement.execute([record.to_string()]).map(drop)).unwrap();
    }
    database.execute_batch("COMMIT").unwrap();
}
