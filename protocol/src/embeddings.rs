//! Search by meaning: the one model that this release runs, how it reaches the daemon, and how far the daemon is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MODEL: &str = "all-MiniLM-L6-v2";
pub const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
pub const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";

pub const NETWORK: ModelFile = ModelFile {
    path: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub const TOKENIZER: ModelFile = ModelFile {
    path: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};
/// They are sent to the daemon in this order.
pub const FILES: [ModelFile; 2] = [TOKENIZER, NETWORK];
pub const TOTAL_BYTES: usize = NETWORK.bytes + TOKENIZER.bytes;

pub struct ModelFile {
    /// Where it is in the repository.
    pub path: &'static str,
    pub bytes: usize,
    pub sha256: &'static str,
}

impl ModelFile {
    pub fn name(&self) -> &'static str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    pub fn matches(&self, content: &[u8]) -> bool {
        hex::encode(ring::digest::digest(&ring::digest::SHA256, content)) == self.sha256
    }
}

/// A piece of the model's files, laid end to end. The last piece switches search by meaning on.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ModelPart {
    /// How many bytes were sent before it.
    pub offset: usize,
    pub base64: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EmbeddingStatus {
    pub state: EmbeddingState,
    /// How many records and passages have been through the model.
    pub embedded: u64,
    pub waiting: u64,
}

crate::named_enum! {
    #[derive(Default, JsonSchema)]
    EmbeddingState, "state of embeddings" {
        #[default]
        Off = "off",
        Loading = "loading",
        On = "on",
        /// Words serve alone, and a trouble says why.
        Failed = "failed",
    }
}
