//! Every file here that must stay unseen defines `okapi`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use nix::sys::stat::Mode;
use serde_json::json;

use super::{outline, unfold};
use crate::harness::{Mcp, Sandbox, assert_has, assert_lacks};

const SECRET: &str = "def okapi(): pass\n";
const PLAIN: &str = "def plain(): pass\n";

/// Each tool refuses each path for `reason`, and a search of the whole project finds nothing.
#[track_caller]
fn assert_refused(mcp: &mut Mcp, paths: &[&str], reason: &str) {
    for path in paths {
        let arguments = json!({"file_path": path, "path": path, "symbol_name": "okapi", "query": "okapi"});
        for tool in ["smart_outline", "smart_unfold", "smart_search"] {
            assert_has(mcp.try_call(tool, arguments.clone()).expect_err(path), reason);
        }
    }
    assert_lacks(mcp.call("smart_search", json!({"query": "okapi"})), "okapi");
}

fn link(sandbox: &Sandbox, name: &str, target: impl AsRef<Path>) {
    symlink(target, sandbox.path(name)).unwrap();
}

fn launched_in(sandbox: &Sandbox, folder: &Path) -> Mcp {
    let mut mcp = Mcp::spawn(sandbox.memward(&["mcp"]).cwd(folder));
    mcp.initialize("2025-11-25");
    mcp
}

#[test]
fn no_path_leads_outside_or_tells_what_is_there() {
    let sandbox = Sandbox::new();
    let outside = sandbox.write("~/shop2/a.py", SECRET);
    sandbox.write("src/b.py", PLAIN);
    link(&sandbox, "relative.py", "../shop2/a.py");
    link(&sandbox, "absolute.py", &outside);
    link(&sandbox, "folder", "../shop2");
    let climbing = format!("{}/../shop2/a.py", sandbox.shop.display());
    let paths = [
        "../shop2/a.py",
        "src/../../shop2/a.py",
        outside.to_str().unwrap(),
        &climbing,
        "relative.py",
        "absolute.py",
        "folder/a.py",
        "..",
    ];
    let mut mcp = sandbox.mcp();
    assert_refused(&mut mcp, &paths, "outside the project");

    let mut answers = || {
        let mut answer = |path| unfold(&mut mcp, path, "okapi").unwrap_err().split_once("result").unwrap().1.to_owned();
        paths.map(&mut answer)
    };
    let while_it_exists = answers();
    fs::remove_dir_all(sandbox.path("~/shop2")).unwrap();
    assert_eq!(answers(), while_it_exists);
}

#[test]
fn paths_and_links_that_stay_inside_are_served() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("src/a.py", PLAIN);
    link(&sandbox, "src/absolute.py", &file);
    link(&sandbox, "folder", "src");
    link(&sandbox, "loop.py", "loop.py");
    link(&sandbox, "~/alias", &sandbox.shop);
    let server = sandbox.memward(&["mcp"]).cwd(&sandbox.home).env("CLAUDE_PROJECT_DIR", sandbox.path("~/alias"));
    let mut mcp = Mcp::spawn(server);
    mcp.initialize("2025-11-25");
    let aliased = sandbox.path("~/alias/src/a.py");
    for path in
        ["./src/../src/a.py", "src/absolute.py", "folder/a.py", file.to_str().unwrap(), aliased.to_str().unwrap()]
    {
        assert_eq!(outline(&mut mcp, path), "src/a.py: 1 line, 1 symbol\n1 def plain()");
    }
    assert_refused(&mut mcp, &["loop.py"], "loop");
    assert_refused(&mut mcp, &["src/b.py", "src/a.py/b.py"], "no such file");
}

/// Calls the tools on `src/a.py` while `name` keeps changing places with `other`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn assert_swapping_shows_nothing(sandbox: &Sandbox, name: &str, other: &str) {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};

    let (name, other, done) = (sandbox.path(name), sandbox.path(other), Arc::new(AtomicBool::new(false)));
    let stop = Arc::clone(&done);
    let swapper = std::thread::spawn(move || {
        let swap = || renameat2(AT_FDCWD, &name, AT_FDCWD, &other, RenameFlags::RENAME_EXCHANGE);
        while !stop.load(Ordering::Relaxed) && swap().and_then(|()| swap()).is_ok() {}
        stop.load(Ordering::Relaxed)
    });
    let mut mcp = sandbox.mcp();
    for _ in 0..150 {
        if let Ok(shown) = mcp.try_call("smart_outline", json!({"file_path": "src/a.py"})) {
            assert_has(shown, "plain");
        }
        assert_lacks(mcp.call("smart_search", json!({"query": "okapi"})), "okapi");
    }
    done.store(true, Ordering::Relaxed);
    assert!(swapper.join().unwrap(), "the swapping ended early");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_folder_swapped_for_a_link_during_calls_leads_nowhere() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.py", PLAIN);
    sandbox.write(".gitignore", "hidden/");
    for (name, target) in [("out", sandbox.write("~/other/a.py", SECRET)), ("in", sandbox.write("hidden/a.py", SECRET))]
    {
        let folder = target.parent().unwrap();
        link(&sandbox, name, folder.strip_prefix(&sandbox.shop).unwrap_or(folder));
        assert_swapping_shows_nothing(&sandbox, "src", name);
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_file_swapped_for_a_link_or_a_fifo_during_calls_is_not_read() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.py", PLAIN);
    sandbox.write("src/.env", SECRET);
    link(&sandbox, "src/link", ".env");
    nix::unistd::mkfifo(&sandbox.path("src/fifo"), Mode::S_IRWXU).unwrap();
    assert_swapping_shows_nothing(&sandbox, "src/a.py", "src/link");
    assert_swapping_shows_nothing(&sandbox, "src/a.py", "src/fifo");
}

