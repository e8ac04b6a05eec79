//! The optional port.

use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;

use serde_json::json;

use crate::harness::{Reply, Sandbox, StandIn, assert_has};

fn listening(tls: bool) -> (Sandbox, u16) {
    let (sandbox, port) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    sandbox.write("~/.memward/config.toml", format!("[listen]\nport = {port}\ntls = {tls}"));
    sandbox.start_daemon();
    (sandbox, port)
}

/// A home such as a container's, which has only a token and the certificate.
fn guest_of(host: &Sandbox, address: &str) -> Sandbox {
    let guest = Sandbox::new();
    let certificate = guest.write("~/daemon.pem", host.read("~/.memward/keys/listener.pem"));
    guest.memward(&["config", "set", "connect.address", address]).text();
    guest.memward(&["config", "set", "connect.certificate", certificate.to_str().unwrap()]).text();
    guest.run("install").args(["-m", "600"]).arg(host.state("tokens/agent")).arg(guest.state("tokens/agent")).text();
    guest
}

#[test]
fn there_is_no_port_unless_asked_for_and_no_way_to_name_an_address() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.status()["protections"]["port"], json!(null));
    sandbox.memward(&["config", "set", "listen.port", "0.0.0.0:37777"]).fails();
    assert_eq!(sandbox.admin("PATCH /v1/settings").body(json!({"listen": {"port": 37777}})).send().status, 403);
}

#[test]
fn the_port_is_on_127_0_0_1_alone_and_behind_the_gate() {
    let (sandbox, port) = listening(false);
    let curl = |path: &str, header: &str| {
        sandbox
            .run("curl")
            .args(["-sS", "-w", " %{http_code}", "-H", header, &format!("http://localhost:{port}{path}")])
            .text()
    };
    assert_eq!(curl("/api/health", "A: b"), r#"{"status":"ok"} 200"#);
    let admin = format!("Authorization: Bearer {}", sandbox.token("admin"));
    for (path, header, status) in [
        ("/v1/status", "A: b", "401"),
        ("/v1/status", &admin, "200"),
        ("/api/health", "Origin: null", "403"),
        ("/api/health", "Host: rebound.invalid", "403"),
    ] {
        assert!(curl(path, header).ends_with(status), "{header}");
    }
    // A Mac's loopback has only the one address.
    if cfg!(target_os = "linux") {
        assert!(TcpStream::connect(("127.0.0.2", port)).is_err());
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only systemd passes sockets on")]
fn an_inherited_socket_on_another_address_is_refused() {
    let (sandbox, socket) = (Sandbox::new(), TcpListener::bind("127.0.0.2:0").unwrap());
    sandbox.write("~/.memward/config.toml", format!("listen.port = {}", socket.local_addr().unwrap().port()));
    let pass_it =
        "exec 3<&0; LISTEN_PID=$$ LISTEN_FDS=1 exec timeout --foreground 20 sh -c 'LISTEN_PID=$$ exec memwardd'";
    let ended = sandbox
        .run("sh")
        .args(["-c", pass_it])
        .into_command()
        .stdin(OwnedFd::from(socket))
        .stderr(std::process::Stdio::piped())
        .output()
        .unwrap();
    assert_has(String::from_utf8_lossy(&ended.stderr), "refusing the inherited socket on 127.0.0.2");
}

#[test]
fn a_client_with_the_address_and_the_certificate_works_over_tls_and_spools_without_it() {
    let (host, port) = listening(true);
    let guest = guest_of(&host, &format!("127.0.0.1:{port}"));
    guest.session("s").prompt("The first, from the guest");
    host.stop_daemon();
    guest.session("s").prompt("The second, while the host is down");
    assert!(guest.daemons().is_empty());
    host.start_daemon();
    assert_eq!(guest.captured(), 2);
}

#[test]
fn setup_and_doctor_behind_the_port_need_no_admin_token_and_send_no_probe() {
    let (host, port) = listening(true);
    let guest = guest_of(&host, &format!("127.0.0.1:{port}"));
    assert_has(guest.memward(&["setup", "--yes", "--agent", "claude-code"]).text(), "No probe was sent");
    assert_has(guest.memward(&["doctor"]).text(), "the daemon runs elsewhere");
    assert_eq!(host.captured(), 0);
}

#[test]
fn somebody_who_has_taken_the_port_never_sees_a_token() {
    let ((host, _), squatter) = (listening(true), StandIn::new(|_| Reply::json(json!({}))));
    let guest = guest_of(&host, &squatter.behind_tls().0.replace("https://", ""));
    assert_has(guest.memward(&["status"]).fails(), "nothing was sent");
    assert!(squatter.received().is_empty());
}
