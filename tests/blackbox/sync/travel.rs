//! What travels, when it does, and what it costs.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::machines::{Carrier, Machine, assert_same_memory};
use crate::harness::{assert_has, assert_lacks, eventually};

#[test]
fn a_turn_reaches_the_other_machine_with_no_command_and_the_folder_shows_nothing() {
    let machines = Machine::pair();
    let [laptop, desktop] = &machines;
    laptop.session("s").turn(
        "Why are the totals wrong?",
        "cart.py",
        "They were wrong because okapi rounding is per line.",
    );
    eventually("the turn is in the folder", || laptop.folder_text().contains("okapi"));
    desktop.session("t").start();
    eventually("the turn has arrived", || !desktop.search("okapi").is_empty());
    assert_has(desktop.session("u").start().context, "okapi");
    assert_has(desktop.passages().join("\n"), "Why are the totals wrong?");
    assert_same_memory(&machines);

    for (name, file) in laptop.files() {
        assert!(file.starts_with(b"age-encryption.org/v1\n"), "{name}");
        for word in ["okapi", "shop", "acme", "cart.py"] {
            assert_lacks(format!("{name} {}", String::from_utf8_lossy(&file)), word);
        }
    }
    desktop.sync();
    assert_eq!(desktop.status()["sync"]["machines"].as_array().unwrap().len(), 1);
    assert_has(desktop.memward(&["status"]).text(), "was last heard from 2");
    assert_has(desktop.memward(&["doctor"]).outcome().stdout, "was last heard from 2");
}

#[test]
fn corrections_pins_and_hiding_follow_and_old_text_leaves_the_folder() {
    let machines = Machine::pair();
    let [laptop, desktop] = &machines;
    laptop.note("Deploys go through the okapi branch");
    laptop.note("Prices are in cents");
    laptop.memward(&["remember", "--everywhere", "Answer in British English"]).terminal("").text();
    laptop.session("s").turn(
        "Add the Zorblax price",
        "cart.py",
        "Added the Zorblax price, because legal asked for it.",
    );
    laptop.sync();
    desktop.sync();
    assert_has(desktop.rules().join("\n"), "British English");
    // A conflict copy must lose the text too.
    let (name, file) = laptop.files().into_iter().max_by_key(|(_, file)| file.len()).unwrap();
    fs::write(laptop.folder.join(format!("copy of {name}")), file).unwrap();
    assert_has(laptop.folder_text(), "Zorblax");

    let deploys = desktop.id_of("okapi");
    let text = "Deploys go through the gazelle branch";
    desktop.on_record(&["edit", "--title", text, "--text", text], deploys);
    desktop.on_record(&["pin"], deploys);
    desktop.on_record(&["hide"], desktop.id_of("cents"));
    desktop.memward(&["forget", "--query", "Zorblax", "--yes"]).text();
    // The laptop wrote these files, and has not synced since.
    desktop.wait_for_background();
    assert_lacks(desktop.folder_text(), "Zorblax");
    assert_lacks(desktop.folder_text(), "okapi");

    laptop.sync();
    assert_eq!(laptop.show(laptop.id_of("gazelle"))["pinned"], true);
    assert_eq!(laptop.memward(&["search", "--hidden", "--json"]).list("results").len(), 1);
    assert_lacks(laptop.folder_text() + &laptop.stored_text(), "Zorblax");
    assert_same_memory(&machines);
}

#[test]
fn machines_that_were_set_up_apart_meet_and_settle_what_both_changed() {
    let machines = [Machine::new(0), Machine::new(1)];
    let [laptop, desktop] = &machines;
    laptop.note("Deploys go through staging");
    desktop.note("The okapi contract ends in May");
    for machine in &machines {
        assert_has(machine.set_up(), "Sent 1 change.");
    }
    let mut carrier = Carrier::default();
    carrier.settle(&machines);
    assert_eq!(laptop.memward(&["project", "list", "--json"]).list("projects").len(), 1);
    let old_files = desktop.files();

    laptop.on_record(&["edit", "--text", "Deploys go through gazelle"], laptop.id_of("deploys"));
    desktop.on_record(&["edit", "--text", "Deploys go through impala"], desktop.id_of("deploys"));
    laptop.on_record(&["forget", "--yes"], laptop.id_of("okapi"));
    desktop.on_record(&["edit", "--text", "The okapi contract ends in June"], desktop.id_of("okapi"));
    carrier.settle(&machines);
    assert_same_memory(&machines);
    assert_eq!([laptop.search("gazelle").len(), laptop.search("impala").len()], [1, 1]);
    assert_lacks(laptop.memory_text() + &laptop.folder_text(), "okapi");

    // Whoever holds the folder puts the old files back.
    let settled = desktop.memory();
    for (name, file) in old_files {
        fs::write(desktop.folder.join(name), file).unwrap();
    }
    desktop.sync();
    assert_eq!(desktop.memory(), settled);
    assert_lacks(desktop.folder_text(), "okapi");
}

#[test]
fn a_sync_adds_only_what_is_new_and_small_files_are_combined() {
    let machines = Machine::pair();
    let [laptop, desktop] = &machines;
    laptop.import((0..300).map(|n| json!({"title": format!("Filler {n}"), "narrative": "word ".repeat(100)})));
    laptop.sync();
    assert_eq!(desktop.sync()["received"]["added"], 300);
    let before = laptop.files();
    assert_eq!([&laptop.sync()["sent"], &desktop.sync()["sent"]], [0, 0]);
    assert_eq!(laptop.files(), before);

    laptop.session("s").turn("Fix the cart", "cart.py", "Fixed the cart, because the totals drifted.");
    laptop.sync();
    desktop.sync();
    let mut added = laptop.files();
    added.retain(|name, file| before.get(name) != Some(file));
    assert_eq!(laptop.files().len(), before.len() + added.len());
    let bytes: usize = added.values().map(Vec::len).sum();
    assert!(bytes < 8_000, "a turn took {bytes} bytes");

    for number in 0..64 {
        laptop.note(&format!("Gadget {number} is blue"));
        laptop.memward(&["sync"]).text();
    }
    assert!(laptop.files().len() < 20);
    assert_eq!(desktop.sync()["received"]["added"], 64);
    assert_same_memory(&machines);
}

#[test]
fn a_home_that_was_copied_to_a_new_machine_syncs_as_one_of_its_own() {
    let old = Machine::new(0);
    old.set_up();
    old.send_note("Prices are in cents");
    old.stop_daemon();
    let mut new = Machine::new(1);
    new.folder = old.folder.clone();
    new.stop_daemon();
    fs::remove_dir_all(new.state("")).unwrap();
    assert!(Command::new("cp").arg("-a").arg(old.state("")).arg(&new.home).status().unwrap().success());

    old.note("The okapi is on the old machine");
    new.import([json!({"title": "The gazelle is on the new machine", "project": "shop"})]);
    let machines = [old, new];
    for machine in machines.iter().cycle().take(4) {
        machine.sync();
    }
    assert_same_memory(&machines);
    assert_eq!(machines[0].memory().len(), 3);
    for machine in &machines {
        assert_eq!(machine.sync()["machines"].as_array().unwrap().len(), 1);
    }
}