#[test]
fn a_fifo_is_refused_without_waiting() {
    let sandbox = Sandbox::new();
    for name in ["pipe.py", ".gitignore"] {
        nix::unistd::mkfifo(&sandbox.path(name), Mode::S_IRWXU).unwrap();
    }
    assert_refused(&mut sandbox.mcp(), &["pipe.py"], "not a regular file");
}

#[test]
fn credentials_gits_files_and_other_text_are_refused_also_through_a_link() {
    let sandbox = Sandbox::new();
    for name in [".env", ".env.py", "server.key", ".aws/keys.py", ".git/hook.py", "notes.txt"] {
        sandbox.write(name, SECRET);
    }
    for (name, target) in
        [("env.py", ".env"), ("cloud", ".aws"), ("hook.py", ".git/hook.py"), ("notes.py", "notes.txt")]
    {
        link(&sandbox, name, target);
    }
    let mut mcp = sandbox.mcp();
    assert_refused(&mut mcp, &[".env", ".env.py", "server.key", "env.py", "cloud/keys.py"], "credential file");
    assert_refused(&mut mcp, &[".git/hook.py", "hook.py"], "git's own");
    assert_refused(&mut mcp, &["notes.txt", "notes.py"], "not source code");
}

#[test]
fn what_git_ignores_is_refused_also_through_a_link() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "\u{feff}build/\r\n*.gen.py\r\n");
    sandbox.write("src/.gitignore", "/local.py\n!kept.gen.py");
    sandbox.write("src/build/.gitignore", "!a.py");
    sandbox.write(".git/info/exclude", "mine.py");
    sandbox.write("~/.config/git/ignore", "scratch.py");
    let ignored = ["build/a.py", "a.gen.py", "local.py", "mine.py", "scratch.py"];
    ignored.iter().for_each(|name| drop(sandbox.write(&format!("src/{name}"), SECRET)));
    sandbox.write("src/kept.gen.py", PLAIN);
    link(&sandbox, "src/link.py", "build/a.py");
    for (folder, prefix) in [("", "src/"), ("src", "")] {
        let mut mcp = launched_in(&sandbox, &sandbox.path(folder));
        for name in ignored.iter().chain(&["link.py", "build/absent.py"]) {
            assert_refused(&mut mcp, &[&format!("{prefix}{name}")], "is ignored");
        }
        assert_has(outline(&mut mcp, &format!("{prefix}kept.gen.py")), "plain");
    }
}

#[test]
fn an_excluded_folder_is_refused_at_once_also_through_a_link() {
    let sandbox = Sandbox::new();
    sandbox.write("hr/pay.py", SECRET);
    link(&sandbox, "link.py", "hr/pay.py");
    let mut mcp = sandbox.mcp();
    assert_has(outline(&mut mcp, "link.py"), "okapi");
    sandbox.write("~/.memward/config.toml", "capture.exclude = ['~/shop/hr']");
    assert_refused(&mut mcp, &["hr/pay.py", "hr/absent.py", "link.py", "hr"], "capture.exclude");
    assert_has(unfold(&mut launched_in(&sandbox, &sandbox.path("hr")), "pay.py", "okapi").unwrap_err(), "exclude");
    sandbox.write("~/.memward/config.toml", "capture.exclude = ['~/shop/hr'");
    assert_has(unfold(&mut mcp, "hr/pay.py", "okapi").unwrap_err(), "config.toml");
}

#[test]
fn an_oversize_file_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("big.py", SECRET.to_owned() + &"#".repeat(2 << 20));
    let mut mcp = sandbox.mcp();
    assert_refused(&mut mcp, &["big.py"], "too large");
    assert_has(mcp.call("smart_search", json!({"query": "okapi"})), "Skipped 1 path");
}

#[test]
fn the_home_and_what_is_above_it_are_no_roots_but_memory_works_there() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("a.py", SECRET);
    link(&sandbox, "home", &sandbox.home);
    for folder in [&sandbox.home, &sandbox.root, &sandbox.path("home"), &sandbox.path(".git"), Path::new("/")] {
        let mut mcp = launched_in(&sandbox, folder);
        assert_has(unfold(&mut mcp, file.to_str().unwrap(), "okapi").unwrap_err(), "start the agent in a project");
        mcp.call("remember", json!({"text": "The ibex eats at dawn."}));
        assert_has(mcp.call("search", json!({"query": "ibex"})), "dawn");
    }
}

#[test]
fn the_root_is_the_launch_folder_whatever_repository_holds_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", SECRET);
    sandbox.write("src/b.py", PLAIN);
    assert_refused(&mut launched_in(&sandbox, &sandbox.path("src")), &["../a.py"], "outside the project");

    sandbox.git(&sandbox.home, &["init", "-q", "--template="]);
    sandbox.write("~/.gitignore", "*");
    sandbox.write("~/loose/b.py", PLAIN);
    assert_has(outline(&mut launched_in(&sandbox, &sandbox.path("~/loose")), "b.py"), "plain");
}
