//! Running under a service manager: readiness, the passphrase as a credential, and whom a system service serves.

use anyhow::{Context, Result, ensure};
use memward_protocol::problem::Problem;
use std::io::{ErrorKind, Write};
use std::os::unix::{fs::MetadataExt, net::UnixListener};
use std::path::Path;
use std::time::{Duration, Instant};
use zeroize::Zeroizing;

/// Long enough that clients which keep coming do not trip systemd's limit on activations, which closes the socket.
const EXPLAINING: Duration = Duration::from_secs(1);

/// Call it before the sandbox, which allows no new socket. Connections wait in the backlog until they are served.
pub fn announce_ready() {
    // The manager reports a notice that never came.
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);
}

/// The systemd credential `passphrase`.
pub fn credential() -> Result<Option<Zeroizing<String>>> {
    let Some(folder) = std::env::var_os("CREDENTIALS_DIRECTORY") else { return Ok(None) };
    match std::fs::read_to_string(Path::new(&folder).join("passphrase")).map(Zeroizing::new) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        read => {
            let text = read.context("cannot read the credential `passphrase`: it must be text")?;
            Ok(Some(Zeroizing::new(text.trim_end_matches(['\r', '\n']).into())))
        }
    }
}

/// The owner of the socket. It is how the client finds the socket too, and takes no lookup of a name.
pub fn served_user(socket: Option<&UnixListener>) -> Result<u32> {
    let owner = socket.and_then(|socket| socket.local_addr().ok()?.as_pathname()?.metadata().ok());
    let uid = owner.context("--system needs the socket that memward@USER.socket passes: start that unit")?.uid();
    ensure!(uid != 0, "the system service does not serve root, who can run a daemon of their own");
    Ok(uid)
}

/// Tells the clients on an inherited socket why the daemon cannot start. Otherwise they would only see it hang.
pub fn explain_failure(socket: &UnixListener, failure: &anyhow::Error) {
    let body = serde_json::json!(Problem::unavailable(format!("the daemon cannot start: {failure:#}"))).to_string();
    let head =
        format!("HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-type: {}", Problem::MEDIA_TYPE);
    let end = Instant::now() + EXPLAINING;
    let _ = socket.set_nonblocking(true);
    // The streams stay open until the end, so that no client is cut off before it has read the answer.
    let mut told = Vec::new();
    while Instant::now() < end {
        // The request is never read. It is given time to be sent, since a client takes no answer before that.
        let waiting = Vec::from_iter(std::iter::from_fn(|| socket.accept().ok()));
        std::thread::sleep(Duration::from_millis(50));
        for (mut stream, _) in waiting {
            let _ = write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            told.push(stream);
        }
    }
}
