//! `memward view`: a page on a loopback port, for as long as the command runs.
//!
//! The browser never reaches the daemon and never holds one of its tokens. Any local user can reach the port, so all
//! but the page's own files need the token that a link buys.

mod access;
mod assets;
mod browser;
mod conversation;
mod markdown;
mod reading;
mod routes;
mod server;

use crate::connection::Api;
use crate::options::Options;
use crate::terminal::{has_person, remark, say};
use crate::worktree::Workspace;
use access::Access;
use anyhow::{Context, Result};
use memward_config::{Home, TokenName};
use memward_protocol::limits;
use memward_protocol::record::Within;
use memward_protocol::search::Search;
use nix::sys::signal::{SigSet, Signal};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use tokio::signal::unix::{SignalKind, signal};

#[derive(clap::Args)]
#[group(id = "viewer")]
pub struct Arguments {
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    /// Listen on this port of 127.0.0.1 instead of a random one
    #[arg(long)]
    port: Option<u16>,
}

/// The project that the page opens on.
pub enum Opening {
    Here,
    Named(String),
    All,
}

struct Site {
    home: Home,
    here: Workspace,
    opening: Opening,
    address: SocketAddr,
    access: Access,
}

impl Site {
    fn new_link(&self) -> String {
        format!("http://{}/#{}", self.address, self.access.new_code())
    }

    fn api(&self) -> Api {
        Api::new(self.home.clone(), TokenName::Admin)
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let opening = match &options.project {
        Some(name) => Opening::Named(name.clone()),
        None if options.all_projects => Opening::All,
        None => Opening::Here,
    };
    serve(Home::locate()?, Workspace::here()?, opening, arguments)
}

/// Returns when the user stops it.
pub fn serve(home: Home, here: Workspace, opening: Opening, arguments: &Arguments) -> Result<()> {
    let wanted = SocketAddr::from((Ipv4Addr::LOCALHOST, arguments.port.unwrap_or(0)));
    let listener = TcpListener::bind(wanted)
        .with_context(|| format!("cannot listen on {wanted} (choose another --port, or leave it out)"))?;
    listener.set_nonblocking(true)?;
    let site = Arc::new(Site { home, here, opening, address: listener.local_addr()?, access: Access::default() });
    check_daemon(&site)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        announce(&site, arguments)?;
        tokio::select! {
            () = server::serve(&site, tokio::net::TcpListener::from_std(listener)?) => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
        Ok(())
    });
    // The runtime is not waited for, since a request may be waiting for a change.
    runtime.shutdown_background();
    browser::withdraw(&site.home);
    served
}

/// A daemon that cannot start, or a project that does not exist, is better reported here than in a page.
fn check_daemon(site: &Site) -> Result<()> {
    let mut api = site.api();
    let locked = api.status()?.locked;
    if !locked && let Opening::Named(name) = &site.opening {
        let within = Within { project: Some(name.clone()), ..Within::default() };
        api.search(&within, &Search { limit: Some(1), ..Search::default() })?;
    }
    Ok(())
}

fn announce(site: &Arc<Site>, arguments: &Arguments) -> Result<()> {
    say(site.new_link())?;
    // The browser has a link of its own, so that the printed one still works if the wrong browser opens.
    if !arguments.no_open && !browser::open(&site.home, &site.new_link()) {
        remark("No browser could be opened: open the link yourself.");
    }
    let more = if has_person() { " Enter prints another." } else { "" };
    let minutes = limits::VIEWER_LINK_LIFE.as_secs() / 60;
    remark(format_args!("The link works once, within {minutes} minutes.{more} Ctrl-C stops the viewer."));
    if has_person() {
        let site = Arc::clone(site);
        std::thread::spawn(move || {
            // With SIGTTIN blocked, the read fails in a background job, where it would have stopped the whole process.
            let _ = SigSet::from(Signal::SIGTTIN).thread_block();
            std::io::stdin().lines().map_while(Result::ok).try_for_each(|_| say(site.new_link()))
        });
    }
    Ok(())
}
