//! `memward embeddings`: gets the model to the daemon, takes it away again, and waits for its vectors.

mod source;

use crate::connection::{Api, as_admin};
use crate::terminal::{self, confirm, say};
use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use memward_config::Policy;
use memward_protocol::embeddings::{EmbeddingState, MODEL, ModelPart};
use memward_protocol::{limits, text::counted};
use source::Source;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// In base64 this is two thirds of what a request may hold.
const PART_BYTES: usize = limits::REQUEST_BYTES / 2;
/// The daemon finishes some vectors every second or so.
const LONGEST_STALL: Duration = Duration::from_secs(120);
const QUESTION: &str = "Download it?";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download a small English model, which then runs on this machine
    On {
        /// Take model_quantized.onnx and tokenizer.json from this folder, and download nothing
        #[arg(long, value_name = "FOLDER")]
        from: Option<PathBuf>,
        /// Do not ask before downloading
        #[arg(short, long)]
        yes: bool,
    },
    /// Remove the model and its vectors; every record stays
    Off,
}

pub fn run(command: Command) -> Result<()> {
    let mut api = as_admin()?;
    let Command::On { from, yes } = command else {
        api.patient().switch_embeddings_off()?;
        return say("Search by meaning is off. The model and its vectors are removed, and every record stays.");
    };
    let source = Source::choose(from, &Policy::load()?)?;
    let status = api.status()?;
    ensure!(!status.locked, "memory is locked: run `memward unlock`");
    if status.embeddings.state == EmbeddingState::On {
        return say("Search by meaning is already on.");
    }
    say(source.describe())?;
    if source.is_download() {
        confirm(QUESTION, yes)?;
    }
    switch_on(&mut api, &source)
}

/// Setup's offer. Only a person's plain yes takes it up.
pub fn offer(may_ask: bool) -> Result<()> {
    let Ok(source) = Source::choose(None, &Policy::load()?) else { return Ok(()) };
    let mut api = as_admin()?;
    if api.status()?.embeddings.state != EmbeddingState::Off {
        return Ok(());
    }
    if may_ask {
        say(format_args!(
            "\nmemward can also search by meaning, for when you ask in other words.\n{}",
            source.describe()
        ))?;
        if confirm(if source.is_download() { QUESTION } else { "Switch it on?" }, false).is_ok() {
            return switch_on(&mut api, &source);
        }
    }
    say("`memward embeddings on` adds search by meaning, with a small model that runs on this machine.")
}

fn switch_on(api: &mut Api, source: &Source) -> Result<()> {
    let files = source.read()?;
    for (number, bytes) in files.chunks(PART_BYTES).enumerate() {
        let part = ModelPart { offset: number * PART_BYTES, base64: BASE64_STANDARD.encode(bytes) };
        api.patient().send_model_part(&part)?;
    }
    say(format_args!("Search by meaning is on, with {MODEL}."))?;
    match api.status()?.embeddings.waiting {
        0 => Ok(()),
        waiting => say(format_args!(
            "The model now reads {} in the background, the newest first. `memward status` shows how far it is.",
            counted(waiting, "text")
        )),
    }
}

/// Returns once no record waits for its vector.
pub fn wait_for_vectors(api: &mut Api) -> Result<()> {
    let mut progress = None;
    let mut last = (0, Instant::now());
    loop {
        let status = api.status()?;
        let embeddings = status.embeddings;
        if embeddings.state == EmbeddingState::Failed {
            for trouble in status.troubles {
                terminal::remark(format_args!("Attention: {}", trouble.message));
            }
            return Ok(());
        }
        if embeddings.waiting == 0 {
            return Ok(());
        }
        if embeddings.embedded != last.0 {
            last = (embeddings.embedded, Instant::now());
        } else if last.1.elapsed() > LONGEST_STALL {
            bail!("the rest is done, but no vectors are being made: see `memward status`");
        }
        let bar = progress.get_or_insert_with(|| terminal::progress("Making vectors", Some(embeddings.waiting)));
        bar.set_position(bar.length().unwrap_or(0).saturating_sub(embeddings.waiting));
        // Counting a long queue takes the store's time, so the longer it is, the less often it is counted.
        std::thread::sleep(Duration::from_millis(embeddings.waiting.clamp(50, 5_000)));
    }
}
