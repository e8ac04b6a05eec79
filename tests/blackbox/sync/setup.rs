//! Turning sync on and off, and a folder that moves or goes missing.

use std::fs;

use serde_json::json;

use super::machines::{Machine, PASSPHRASE};
use crate::harness::{Sandbox, assert_has, assert_lacks, files_under};

#[test]
fn setup_refuses_what_cannot_work_and_changes_nothing() {
    let first = Machine::new(0);
    assert_has(first.memward(&["sync"]).fails(), "memward sync setup FOLDER");
    assert_has(first.setup_command().stdin("short\n").fails(), "at least");
    assert_has(first.setup_command().terminal("several unrelated words\nseveral other words\n").fails(), "differ");
    assert_has(first.memward(&["sync", "setup"]).arg(&first.home).stdin(PASSPHRASE).fails(), "one of its own");
    let file = first.write("~/file", "");
    assert_has(first.memward(&["sync", "setup"]).arg(file).stdin(PASSPHRASE).fails(), "is a file");
    assert!(!first.folder.exists());
    assert_has(first.set_up(), "a new folder");

    let second = Machine::new(1);
    let (keys, segments): (Vec<_>, Vec<_>) = first.files().into_iter().partition(|(name, _)| name.starts_with("key-"));
    let (key_name, key) = &keys[0];
    fs::create_dir(&second.folder).unwrap();
    fs::write(second.folder.join(&segments[0].0), &segments[0].1).unwrap();
    assert_has(second.setup_command().stdin(PASSPHRASE).fails(), "not yet their key");
    fs::write(second.folder.join(key_name), &key[..60]).unwrap();
    assert_has(second.setup_command().stdin(PASSPHRASE).fails(), "half copied");
    fs::write(second.folder.join(key_name), key).unwrap();
    assert_has(second.setup_command().fails(), "no passphrase was given");
    assert_has(second.setup_command().stdin("several related words\n").fails(), "the passphrase is wrong");
    assert_eq!(second.files(), first.files());
    assert_eq!(second.status()["sync"], json!(null));

    let from_notepad = format!("\u{feff}{}\r\n", PASSPHRASE.trim_end());
    assert_has(second.setup_command().stdin(from_notepad).text(), "was last heard from");
}

#[test]
fn a_missing_folder_is_told_and_nothing_is_written_until_it_is_back() {
    let mut machine = Machine::new(0);
    machine.set_up();
    machine.send_note("Prices are in cents");
    let moved = machine.home.join("moved");
    fs::rename(&machine.folder, &moved).unwrap();
    // This is what the mount point of an unplugged disk looks like.
    fs::create_dir(&machine.folder).unwrap();
    machine.session("s").turn("Fix the cart", "cart.py", "Fixed the okapi cart.");
    machine.wait_for_background();
    let told = [machine.session("t").start().message, machine.memward(&["status"]).text()];
    for output in told.into_iter().chain([machine.memward(&["doctor"]).outcome().stdout]) {
        assert_eq!(output.matches("is missing or emptied").count(), 1, "{output}");
    }
    assert_has(machine.memward(&["sync"]).fails(), "is missing or emptied");
    assert!(files_under(&machine.folder).is_empty());

    machine.folder = moved;
    machine.set_up();
    assert_eq!(machine.folder_text().matches(r#""title":"Prices are in cents""#).count(), 1);
    assert_has(machine.folder_text(), "okapi");
    assert_lacks(machine.session("u").start().message, "sync");
    machine.wait_for_background();

    let key = machine.files().into_keys().find(|name| name.starts_with("key-")).unwrap();
    fs::remove_file(machine.folder.join(&key)).unwrap();
    machine.sync();
    assert!(machine.folder.join(key).exists());
}

#[test]
fn a_lost_store_is_told_and_comes_back_from_the_folder() {
    let machine = Machine::new(0);
    machine.set_up();
    machine.send_note("Prices are in cents");
    let memory = machine.memory();
    machine.stop_daemon();
    // A sync in the background starts no daemon, and does not take a stopped one for a fault.
    machine.memward(&["sync", "--background"]).fails();
    assert!(machine.daemons().is_empty());
    assert_lacks(machine.memward(&["status"]).text(), "failed");

    machine.stop_daemon();
    fs::remove_dir_all(machine.state("data")).unwrap();
    assert_has(machine.memward(&["sync"]).fails(), "run `memward sync setup");
    machine.set_up();
    assert_eq!(machine.memory(), memory);
    assert_has(machine.memward(&["status"]).text(), "no other machine");
}

#[test]
fn the_key_is_never_in_the_clear_and_sync_off_erases_it() {
    let machine = Machine::new(0);
    machine.set_up();
    machine.send_note("Prices are in cents");
    let secret = &machine.secrets()[0];
    for file in files_under(&machine.home).iter().filter(|path| path.is_file()) {
        let text = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        assert!(!text.contains(secret) && !text.contains(PASSPHRASE.trim_end()), "{}", file.display());
    }
    assert_lacks(machine.stored_text(), PASSPHRASE.trim_end());

    let files = machine.files();
    assert_has(machine.memward(&["sync", "off"]).text(), "Sync is off");
    machine.session("s").turn("Fix the cart", "cart.py", "Fixed the cart.");
    machine.wait_for_background();
    assert_eq!(machine.files(), files);
    assert_eq!(machine.search("cents").len(), 1);
    assert_lacks(machine.memward(&["status"]).text(), "Sync");
    assert!(!String::from_utf8_lossy(&machine.decrypted_pages()).contains(secret));
}

#[test]
fn a_policy_forbids_setup_and_stops_a_sync_that_is_on() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    let folder = sandbox.home.join("carried");
    let set_up = || sandbox.memward(&["sync", "setup"]).arg(&folder).stdin(PASSPHRASE);
    set_up().text();
    let files = files_under(&folder);
    fs::write("/etc/memward/policy.toml", "rules.no_sync = true").unwrap();
    sandbox.memward(&["remember", "Prices are in cents"]).text();
    assert_has(sandbox.memward(&["sync"]).fails(), "forbids sync");
    assert_has(sandbox.memward(&["status"]).text(), "memward sync off");
    sandbox.memward(&["sync", "off"]).text();
    assert_lacks(sandbox.memward(&["status"]).text(), "sync");
    assert_has(set_up().fails(), "forbids sync");
    assert_eq!(files_under(&folder), files);
}
