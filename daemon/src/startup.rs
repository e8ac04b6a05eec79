//! From `main` to the first answer, and back down.

use crate::access::listeners::{self, Inherited, Listeners};
use crate::access::server::{self, Answering, Responder};
use crate::access::{audit, service, tokens::Tokens};
use crate::access::{gate::Gate, peer::Peer};
use crate::anchors::{Anchors, Changes};
use crate::derive::{extraction, model, upgrade, vectors};
use crate::forget::retention;
use crate::store::StoreError;
use crate::{daemon::Daemon, log, sandbox, settings::LiveSettings, state::State, vault};
use anyhow::{Context, ensure};
use clap::Parser;
use hyper::{Request, body::Incoming};
use memward_config::{Home, PolicyError, host, owned};
use memward_memory::redact::Redactor;
use memward_protocol::status::{Protections, Service};
use memward_protocol::{admin::AuditClass, version};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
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
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the rows of claude-mem's database and end; `memward import claude-mem` runs it
    ReadClaudeMem { database: std::path::PathBuf },
    /// Print the rows that a query finds in an agent's database and end; `memward import transcripts` runs it
    ReadRows { database: std::path::PathBuf, query: String, parameter: String },
    /// Print what is at the address on standard input, and end; `memward embeddings on` runs it
    Download,
}

/// Takes a request to its route.
type Router = fn(Arc<Daemon>, Arc<Peer>, Request<Incoming>) -> Answering;

pub fn main(router: Router) -> ExitCode {
    // The default message can quote the text that was being handled.
    std::panic::set_hook(Box::new(|panic| {
        log::line(format_args!("bug at {:?}", panic.location().map(ToString::to_string)))
    }));
    let arguments = Arguments::parse();
    let outcome = match &arguments.command {
        Some(Command::ReadClaudeMem { database }) => crate::claude_mem::print_rows(database),
        Some(Command::ReadRows { database, query, parameter }) => {
            crate::foreign_database::print_rows(database, query, parameter)
        }
        Some(Command::Download) => crate::download::print(),
        None => run_or_explain(&arguments, router),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::line(error);
            ExitCode::FAILURE
        }
    }
}

/// How this daemon is run, for whom, and under which settings file.
struct Deployment {
    service: Service,
    user: u32,
    config: std::path::PathBuf,
}

impl Deployment {
    fn of(arguments: &Arguments, passed: &Inherited, home: &Home) -> anyhow::Result<Self> {
        if let Some(name) = &arguments.system {
            let user = service::served_user(passed.socket.as_ref())?;
            return Ok(Self { service: Service::System, user, config: memward_config::system_config(name) });
        }
        let is_managed = passed.socket.is_some() || home.service() == Service::User;
        let service = if is_managed { Service::User } else { Service::None };
        Ok(Self { service, user: geteuid().as_raw(), config: home.config() })
    }
}

/// Clients may be waiting on a service manager's socket, so they are told of a failure too.
fn run_or_explain(arguments: &Arguments, router: Router) -> anyhow::Result<()> {
    let passed = listeners::inherit()?;
    let outcome = run(arguments, &passed, router);
    if let Err(failure) = &outcome
        && let Some(socket) = &passed.socket
    {
        service::explain_failure(socket, failure);
    }
    outcome
}

