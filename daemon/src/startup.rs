//! From `main` to the first answer, and back down.

use crate::store::{Db, Store};
use crate::{
    Daemon, compress, keys::DatabaseKey, model, redact::Redactor, server, settings::LiveSettings, tokens::Tokens,
    upkeep,
};
use anyhow::Context;
use clap::Parser;
use memward_config::{Home, Layer, owned};
use memward_protocol::{seal, version};
use nix::sys::stat::{Mode, umask};
use std::os::unix::net::UnixListener;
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
pub fn log(line: std::fmt::Arguments) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if arguments.detach {
        nix::unistd::setsid().context("cannot leave the caller's session")?;
    }
    umask(Mode::from_bits_truncate(0o077));
    let home = Home::locate()?;
    home.prepare()?;
    let Some(_only_instance) = owned::try_lock(&home.daemon_lock())? else {
        log(format_args!("a daemon is already running for {}", home.root().display()));
        return Ok(());
    };
    let daemon = Arc::new(open(&home)?);

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(2).build()?;
    runtime.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let listener = listen(&home)?;
        if arguments.detach {
            nix::unistd::dup2_stderr(fs::File::options().write(true).open("/dev/null")?)?;
        }
        tokio::spawn(compress::keep_up(Arc::clone(&daemon)));
        tokio::spawn(model::keep_up(Arc::clone(&daemon)));
        tokio::spawn(upkeep::keep_up(Arc::clone(&daemon)));
        let stop = async {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            // With the name gone, a hook that comes now starts the next daemon instead of waiting for this one.
            let _ = fs::remove_file(home.socket());
        };
        server::serve(&daemon, listener, stop).await;
        daemon.store.close().await;
        Ok(())
    })
}

fn open(home: &Home) -> anyhow::Result<Daemon> {
    let settings = LiveSettings::load(home.config())?;
    let tokens = Tokens::load(home)?;
    let key = DatabaseKey::load_or_create(home)?;
    owned::open(&home.database())?;
    let db = Db::open(&home.database(), &key).with_context(|| format!("cannot open {}", home.database().display()))?;
    settings.set_saved(Layer::new(db.saved_settings()?)?);
    let spool_key = seal::public_key(&db.spool_seed()?);
    if owned::read(&home.spool_key())?.as_ref() != Some(&spool_key) {
        owned::write(&home.spool_key(), &spool_key)?;
    }
    Ok(Daemon {
        tokens,
        settings,
        redactor: Redactor::new(&[])?,
        store: Store::start(db),
        backlog: Default::default(),
        compressor: Default::default(),
        sealer: model::keys::Sealer::new(&key),
    })
}

fn listen(home: &Home) -> anyhow::Result<tokio::net::UnixListener> {
    let path = home.socket();
    // This process holds the lock, so a socket that is there was left by one that died.
    let _ = fs::remove_file(&path);
    let listener = UnixListener::bind(&path)
        .with_context(|| format!("cannot listen on {}: check that its folder is writable", path.display()))?;
    fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    Ok(tokio::net::UnixListener::from_std(listener)?)
}
