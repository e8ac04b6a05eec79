//! The daemon under a uid of its own, with the test in the place of systemd. It takes root.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::harness::{HookOutput, OTHER_USER as USER, Run, Sandbox, assert_has, eventually};

const DYNAMIC_USER: u32 = 61_234;
const SOCKET: &str = "/run/memward/alice.sock";

fn add_user(sandbox: &Sandbox) {
    fs::create_dir("/run/memward").unwrap();
    let socket = UnixListener::bind(SOCKET).unwrap();
    chown(SOCKET, Some(USER), None).unwrap();
    // With the mode out of the way, only the check of the peer's uid is left.
    fs::set_permissions(SOCKET, Permissions::from_mode(0o666)).unwrap();
    sandbox.activate(&socket, |daemon| sandbox.as_user(DYNAMIC_USER, daemon.args(["--system", "alice"])));
}

fn served() -> Option<Sandbox> {
    Sandbox::on_own_machine().inspect(add_user)
}

fn alice(sandbox: &Sandbox, words: &str) -> Run {
    sandbox.as_user(USER, sandbox.memward(&[]).args(words.split(' ')))
}

fn root(sandbox: &Sandbox, words: &str) -> Run {
    sandbox.memward(&[]).args(words.split(' ')).arg(USER.to_string())
}

#[test]
fn hooks_that_come_at_once_find_the_service_and_enrol_with_no_setup() {
    let Some(sandbox) = served() else { return };
    eventually("the daemon answers", || root(&sandbox, "audit --user").outcome().code == Some(0));
    let agent = sandbox.session("s");
    let start = || sandbox.as_user(USER, agent.hook()).stdin(agent.payload("SessionStart", json!({})).to_string());
    let hooks = [(); 4].map(|()| start()).map(|hook| std::thread::spawn(|| HookOutput::of(hook, "SessionStart")));
    hooks.into_iter().for_each(|hook| assert_has(hook.join().unwrap().message, "nothing new"));
    alice(&sandbox, "remember okapi").text();
    assert_has(HookOutput::of(start(), "SessionStart").context, "okapi");
    assert_eq!(sandbox.daemons().len(), 1);
    assert!(!sandbox.root.join(format!("{USER}/.memward/keys/database.json")).exists());

    sandbox.signal_daemon(nix::sys::signal::SIGKILL);
    fs::remove_file(SOCKET).unwrap();
    assert_has(HookOutput::of(start(), "SessionStart").message, "1 event kept for later");
    assert_eq!(sandbox.daemons(), []);
}

#[test]
fn a_container_reaches_the_service_by_the_printed_recipe() {
    let Some(sandbox) = served() else { return };
    alice(&sandbox, "remember okapi").text();
    let container = sandbox.container(&alice(&sandbox, "container").text());
    assert_has(container.memward(&["search"]).text(), "okapi");
}

#[test]
fn real_model_reaches_the_service_from_a_folder_that_only_the_user_can_read() {
    let model = crate::harness::embeddings::model_folder();
    let Some(sandbox) = served() else { return };
    let folder = sandbox.root.join("model");
    sandbox.run("cp").arg("-r").arg(model).arg(&folder).text();
    chown(&folder, Some(USER), None).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
    alice(&sandbox, "remember puppies").text();
    alice(&sandbox, "embeddings on --from").arg(folder).text();
    alice(&sandbox, "flush").text();
    assert_has(alice(&sandbox, "search dog").text(), "puppies");
}

#[test]
fn another_user_can_neither_enrol_nor_use_the_token() {
    let Some(sandbox) = served() else { return };
    let curl = |uid, path: &str, more: &[&str]| {
        let curl = sandbox.run("curl").args(["-sS", "--unix-socket", SOCKET, &format!("http://localhost{path}")]);
        sandbox.as_user(uid, curl.args(more)).outcome().stdout
    };
    let tokens = json!({"agent": format!("mw_{}", "a".repeat(64)), "admin": format!("mw_{}", "b".repeat(64))});
    assert_eq!(curl(USER + 1, "/v1/enrolment", &["-d", &tokens.to_string()]), "");
    alice(&sandbox, "remember okapi").text();
    assert_has(curl(USER, "/v1/enrolment", &["-d", &tokens.to_string()]), "409");

    let token = fs::read_to_string(sandbox.root.join(format!("{USER}/.memward/tokens/admin"))).unwrap();
    let bearer = format!("Authorization: Bearer {token}");
    assert_has(curl(USER, "/v1/search", &["-H", &bearer]), "okapi");
    assert_eq!(curl(USER + 1, "/v1/search", &["-H", &bearer]), "");
    assert_has(curl(USER, "/v1/key", &["-H", &bearer, "-d", r#"{"action": "show_recovery_key"}"#]), "403");
    assert_has(curl(USER, "/v1/enrolment", &["-H", &bearer, "-X", "DELETE"]), "403");
}

#[test]
fn root_owns_the_key_the_configuration_and_a_second_enrolment() {
    let Some(sandbox) = served() else { return };
    alice(&sandbox, "remember okapi").text();
    for words in ["key recovery", "daemon stop", "config set compression.provider ollama", "uninstall --purge --yes"] {
        assert_has(alice(&sandbox, words).fails(), "administrator");
    }
    assert!(root(&sandbox, "key rotate --user").text().starts_with("mwr_"));
    fs::write("/etc/memward/users/alice.toml", "context.observations = 7").unwrap();
    assert_eq!(alice(&sandbox, "config get context.observations").text(), "7\n");

    fs::remove_dir_all(sandbox.root.join(format!("{USER}/.memward"))).unwrap();
    assert_has(alice(&sandbox, "search").fails(), "memward service reenrol");
    assert_has(alice(&sandbox, &format!("service reenrol {USER}")).fails(), "only root");
    root(&sandbox, "service reenrol").text();
    assert_has(alice(&sandbox, "search").text(), "okapi");
    assert_has(root(&sandbox, "audit --user").text(), "uid 0: ended the user's enrolment");
}

#[test]
fn memory_from_before_the_service_is_kept_and_the_remedy_brings_it_over() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    alice(&sandbox, "remember okapi").text();
    add_user(&sandbox);
    let status = alice(&sandbox, "status").text();
    assert_eq!(sandbox.daemons().len(), 1);
    let remedy = status.split('`').nth(1).unwrap();
    sandbox.as_user(USER, sandbox.run("sh").args(["-c", &format!("exec 2>&0; {remedy}")])).terminal("").text();
    assert_has(alice(&sandbox, "search --all-projects").text(), "okapi");
}
