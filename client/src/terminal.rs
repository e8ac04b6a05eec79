//! Talking to a person, or to the program that stands in for one.

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use memward_protocol::render;
use memward_protocol::text;
use nix::sys::termios;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

/// Prints a line. Whatever it quotes cannot steer the terminal.
pub fn say(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", text::visible(&line.to_string()))?)
}

/// Prints a remark that is not part of the command's data.
pub fn remark(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{}", text::visible(&line.to_string()));
}

pub fn say_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", json_line(value)?)?)
}

/// JSON escapes the ASCII controls but not the 8-bit ones, which some terminals obey too.
pub fn json_line(value: &impl serde::Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    if !json.contains(char::is_control) {
        return Ok(json);
    }
    let escape = |c: char| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() };
    Ok(json.chars().map(escape).collect())
}

/// Prints recalled text. Where the reader may be an agent's shell it is fenced, like all that an agent is given.
pub fn say_recalled(recalled: &str) -> Result<()> {
    if io::stdout().is_terminal() { say(recalled) } else { say(render::fence(recalled)) }
}

/// Whether a person is at the keyboard. An agent's shell has no terminal. This is a speed bump, not a boundary: see SECURITY.md.
pub fn has_person() -> bool {
    io::stdin().is_terminal()
}

pub fn ask(question: &str) -> Result<String> {
    write!(io::stderr(), "{} ", text::visible(question))?;
    let mut answer = String::new();
    // Ctrl-D is no answer, and must not be taken for the default one.
    if io::stdin().read_line(&mut answer)? == 0 {
        remark("");
        bail!("no answer was given: run the command again to give one");
    }
    Ok(answer.trim().into())
}

/// Reads one line: from the terminal without echo, or else from standard input.
pub fn ask_secret(question: &str) -> Result<String> {
    let shown = termios::tcgetattr(io::stdin()).ok();
    if let Some(mut hidden) = shown.clone() {
        hidden.local_flags.remove(termios::LocalFlags::ECHO);
        termios::tcsetattr(io::stdin(), termios::SetArg::TCSANOW, &hidden)?;
        write!(io::stderr(), "{question} ")?;
    }
    let mut typed = String::new();
    let read = io::stdin().read_line(&mut typed);
    if let Some(shown) = shown {
        termios::tcsetattr(io::stdin(), termios::SetArg::TCSANOW, &shown)?;
        remark("");
    }
    read?;
    Ok(typed.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

/// A person is asked twice, against a slip of the hand.
pub fn ask_new_passphrase(question: &str) -> Result<String> {
    let new = ask_secret(question)?;
    if has_person() && !new.is_empty() {
        ensure!(ask_secret("Once more:")? == new, "the two differ, so nothing was changed");
    }
    Ok(new)
}

/// Goes on only with `--yes`, or a person's yes.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    ensure!(has_person(), "nothing was changed, because there is no terminal to ask on: add --yes");
    let answer = ask(&format!("{question} [y/N]"))?.to_lowercase();
    ensure!(matches!(answer.as_str(), "y" | "yes"), "nothing was changed");
    Ok(())
}

/// Counts towards `total` on standard error, if that is a terminal. It leaves no trace when it is dropped.
pub fn progress(doing: &'static str, total: Option<u64>) -> ProgressBar {
    let template =
        if total.is_some() { "{msg} {bar:30} {percent}%, {eta} left" } else { "{msg} {spinner} {human_pos}" };
    ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr())
        .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear)
}

/// Like `progress`, for a wait in which there is nothing to count.
pub fn spinner(doing: &'static str) -> ProgressBar {
    let spinner = progress(doing, None).with_style(ProgressStyle::default_spinner());
    spinner.enable_steady_tick(Duration::from_millis(200));
    spinner
}

/// Asks a person, whose Enter means yes.
pub fn agrees(question: &str) -> Result<bool> {
    if !has_person() {
        return Ok(false);
    }
    let answer = ask(&format!("{question} [Y/n]"))?.to_lowercase();
    Ok(!answer.starts_with('n'))
}
