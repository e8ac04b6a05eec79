//! From `main` to the first answer, and back down.

use crate::listeners::{self, Listeners, Passed};
use crate::store::StoreError;
use crate::{Daemon, audit, compress, log, model, sandbox, server, service, upkeep, vault};
use crate::{redact::Redactor, settings::LiveSettings, tokens::Tokens};
use anyhow::{Context, ensure};
use clap::Parser;
use memward_config::{Home, PolicyError, owned};
use memward_protocol::status::{Protections, Service};
use memward_protocol::{admin::AuditClass, version};
use nix::sys::stat::{Mode, umask};
use nix::unistd::geteuid;
use std::{fs, process::ExitCode, sync::Arc};
use tokio::signal::unix::{SignalKind, signal};

/// The memward daemon. The `memward` command starts it when it is needed.
#[derive(Parser)]
#[command(name = "memwardd", version = version::current())]
pub struct Arguments {
    /// Leave the caller's session, and let go of standard error once serving
    #[arg(long)]
    detach: bool,
    /// Serve this user under a uid of its own, as memward@.service does
    #[arg(long, value_name = "USER")]
    system: Option<String>,
    #[command(subcommand)]
    errand: Option<Errand>,
}

#[derive(clap::Subcommand)]
enum Errand {
    /// Print the rows of claude-mem's database and end; `memward import claude-mem` runs it
    ReadClaudeMem { database: std::path::PathBuf },
}

pub fn main() -> ExitCode {
    // The default message can quote the text that was being handled.
    std::panic::set_hook(Box::new(|panic| {
        log::line(format_args!("bug at {:?}", panic.location().map(ToString::to_string)))
    }));
    let arguments = Arguments::parse();
    let explained = |passed: Passed| {
        run(&arguments, &passed)
            .inspect_err(|failure| passed.socket.iter().for_each(|socket| service::explain_failure(socket, failure)))
    };
    let outcome = match &arguments.errand {
        Some(Errand::ReadClaudeMem { database }) => crate::claude_mem::print_rows(database),
        None => listeners::inherit().and_then(explained),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::line(error);
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments, passed: &Passed) -> anyhow::Result<()> {
    if arguments.detach {
        nix::unistd::setsid().context("cannot leave the caller's session")?;
    }
    sandbox::hide_memory();
    umask(Mode::from_bits_truncate(0o077));
    let home = Home::locate()?;
    home.prepare()?;
    let Some(_only_instance) = owned::try_claim(&home.daemon_lock())? else {
        ensure!(passed.socket.is_none(), "another daemon has this memory open: run `memward daemon stop`");
        log::line(format_args!("a daemon is already running for {}", home.root().display()));
        return Ok(());
    };
    // One of them may hold the key, with no passphrase around it.
    owned::remove_drafts(&home.keys());
    if std::env::var_os("JOURNAL_STREAM").is_none() {
        log::keep_in(&home);
    }
    let (service, user, config) = match &arguments.system {
        Some(name) => {
            (Service::System, service::served_user(passed.socket.as_ref())?, memward_config::system_config(name))
        }
        None if passed.socket.is_some() || home.service() == Service::User => {
            (Service::User, geteuid().as_raw(), home.config())
        }
        None => (Service::None, geteuid().as_raw(), home.config()),
    };
    let (settings, tokens) = (LiveSettings::load(config.clone())?, Tokens::load(&home)?);
    if service != Service::System {
        tokens.provide_for_client(&home)?;
    }
    let (at_start, policy) = (settings.current(), settings.layers().policy);
    let redactor = Redactor::new(&policy.rules.redact).map_err(|cause| PolicyError(cause.to_string()))?;
    let vault = vault::Vault::new(service::credential()?, policy.rules.require_passphrase);
    let mut listeners = listeners::open(&home, &at_start.listen, passed)?;
    service::announce_ready();

    // No thread has started yet, so all of them will be confined.
    let confined = sandbox::confine(&sandbox::Needs::of(&home, &config, &at_start.compression));
    let port = listeners.port.as_ref().and_then(|port| port.local_addr().ok()).map(|address| address.port());
    let daemon = Arc::new(Daemon {
        home,
        user,
        protections: Protections { port, tls: listeners.tls.is_some(), service, policy: policy.present, ..confined },
        listener_trouble: listeners.trouble.take(),
        tokens,
        settings,
        redactor,
        vault,
        store: Default::default(),
        audit: Default::default(),
        backlog: Default::default(),
        compressor: Default::default(),
        leave: Default::default(),
    });
    let listening = port.map(|port| format!(", port {port}")).unwrap_or_default();
    let started =
        format!("started: release {}, provider {}{listening}", version::current(), at_start.compression.provider);
    daemon.audit.note(AuditClass::Admin, "daemon", &started);
    if let Err(problem) = vault::open_unattended(&daemon) {
        // It goes on, so that every request is told the cause and `key recover` has a daemon to talk to.
        log::line(&problem);
        daemon.store.close_blocking(StoreError::NoKey(problem.detail));
    }
    if arguments.detach {
        nix::unistd::dup2_stderr(fs::File::options().write(true).open("/dev/null")?)?;
    }
    log::line(started);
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
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {}, () = daemon.leave.notified() => {} }
        // With the name gone, a hook that comes now starts the next daemon instead of waiting for this one.
        let _ = own_socket.map(fs::remove_file);
        // A request that waits for a change would hold up the shutdown.
        daemon.store.announce();
    };
    server::serve(&daemon, listeners, stop).await?;
    audit::flush(&daemon).await;
    tokio::task::spawn_blocking(move || daemon.store.close_blocking(StoreError::Closed)).await?;
    log::line("stopped");
    Ok(())
}
