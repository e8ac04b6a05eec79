//! Switches search by meaning on and off, and makes the vectors in the background, the newest first.

use crate::embedder::{self, Engine, Phase};
use crate::state::State;
use crate::store::{Db, Result};
use memward_config::owned;
use memward_protocol::embeddings::{FILES, TOTAL_BYTES};
use memward_protocol::problem::Problem;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

const RECORDS_PER_JOB: usize = 24;
/// How long new records wait, so that a burst of them is read once.
const PATIENCE: Duration = Duration::from_millis(300);
const RETRY: Duration = Duration::from_secs(5);

/// Runs for the daemon's life, and sleeps without a timer while there is nothing to do.
pub async fn keep_up(state: Arc<State>) {
    let mut revisions = state.store.revisions();
    let mut phases = state.embedder.phase.subscribe();
    while load(&state).await.is_err() {
        state.embedder.phase.send_replace(Phase::Unknown);
        let _ = revisions.changed().await;
    }
    loop {
        let _ = phases.wait_for(|phase| matches!(phase, Phase::Ready(_))).await;
        revisions.mark_unchanged();
        match embed_some(&state).await {
            Ok(Progress::More) => {}
            // The store has noted the cause, and `status` shows it.
            Err(_) if state.store.closed().is_none() => tokio::time::sleep(RETRY).await,
            Ok(Progress::Done) | Err(_) => {
                let _ = revisions.changed().await;
                tokio::time::sleep(PATIENCE).await;
            }
        }
    }
}

/// Loads the model if the store says that it is wanted, and finishes a switch that was cut short.
async fn load(state: &State) -> Result<()> {
    let _work = state.embedder.work.lock().await;
    state.embedder.phase.send_replace(Phase::Loading);
    let maker = state.store.read(Db::vector_maker).await?;
    let is_forbidden = state.settings.layers().policy.objection_to_embeddings().is_some();
    let phase = match &maker {
        Some(_) if is_forbidden => Phase::Off,
        Some(maker) if *maker == embedder::maker() => load_files(state).await,
        Some(_) => Phase::failed("another release made its vectors"),
        None => Phase::Off,
    };
    state.embedder.phase.send_replace(phase);
    if maker.is_some() { queue_all(state).await } else { clear(state).await }
}

async fn load_files(state: &State) -> Phase {
    let home = state.home.clone();
    match off_thread(move || Engine::load(&home)).await {
        Ok(engine) => Phase::Ready(Arc::new(engine)),
        Err(cause) => Phase::failed(cause),
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> anyhow::Result<T> + Send + 'static) -> anyhow::Result<T> {
    // A panic's message could quote the text.
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(anyhow::anyhow!("the engine met a bug")))
}

enum Progress {
    More,
    Done,
}

async fn embed_some(state: &State) -> Result<Progress> {
    let _work = state.embedder.work.lock().await;
    let Phase::Ready(engine) = state.embedder.phase() else { return Ok(Progress::More) };
    let waiting = state.store.read(|db| db.unembedded(RECORDS_PER_JOB)).await?;
    if waiting.is_empty() {
        return Ok(Progress::Done);
    }
    let embed = move || {
        let mut made = Vec::new();
        for (id, text) in waiting {
            made.push((id, engine.of_record(&text)?, text));
        }
        Ok(made)
    };
    match off_thread(embed).await {
        Ok(made) => {
            let put = move |db: &Db| made.iter().try_for_each(|(id, vector, text)| db.put_vector(*id, text, vector));
            state.store.write(put).await?;
        }
        Err(cause) => drop(state.embedder.phase.send_replace(Phase::failed(cause))),
    }
    Ok(Progress::More)
}

/// Takes a piece of the model's files, and returns whether it was the last. Nothing is written before that.
pub async fn receive(state: &State, offset: usize, bytes: &[u8]) -> Result<bool> {
    if let Some(objection) = state.settings.layers().policy.objection_to_embeddings() {
        return Err(Problem::forbidden(objection).into());
    }
    let mut received = state.embedder.received.lock().await;
    if offset == 0 {
        *received = Vec::with_capacity(TOTAL_BYTES);
    }
    if offset != received.len() || offset + bytes.len() > TOTAL_BYTES {
        *received = Vec::new();
        return Err(
            Problem::conflict("the model's pieces do not fit together: run `memward embeddings on` again").into()
        );
    }
    received.extend_from_slice(bytes);
    if received.len() < TOTAL_BYTES {
        return Ok(false);
    }
    switch_on(state, std::mem::take(&mut *received)).await?;
    Ok(true)
}

async fn switch_on(state: &State, files: Vec<u8>) -> Result<()> {
    let _work = state.embedder.work.lock().await;
    let maker = state.store.read(Db::vector_maker).await?;
    let home = state.home.clone();
    let saved = tokio::task::spawn_blocking(move || save(&home, &files)).await;
    saved.map_err(|_| Problem::unavailable("the daemon met a bug while saving the model: please report it"))??;
    if maker != Some(embedder::maker()) {
        state.store.write(Db::stop_vectors).await?;
        clear(state).await?;
        state.store.write(|db| db.start_vectors(&embedder::maker())).await?;
    }
    queue_all(state).await?;
    state.embedder.phase.send_replace(load_files(state).await);
    match state.embedder.trouble() {
        Some(trouble) => Err(Problem::unavailable(trouble.message).into()),
        None => Ok(()),
    }
}

fn save(home: &memward_config::Home, mut files: &[u8]) -> std::result::Result<(), Problem> {
    let mut checked = Vec::new();
    for file in &FILES {
        let content = files.split_off(..file.bytes).filter(|content| file.matches(content)).ok_or_else(|| {
            Problem::invalid(format!("{} is not the file that this daemon runs: use its own `memward`", file.name()))
        })?;
        checked.push((embedder::path_of(home, file), content));
    }
    for (path, content) in checked {
        owned::write(&path, content).map_err(Problem::unavailable)?;
    }
    Ok(())
}

pub async fn switch_off(state: &State) -> Result<()> {
    let _work = state.embedder.work.lock().await;
    state.store.write(Db::stop_vectors).await?;
    state.embedder.phase.send_replace(Phase::Off);
    for file in &FILES {
        let path = embedder::path_of(&state.home, file);
        if let Err(cause) = std::fs::remove_file(&path)
            && cause.kind() != ErrorKind::NotFound
        {
            return Err(Problem::unavailable(owned::failed("remove", &path)(cause)).into());
        }
    }
    clear(state).await
}

/// Each step is a job of its own, so hooks are answered in between.
async fn queue_all(state: &State) -> Result<()> {
    while !state.store.write(Db::queue_some_for_vectors).await? {}
    Ok(())
}

async fn clear(state: &State) -> Result<()> {
    if !state.store.read(Db::has_vector_rows).await? {
        return Ok(());
    }
    while state.store.read(Db::has_vector_rows).await? {
        state.store.write(Db::clear_some_vectors).await?;
    }
    state.store.scour().await
}
