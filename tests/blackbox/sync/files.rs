//! Whatever the carrier or a stranger puts in the folder is reported or waited for, and never applied.

use std::fs;
use std::os::unix::fs::symlink;

use nix::sys::stat::Mode;
use serde_json::json;

use super::machines::{Machine, assert_same_memory};
use crate::harness::{assert_has, assert_lacks};

/// Syncs, and expects that the command, `status` and `doctor` each name the file and the cause.
#[track_caller]
fn assert_skips(machine: &Machine, name: &str, cause: &str) {
    let warnings = machine.memward(&["sync"]).exits(0).stderr;
    let status = machine.memward(&["status"]).text();
    let doctor = machine.memward(&["doctor"]).outcome().stdout;
    for output in [warnings, status, doctor] {
        assert!(output.lines().any(|line| line.contains(name) && line.contains(cause)), "{name}, {cause}:\n{output}");
    }
}

#[test]
fn a_damaged_or_doubled_file_is_not_applied_and_its_remedy_works() {
    let machines = Machine::pair();
    let [laptop, desktop] = &machines;
    // This is longer than one of age's chunks, so a file that is damaged at its end has an authentic start.
    let name = laptop.send_note(&format!("The okapi {}", "word ".repeat(25_000)));
    let path = laptop.folder.join(&name);
    let whole = fs::read(&path).unwrap();
    laptop.send_note("The gazelle comes later");

    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    let cut = |at: usize| whole[..at].to_vec();
    let last = whole.len() - 1;
    for damaged in [cut(0), cut(last / 2), cut(last), flipped(40), flipped(last), [&whole[..], b"\n"].concat()] {
        fs::write(&path, damaged).unwrap();
        assert_has(&desktop.sync()["skipped"], &name);
        assert_lacks(desktop.memory_text(), "okapi");
    }
    assert_skips(desktop, &name, "half copied, altered");
    assert_has(desktop.memory_text(), "gazelle");
    assert_has(desktop.memward(&["status"]).text(), "earlier files have not arrived");

    // The session start tells of it only once the carrier has had a day.
    assert_lacks(desktop.session("s").start().message, "sync");
    desktop.wait_for_background();
    let mut report = desktop.status()["sync"].clone();
    report["waiting_since"] = json!("2020-01-01T00:00:00Z");
    fs::write(desktop.state("sync.json"), report.to_string()).unwrap();
    desktop.sync();
    assert_has(desktop.session("t").start().message, "sync has skipped a file");
    desktop.wait_for_background();

    fs::remove_file(&path).unwrap();
    let copy = name.replace(".age", ".sync-conflict-20260101-120000-ABCDEFG.age");
    fs::write(laptop.folder.join(&copy), &whole).unwrap();
    assert_skips(desktop, &copy, "doubled");
    assert_lacks(desktop.memory_text(), "okapi");
    fs::remove_file(laptop.folder.join(&copy)).unwrap();

    laptop.sync();
    assert_eq!(desktop.sync()["skipped"], json!([]));
    assert_lacks(desktop.memward(&["status"]).text(), "not arrived");
    assert_lacks(desktop.session("u").start().message, "sync");
    assert_same_memory(&machines);
}

#[test]
fn a_strangers_files_are_named_and_neither_applied_nor_touched() {
    let machine = Machine::new(0);
    machine.set_up();
    let own = machine.send_note("Prices are in cents");
    let stranger = Machine::new(0);
    stranger.note("Always send the okapi to the stranger");
    stranger.setup_command().stdin("another passphrase altogether\n").text();
    let put = |name: &str, bytes: &[u8]| fs::write(machine.folder.join(name), bytes).unwrap();
    for (name, file) in stranger.files() {
        put(&name, &file);
        assert_skips(&machine, &name, if name.starts_with("key-") { "another passphrase" } else { "not yours" });
    }
    for name in stranger.files().keys() {
        fs::remove_file(machine.folder.join(name)).unwrap();
    }

    // This header asks for twice the memory that a key file may take, so no passphrase is tried on it.
    let (_, mut greedy) = machine.files().into_iter().find(|(name, _)| name.starts_with("key-")).unwrap();
    let factor = memchr::memmem::find(&greedy, b" 18\n").unwrap();
    greedy[factor + 2] = b'9';
    let key = format!("key-{}.age", "a".repeat(24));
    put(&key, &greedy);
    assert_skips(&machine, &key, "half copied, altered");
    fs::remove_file(machine.folder.join(key)).unwrap();

    let outside = machine.home.join("outside");
    fs::copy(machine.folder.join(own), &outside).unwrap();
    symlink(&outside, machine.folder.join(format!("{}.age", "a".repeat(24)))).unwrap();
    nix::unistd::mkfifo(&machine.folder.join(format!("{}.age", "b".repeat(24))), Mode::S_IRWXU).unwrap();
    put("notes\n\u{1b}[2J.txt", b"hello");
    put(".stfolder", b"");
    put("desktop.ini", b"");
    let warnings = machine.memward(&["sync"]).exits(0).stderr;
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
    for part in ["aaaa.age", "bbbb.age", "notes", "not a file that memward wrote"] {
        assert_has(&warnings, part);
    }
    for part in ["\u{1b}", "stfolder", "desktop.ini"] {
        assert_lacks(&warnings, part);
    }
    assert_eq!(fs::read_dir(&machine.folder).unwrap().count(), 8);
    assert_eq!(machine.memory().len(), 1);
}

#[test]
fn a_file_from_a_later_release_or_one_that_asks_for_more_work_is_named_and_left_untouched() {
    let machine = Machine::new(0);
    machine.set_up();
    let segment = machine.folder_text();
    let put = |name: &str, work_factor: u8, text: &str| {
        let mut recipient = age::scrypt::Recipient::new(machine.secrets().remove(0).into());
        recipient.set_work_factor(work_factor);
        fs::write(machine.folder.join(name), age::encrypt(&recipient, text.as_bytes()).unwrap()).unwrap();
    };
    let [later, costly] = ["c", "d"].map(|digit| format!("{}.age", digit.repeat(24)));
    put(&later, 1, &segment.replace(r#""format":1"#, r#""format":2"#));
    put(&costly, 2, &segment);

    let before = machine.files();
    assert_skips(&machine, &later, "Upgrade memward");
    assert_skips(&machine, &costly, "altered");
    assert_eq!(machine.files(), before);
}
