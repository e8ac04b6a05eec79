//! From `main` to the first answer, and back down.

use crate::listeners::{self, Listeners};
use crate::store::StoreError;
use crate::{
    Daemon, audit, compress, model, redact::Redactor, sandbox, server, settings::LiveSettings, tokens::Tokens, upkeep,
    vault,
};
use anyhow::Context;
use clap::Parser;
use memward_config::{Home, owned};
use memward_protocol::{admin::AuditClass, status::Protections, version};
use nix::sys::stat::{Mode, umask};
use std::{fs, process::ExitCode, sync::Arc};
use tokio::signal::unix::{SignalKind, signal};

/// The memward daemon. The `memward` command starts it when it is needed.
#[derive(Parser)]
#[command(name = "memwardd", version = version::current())]
struct Arguments {
    /// Leave the caller's session, and let go of standard error once serving
    #[arg(long)]
    detach: bool,
}

pub fn main() -> ExitCode {
    // The default message can quote the text that was being handled.
    std::panic::set_hook(Box::new(|panic| log(format_args!("bug at {:?}", panic.location().map(ToString::to_string)))));
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Whoever started the daemon may be gone, and `eprintln!` would panic.
fn log(line: std::fmt::Arguments) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if arguments.detach {
        nix::unistd::setsid().context("cannot leave the caller's session")?;
    }
    let passed = listeners::inherit();
    sandbox::hide_memory();
    umask(Mode::from_bits_truncate(0o077));
    let home = Home::locate()?;
    home.prepare()?;
    let Some(_only_instance) = owned::try_lock(&home.daemon_lock())? else {
        log(format_args!("a daemon is already running for {}", home.root().display()));
        return Ok(());
    };
    let (settings, tokens) = (LiveSettings::load(home.config())?, Tokens::load(&home)?);
    tokens.provide_for_client(&home)?;
    let at_start = settings.current();
    let mut listeners = listeners::open(&home, &at_start.listen, passed)?;

    // No thread has started yet, so all of them will be confined.
    let confined = sandbox::confine(&sandbox::Needs::of(&home, &at_start.compression));
    let port = listeners.port.as_ref().and_then(|port| port.local_addr().ok()).map(|address| address.port());
    let daemon = Arc::new(Daemon {
        home,
        managed: listeners.inherited,
        protections: Protections { port, tls: listeners.tls.is_some(), ..confined },
        listener_trouble: listeners.trouble.take(),
        tokens,
        settings,
        redactor: Redactor::new(&[])?,
        vault: Default::default(),
        store: Default::default(),
        audit: Default::default(),
        backlog: Default::default(),
        compressor: Default::default(),
    });
    let listening = port.map(|port| format!(", port {port}")).unwrap_or_default();
    daemon.audit.note(
        AuditClass::Admin,
        "daemon",
        format!("started: release {}, provider {}{listening}", version::current(), at_start.compression.provider),
    );
    if let Err(problem) = vault::open_unattended(&daemon) {
        // It goes on, so that every request is told the cause and `key recover` has a daemon to talk to.
        log(format_args!("{problem}"));
        daemon.store.close_blocking(StoreError::NoKey(problem.detail));
    }
    if arguments.detach {
        nix::unistd::dup2_stderr(fs::File::options().write(true).open("/dev/null")?)?;
    }
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(4)
        .build()?
        .block_on(serve(daemon, listeners))
}

async fn serve(daemon: Arc<Daemon>, listeners: Listeners) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::spawn(compress::keep_up(Arc::clone(&daemon)));
    tokio::spawn(model::keep_up(Arc::clone(&daemon)));
    tokio::spawn(upkeep::keep_up(Arc::clone(&daemon)));
    tokio::spawn(audit::keep_up(Arc::clone(&daemon)));
    let own_socket = (!listeners.inherited).then(|| daemon.home.socket());
    let stop = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        // With the name gone, a hook that comes now starts the next daemon instead of waiting for this one.
        let _ = own_socket.map(fs::remove_file);
    };
    server::serve(&daemon, listeners, stop).await?;
    audit::flush(&daemon).await;
    Ok(tokio::task::spawn_blocking(move || daemon.store.close_blocking(StoreError::Closed)).await?)
}
