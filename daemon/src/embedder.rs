//! The embedding model as the daemon holds it: its files, whether it is loaded, and the vector of a question.

use anyhow::{Result, anyhow};
use memward_config::{Home, owned};
use memward_embedding::{Lane, Model};
use memward_memory::search::vector::{self, Vector};
use memward_protocol::embeddings::{EmbeddingState, ModelFile, NETWORK, TOKENIZER};
use memward_protocol::status::Trouble;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, watch};

/// The model was made for texts of up to this many tokens.
const RECORD_TOKENS: usize = 256;
/// Somebody waits for a question's vector, and the time grows with the tokens.
const QUESTION_TOKENS: usize = 128;
/// A person's search waits this long for the model, which takes a fraction of a second to load.
pub const SEARCH_PATIENCE: Duration = Duration::from_secs(5);
/// A hook goes on without the model after this long.
pub const HOOK_PATIENCE: Duration = Duration::from_millis(100);

/// Names all that decides a vector, so that vectors that were made in different ways never meet. Raise the last
/// number when `vector::text_of` changes.
pub fn maker() -> String {
    format!("{} {} {RECORD_TOKENS} 1", NETWORK.sha256, TOKENIZER.sha256)
}

pub fn path_of(home: &Home, file: &ModelFile) -> PathBuf {
    home.data().join(file.name())
}

pub struct Engine {
    model: Model,
    for_records: Lane,
    for_questions: Lane,
}

impl Engine {
    /// The engine is given no byte that is not the pinned model's.
    pub fn load(home: &Home) -> Result<Self> {
        let read = |file: &ModelFile| {
            let path = path_of(home, file);
            match owned::read(&path)? {
                Some(content) if file.matches(&content) => Ok(content),
                Some(_) => Err(anyhow!("{} is damaged, or is of another release", path.display())),
                None => Err(anyhow!("{} is missing", path.display())),
            }
        };
        let model = Model::load(read(&NETWORK)?, &read(&TOKENIZER)?)?;
        Ok(Self { model, for_records: Lane::default(), for_questions: Lane::default() })
    }

    pub fn of_record(&self, text: &str) -> Result<Vector> {
        Ok(Vector::quantised(&self.model.embed(text, RECORD_TOKENS, &self.for_records)?))
    }

    fn of_question(&self, text: &str) -> Result<Vector> {
        Ok(Vector::quantised(&self.model.embed(text, QUESTION_TOKENS, &self.for_questions)?))
    }
}

#[derive(Clone, Default)]
pub enum Phase {
    #[default]
    Loading,
    /// The store, which says whether the model is wanted, is not open.
    Unknown,
    Off,
    Ready(Arc<Engine>),
    Failed(Trouble),
}

impl Phase {
    pub fn failed(cause: impl std::fmt::Display) -> Self {
        Self::Failed(Trouble::new(format_args!(
            "search by meaning has stopped, and words serve alone, because {cause}: run `memward embeddings on`"
        )))
    }
}

#[derive(Default)]
pub struct Embedder {
    pub phase: watch::Sender<Phase>,
    /// Held while the model is loaded, switched or run on records, so that only one of those happens at a time.
    pub work: Mutex<()>,
    /// What has arrived of the model's files.
    pub received: Mutex<Vec<u8>>,
    /// Questions queue here, where one that is given up leaves, and take up one blocking thread at most.
    questions: Arc<Mutex<()>>,
}

impl Embedder {
    pub fn phase(&self) -> Phase {
        self.phase.borrow().clone()
    }

    pub fn state(&self) -> EmbeddingState {
        match self.phase() {
            Phase::Unknown | Phase::Off => EmbeddingState::Off,
            Phase::Loading => EmbeddingState::Loading,
            Phase::Ready(_) => EmbeddingState::On,
            Phase::Failed(_) => EmbeddingState::Failed,
        }
    }

    pub fn trouble(&self) -> Option<Trouble> {
        if let Phase::Failed(trouble) = self.phase() { Some(trouble) } else { None }
    }

    pub async fn wait_while_loading(&self, patience: Duration) {
        let mut phases = self.phase.subscribe();
        let _ = tokio::time::timeout(patience, phases.wait_for(|phase| !matches!(phase, Phase::Loading))).await;
    }

    /// The vector of what a person or an agent searches for.
    pub async fn for_search(&self, typed: Option<&str>) -> Option<Vector> {
        let typed = typed?;
        self.wait_while_loading(SEARCH_PATIENCE).await;
        self.of_question(typed, SEARCH_PATIENCE).await
    }

    /// The vector of a prompt, if the model is loaded and has it at once.
    pub async fn for_hook(&self, prompt: &str) -> Option<Vector> {
        self.of_question(prompt, HOOK_PATIENCE).await
    }

    async fn of_question(&self, typed: &str, patience: Duration) -> Option<Vector> {
        let Phase::Ready(engine) = self.phase() else { return None };
        let text = vector::text_of_query(typed).to_string();
        let embed = async {
            let turn = Arc::clone(&self.questions).lock_owned().await;
            let work = move || {
                let _turn = turn;
                engine.of_question(&text)
            };
            tokio::task::spawn_blocking(work).await.ok()?.ok()
        };
        tokio::time::timeout(patience, embed).await.ok()?
    }
}
