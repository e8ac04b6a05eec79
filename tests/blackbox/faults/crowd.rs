//! The sessions. Each runs the real hook, one event after another, for as long as a fault lasts.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, RwLock};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::ledger::{Ledger, mark};
use crate::harness::{HookOutput, Sandbox, Session, eventually};

const SESSIONS: usize = 20;

/// What a hook runs under. It changes only while none is running.
#[derive(Default)]
pub struct Conditions {
    /// Not even the spool can take an event, so a hook that returns has acknowledged nothing.
    pub may_lose: bool,
    pub env: Vec<(&'static str, String)>,
}

pub struct Crowd<'a> {
    sandbox: &'a Sandbox,
    conditions: RwLock<Conditions>,
    ledger: Mutex<Ledger>,
    numbers: AtomicUsize,
    finished: AtomicUsize,
}

impl<'a> Crowd<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        let (conditions, ledger) = Default::default();
        Self { sandbox, conditions, ledger, numbers: 0.into(), finished: 0.into() }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    /// Keeps every session at work until `fault` returns.
    pub fn during(&self, mut random: Rng, fault: impl FnOnce()) {
        let over = &AtomicBool::new(false);
        thread::scope(|scope| {
            for id in 0..SESSIONS {
                let (agent, mut random) = (self.sandbox.session(&format!("s{id}")), random.fork());
                scope.spawn(move || {
                    while !over.load(SeqCst) {
                        self.act(&agent, &mut random);
                        thread::sleep(Duration::from_millis(random.u64(..200)));
                    }
                });
            }
            let outcome = catch_unwind(AssertUnwindSafe(fault));
            over.store(true, SeqCst);
            outcome.unwrap_or_else(|panic| resume_unwind(panic));
        });
    }

    /// Runs `change` at a moment when no hook is running.
    pub fn between_hooks(&self, change: impl FnOnce(&mut Conditions)) {
        change(&mut self.conditions.write().unwrap());
    }

    pub fn wait_for(&self, events: usize) {
        let target = self.finished.load(SeqCst) + events;
        eventually("the sessions get on", || self.finished.load(SeqCst) >= target);
    }

    /// Posts one large event, and returns the daemon's refusal if there is one.
    pub fn post_large_event(&self) -> Option<String> {
        let number = self.numbers.fetch_add(1, SeqCst);
        let message = format!("{} {}", mark(number), "filler ".repeat(4_000));
        let event = self.sandbox.event("bulk", &mark(number), json!({"kind": "turn_end", "message": message}));
        let answer = self.sandbox.deliver(&[event]);
        self.ledger().note(number, answer.status == 200, false);
        (answer.status != 200).then_some(answer.body)
    }

    fn act(&self, agent: &Session, random: &mut Rng) {
        let (conditions, number) = (self.conditions.read().unwrap(), self.numbers.fetch_add(1, SeqCst));
        let (mark, file) = (mark(number), self.sandbox.path(&format!("src/part{}.rs", random.u8(..30))));
        let (event, fields) = match random.u8(..20) {
            0 if !conditions.may_lose => ("SessionStart", json!({"source": "compact"})),
            0..4 => ("UserPromptSubmit", json!({"prompt": format!("{mark} Fix the export of the orders")})),
            4..7 => ("Stop", json!({"last_assistant_message": format!("Fixed the export of the orders. {mark}")})),
            7..12 => ("PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": format!("make {mark}")}})),
            _ => {
                let input = json!({"file_path": file, "old_string": "before()", "new_string": mark});
                (
                    "PostToolUse",
                    json!({"tool_name": "Edit", "tool_input": input, "tool_response": {"originalFile": "before()"}}),
                )
            }
        };
        let hook = conditions.env.iter().fold(agent.hook(), |hook, (name, value)| hook.env(name, value));
        HookOutput::of(hook.stdin_at_hand(agent.payload(event, fields).to_string()), event);
        match event {
            "SessionStart" => self.ledger().note_start(),
            _ => self.ledger().note(number, !conditions.may_lose, event == "UserPromptSubmit"),
        }
        self.finished.fetch_add(1, SeqCst);
    }
}