fn run(arguments: &Arguments, passed: &Inherited, router: Router) -> anyhow::Result<()> {
    if arguments.detach {
        nix::unistd::setsid().context("cannot leave the caller's session")?;
    }
    sandbox::hide_memory();
    allow_open_files();
    umask(Mode::from_bits_truncate(0o077));
    let home = Home::locate()?;
    home.prepare()?;
    let Some(_only_instance) = owned::try_claim(&home.daemon_lock())? else {
        ensure!(passed.socket.is_none(), "another daemon has this memory open: run `memward daemon stop`");
        log::line(format_args!("a daemon is already running for {}", home.root().display()));
        return Ok(());
    };
    let _only_host = host::Claim::take(&home)?;
    // A draft that a killed daemon left may hold the key, with no passphrase around it, or half a model.
    owned::remove_drafts(&home.keys());
    owned::remove_drafts(&home.data());
    if std::env::var_os("JOURNAL_STREAM").is_none() {
        log::keep_in(&home);
    }
    let Deployment { service, user, config } = Deployment::of(arguments, passed, &home)?;
    let settings = LiveSettings::load(config.clone())?;
    let tokens = Tokens::load(&home)?;
    if service != Service::System {
        tokens.provide_for_client(&home)?;
    }
    let at_start = settings.current();
    let policy = settings.layers().policy;
    let redactor = Redactor::new(&policy.rules.redact).map_err(|cause| PolicyError(cause.to_string()))?;
    let credential = service::credential()?;
    let mut listeners = listeners::open(&home, &at_start.listen, passed)?;
    service::announce_ready();

    let anchors = Anchors::of(&home, !listeners.inherited);
    // No thread has started yet, so all of them will be confined.
    let confined = sandbox::confine(&sandbox::Needs::of(&home, &config, &at_start.compression));
    let port = listeners.port.as_ref().and_then(|port| port.local_addr().ok()).map(|address| address.port());
    let state = Arc::new(State {
        home,
        anchors,
        protections: Protections { port, tls: listeners.tls.is_some(), service, policy: policy.present, ..confined },
        listener_trouble: listeners.trouble.take(),
        tokens: Arc::new(tokens),
        settings,
        redactor,
        store: Default::default(),
        audit: Default::default(),
        backlog: Default::default(),
        listings: Default::default(),
        stopwatch: Default::default(),
        embedder: Default::default(),
        model_wake: Default::default(),
        recovery_key_is_unseen: Default::default(),
        shutdown: Default::default(),
    });
    let daemon = Arc::new(Daemon {
        gate: Arc::new(Gate {
            user,
            is_system_service: state.is_system_service(),
            tokens: Arc::clone(&state.tokens),
            audit: Arc::clone(&state.audit),
        }),
        vault: vault::Vault::new(Arc::clone(&state), credential, policy.rules.require_passphrase),
        compressor: Arc::new(model::Compressor::new(Arc::clone(&state))),
        state: Arc::clone(&state),
    });
    let listening = port.map(|port| format!(", port {port}")).unwrap_or_default();
    let started =
        format!("started: release {}, provider {}{listening}", version::current(), at_start.compression.provider);
    state.audit.note(AuditClass::Admin, "daemon", &started);
    if let Err(problem) = daemon.vault.open_unattended() {
        // The daemon goes on, so that every request is told the cause and `key recover` has a daemon to talk to.
        log::line(&problem);
        state.store.close_blocking(StoreError::NoKey(problem.detail));
    }
    if arguments.detach {
        nix::unistd::dup2_stderr(fs::File::options().write(true).open("/dev/null")?)?;
    }
    log::line(started);
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(4)
        .build()?
        .block_on(serve(daemon, listeners, router))
}

/// A Mac starts a process with room for 256, and the two listeners' connections alone may take that many.
fn allow_open_files() {
    const WANTED: u64 = 1_024;
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE)
        && soft < WANTED
    {
        // With the lower limit the daemon still serves, and only a crowd has to wait.
        let _ = setrlimit(Resource::RLIMIT_NOFILE, WANTED.min(hard), hard);
    }
}

async fn serve(daemon: Arc<Daemon>, listeners: Listeners, router: Router) -> anyhow::Result<()> {
    let state = Arc::clone(&daemon.state);
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    tokio::spawn(upgrade::run(Arc::clone(&state)));
    tokio::spawn(extraction::keep_up(Arc::clone(&state)));
    tokio::spawn(model::keep_up(Arc::clone(&daemon.compressor)));
    tokio::spawn(vectors::keep_up(Arc::clone(&state)));
    tokio::spawn(retention::keep_up(Arc::clone(&state)));
    let audited = Arc::clone(&state);
    tokio::spawn(async move { audit::keep_up(&audited.audit, &audited.store).await });
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = state.shutdown.notified() => {}
            () = displacement(&state) => {}
        }
        // With the name gone, a hook that comes now starts the next daemon instead of waiting for this one.
        if state.anchors.owns_socket() {
            let _ = fs::remove_file(state.home.socket());
        }
        // A request that waits for a change would hold up the shutdown.
        state.store.announce();
    };
    let gate = Arc::clone(&daemon.gate);
    let responder: Responder = Arc::new(move |peer, request| router(Arc::clone(&daemon), peer, request));
    server::serve(&gate, &responder, listeners, stop).await?;
    audit::flush(&state.audit, &state.store).await;
    let has_lost_lock = !state.home.daemon_lock().exists();
    tokio::task::spawn_blocking(move || state.store.close_blocking(StoreError::Closed)).await?;
    if !has_lost_lock {
        log::line("stopped");
    }
    Ok(())
}

/// Returns once the home is no longer the one that this daemon started in.
async fn displacement(state: &State) {
    let changes = Changes::of(&state.home);
    while !state.anchors.have_moved() {
        state.store.look_at_files().await;
        state.anchors.next_change(&changes).await;
    }
}
