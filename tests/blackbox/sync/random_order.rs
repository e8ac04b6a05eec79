//! Three homes work, correct, forget and sync in a random order, are killed now and then, and end equal.
//!
//! `MEMWARD_TEST_SEEDS=2..50` runs other seeds. A seed fixes the steps, though not how far a sync gets before a kill.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use serde_json::Value;

use super::machines::{Carrier, Delivery, Machine, assert_same_memory};
use crate::harness::{assert_has, assert_lacks, eventually};

const STEPS: usize = 70;

struct World {
    machines: [Machine; 3],
    carrier: Carrier,
    random: Rng,
    /// Each note and turn has a topic, which is a word of its own and stays through every correction.
    topics: Vec<String>,
    forgotten: BTreeSet<String>,
    /// The topic and the word of each correction that no later one has replaced.
    corrections: Vec<(String, String)>,
    replaced: Vec<String>,
}

#[test]
fn three_homes_end_equal_whatever_the_order() {
    let seeds = std::env::var("MEMWARD_TEST_SEEDS").unwrap_or("1..2".into());
    let (first, end) = seeds.split_once("..").expect("the seeds are given as FIRST..END");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for step in 0..STEPS {
            world.step(step);
        }
        world.check();
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let machines = [0, 1, 2].map(Machine::new);
        let mut carrier = Carrier::default();
        for machine in &machines {
            carrier.visit(machine);
            machine.set_up();
            carrier.visit(machine);
        }
        let random = Rng::with_seed(seed);
        let (topics, forgotten, corrections, replaced) = Default::default();
        Self { machines, carrier, random, topics, forgotten, corrections, replaced }
    }

    fn step(&mut self, step: usize) {
        let number = self.random.usize(..self.machines.len());
        // The first steps give the others something to work on.
        let action = self.random.u8(..if step < 5 { 5 } else { 22 });
        print!("{step}: machine {number} ");
        match action {
            0..2 => self.save_note(number, step),
            2..5 => self.take_turn(number, step),
            5..9 => self.correct(number, step),
            9..11 => self.mark(number),
            11..13 => self.forget(number),
            13..15 => self.kill_during_sync(number),
            _ => self.carry_and_sync(number),
        }
    }

    fn new_topic(&mut self, step: usize) -> String {
        self.topics.push(format!("topic{step:03}"));
        self.topics[self.topics.len() - 1].clone()
    }

    fn save_note(&mut self, number: usize, step: usize) {
        let topic = self.new_topic(step);
        println!("notes {topic}");
        self.machines[number].note(&format!("The {topic} job runs at night"));
    }

    /// Each machine has one long session, so its summary holds many topics.
    fn take_turn(&mut self, number: usize, step: usize) {
        let topic = self.new_topic(step);
        println!("works on {topic}");
        let machine = &self.machines[number];
        let closing = format!("The {topic} job was slow because its index was missing. I added the index.");
        machine.session(&format!("s{number}")).turn(&format!("Why is {topic} slow?"), &format!("{step}.py"), &closing);
        machine.flush();
    }

    /// One of the latest topics that this machine has a record of, so that machines often choose the same.
    fn choose_record(&mut self, number: usize) -> Option<(String, Value)> {
        let machine = &self.machines[number];
        let mut recent = Vec::from_iter(self.topics.iter().rev().take(6));
        self.random.shuffle(&mut recent);
        let chosen = recent.into_iter().find_map(|topic| {
            let found = machine.memward(&["search", topic, "--kind", "observation", "--json"]).list("results");
            let record = machine.show(self.random.choice(found)?["id"].as_u64()?);
            Some((topic.clone(), record))
        });
        if chosen.is_none() {
            println!("has no record");
        }
        chosen
    }

    fn correct(&mut self, number: usize, step: usize) {
        let Some((topic, record)) = self.choose_record(number) else { return };
        let word = format!("word{step:03}");
        println!("corrects {topic} to {word}");
        let text = format!("The {topic} job needs {word}");
        self.machines[number].on_record(&["edit", "--title", &text, "--text", &text], record["id"].as_u64().unwrap());
        let seen = self.corrections.extract_if(.., |(_, word)| record.to_string().contains(word.as_str()));
        self.replaced.extend(seen.map(|(_, word)| word));
        self.corrections.push((topic, word));
    }

    fn mark(&mut self, number: usize) {
        let machine = &self.machines[number];
        let hidden = machine.memward(&["search", "--hidden", "--json"]).list("results");
        if let Some(record) = self.random.choice(hidden) {
            println!("unhides {}", record["title"]);
            return machine.on_record(&["unhide"], record["id"].as_u64().unwrap());
        }
        let Some((topic, record)) = self.choose_record(number) else { return };
        let command = if record["pinned"] == true { "unpin" } else { self.random.choice(["pin", "hide"]).unwrap() };
        println!("runs {command} on {topic}");
        self.machines[number].on_record(&[command], record["id"].as_u64().unwrap());
    }

    fn forget(&mut self, number: usize) {
        let Some((topic, _)) = self.choose_record(number) else { return };
        println!("forgets {topic}");
        self.machines[number].memward(&["forget", "--query", &topic, "--yes"]).text();
        self.forgotten.insert(topic);
    }

    fn carry(&mut self, number: usize) {
        self.carrier.visit_with(&self.machines[number], || match self.random.u8(..8) {
            0 => Delivery::Half,
            1 => Delivery::Later,
            _ => Delivery::Whole,
        });
    }

    fn carry_and_sync(&mut self, number: usize) {
        println!("syncs");
        self.carry(number);
        self.machines[number].sync();
        self.carry(number);
    }

    /// Kills the sync, or the daemon as well.
    fn kill_during_sync(&mut self, number: usize) {
        println!("is killed");
        self.carry(number);
        let machine = &self.machines[number];
        let mut command = machine.memward(&["sync"]).into_command();
        let mut sync = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(self.random.u64(5..120)));
        sync.kill().unwrap();
        if self.random.bool() {
            eventually("all is killed", || {
                machine.processes().filter(|(pid, _)| kill(*pid, Signal::SIGKILL).is_ok()).count() == 0
            });
        }
        sync.wait().unwrap();
        machine.start_daemon();
    }

    fn check(mut self) {
        self.carrier.settle(&self.machines);
        assert_same_memory(&self.machines);
        let memory = self.machines[0].memory_text();
        for topic in self.topics.iter().filter(|topic| !self.forgotten.contains(*topic)) {
            assert_has(&memory, topic);
        }
        for (_, word) in self.corrections.iter().filter(|(topic, _)| !self.forgotten.contains(topic)) {
            assert_has(&memory, word);
        }
        for machine in &self.machines {
            assert_eq!(machine.sync()["skipped"], serde_json::json!([]));
            let everything = machine.memory_text() + &machine.folder_text();
            for word in self.forgotten.iter().chain(&self.replaced) {
                assert_lacks(&everything, word);
            }
            let stored = machine.stored_text();
            for topic in &self.forgotten {
                assert_lacks(&stored, topic);
            }
            machine.assert_intact();
        }

        // The folder alone must be enough for a machine that joins now.
        let newcomer = Machine::new(0);
        self.carrier.visit(&newcomer);
        newcomer.set_up();
        let [first, ..] = self.machines;
        assert_same_memory(&[first, newcomer]);
    }
}
