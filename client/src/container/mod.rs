//! `memward container`: prepares, on the host, the folder through which a container reaches one project's memory.

mod recipe;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use memward_agents::environment;
use memward_config::{Mount, owned};
use memward_protocol::admin::TokenTerms;
use memward_protocol::record::Within;
use memward_protocol::{fingerprint, token::Scope};
use serde_json::json;

use crate::connection::transport::Transport;
use crate::connection::{Api, as_admin, launch};
use crate::options::Options;
use crate::worktree::{Exclusion, Workspace, resolve};
use crate::{mcp, pause};
use recipe::{Bind, Recipe};

/// How much of a folder's name goes into its token's.
const NAME_CHARACTERS: usize = 20;
const PROGRAMS_IN_CONTAINER: &str = "/usr/local/bin";

pub fn run(options: &Options) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "a socket cannot be mounted into the virtual machine that runs containers here: use `listen.port` instead"
    );
    let mut api = as_admin()?;
    if let Some(place) = api.transport.elsewhere() {
        bail!("the daemon runs {place}: run this command there");
    }
    let here = Workspace::here()?;
    let within = options.one_project(&here)?;
    ensure!(
        !resolve(api.home.root()).starts_with(&here.root),
        "this folder holds memward's own, so a container that mounts it has all memory: run this in a project's folder"
    );
    let excluded = excluded_in(&here, &Exclusion::load(&api.home)?)?;

    let name = name_for(within.project.as_deref().unwrap_or(&here.folder));
    let mount = Mount::on_host(&api.home, &name);
    let token = issue_token(&mut api, &name, &within)?;
    owned::make_folder(&api.home.containers())?;
    owned::make_folder(mount.folder())?;
    owned::write(&mount.token(), token.as_bytes())?;
    pause::tell_containers(&api.home)?;

    let mut binds = vec![Bind { source: mount.folder().into(), target: Mount::TARGET.into() }];
    if let Transport::System(Some(socket)) = &api.transport {
        // The folder is mounted read-only, so the place for the socket must be in it already.
        if !mount.service_socket().exists() {
            owned::write(&mount.service_socket(), b"")?;
        }
        binds.push(Bind { source: socket.clone(), target: Mount::in_container().service_socket() });
    } else {
        mount.link_socket(&api.home)?;
    }
    let client = environment::stable_program().context("cannot find the path of this program")?;
    for (source, program) in
        [(client.clone(), "memward"), (launch::by_stable_link(mcp::code::program())?, "memward-code")]
    {
        binds.push(Bind { source, target: Path::new(PROGRAMS_IN_CONTAINER).join(program) });
    }

    let listed = api.tokens()?.tokens.into_iter().find(|terms| terms.name == name);
    let project = listed.and_then(|terms| terms.project).context("the new token is gone: run the command again")?;
    let custom_home = (!api.home.is_default()).then(|| api.home.root().into());
    let recipe = Recipe { binds, worktree: here.root, excluded, client, custom_home };
    let devcontainer = recipe.devcontainer();
    let docker_run = recipe.docker_run();
    let words = format!(
        "A container with these mounts can record and read the project {project}, and no other.\n\n\
         For devcontainer.json:\n\n{}\n\n\
         With docker run:\n\n  {docker_run}\n\n\
         Inside that one, run `memward setup` once your agent is installed.\n\
         `memward token revoke {name}` ends the access.",
        recipe::members(&devcontainer)
    );
    let report =
        json!({"project": project, "token_name": name, "devcontainer": devcontainer, "docker_run": docker_run});
    options.report(&report, words)
}

/// The name of the token and of its folder. It stays the same, so that the printed lines do.
fn name_for(folder_or_project: &str) -> String {
    let last_part = folder_or_project.rsplit('/').next().unwrap_or_default();
    let plain = last_part.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c));
    let readable = String::from_iter(plain.take(NAME_CHARACTERS));
    format!("container-{readable}-{}", hex::encode(&fingerprint(&[folder_or_project])[..4]))
}

/// An earlier token is replaced, since the folder may belong to another project by now. A running container reads the
/// new one from its mount.
fn issue_token(api: &mut Api, name: &str, within: &Within) -> Result<String> {
    if api.tokens()?.tokens.iter().any(|terms| terms.name == name) {
        api.revoke_token(name)?;
    }
    let scopes = vec![Scope::Capture, Scope::Read];
    let terms = TokenTerms { name: name.into(), scopes, project: None, expires_at: None };
    Ok(api.create_token_within(within, &terms)?.token)
}

/// The excluded folders of the working tree, relative to its top. In the container they have other paths.
fn excluded_in(here: &Workspace, exclusion: &Exclusion) -> Result<Vec<PathBuf>> {
    ensure!(
        !exclusion.covers_workspace(here),
        "capture.exclude names this folder, and a container would record it all the same: lift the exclusion first"
    );
    let inside = Vec::from_iter(exclusion.folders().iter().filter_map(|folder| folder.strip_prefix(&here.root).ok()));
    if let Some(folder) = inside.iter().find(|folder| folder.to_string_lossy().contains(',')) {
        bail!(
            "the excluded folder {} has a comma in its name, which a variable cannot carry: rename it",
            folder.display()
        );
    }
    Ok(inside.into_iter().map(PathBuf::from).collect())
}
