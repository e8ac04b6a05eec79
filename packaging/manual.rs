//! Writes the man pages and shell completions of `memward` into the folder that is its one argument.

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use std::{env, fs, io, path::Path, path::PathBuf};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: manual FOLDER"))?);
    fs::create_dir_all(&folder)?;
    let mut command = without_hidden_subcommands(&memward_client::command_line());
    // Gives each subcommand its full name and the shared options.
    command.build();
    write_pages(&command, &folder)?;
    for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
        clap_complete::generate_to(shell, &mut command, "memward", &folder)?;
    }
    Ok(())
}

/// clap_complete would offer them.
fn without_hidden_subcommands(whole: &Command) -> Command {
    Command::new("memward")
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .args(whole.get_arguments())
        .subcommands(whole.get_subcommands().filter(|child| !child.is_hide_set()))
        .subcommand_required(true)
        .disable_help_subcommand(true)
}

/// `clap_mangen::generate_to` would leave the release out of every subcommand's page.
fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    Man::new(command.clone())
        // An empty date is dropped from the title line, which shifts the fields after it.
        .date(" ")
        .source(concat!("memward ", env!("CARGO_PKG_VERSION")))
        .manual("memward manual")
        .generate_to(folder)?;
    command.get_subcommands().filter(|child| !child.is_hide_set()).try_for_each(|child| write_pages(child, folder))
}
