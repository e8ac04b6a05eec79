//! The real embedding model, fetched once from Hugging Face.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Sandbox;

pub const REVISION: &str = "Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9";

/// The folder that has `model_quantized.onnx` and `tokenizer.json`.
pub fn model_folder() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("all-MiniLM-L6-v2");
    fs::create_dir_all(&folder).unwrap();
    let turn = File::create(folder.join("download.lock")).unwrap();
    turn.lock().unwrap();
    let hub = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    for path in ["onnx/model_quantized.onnx", "tokenizer.json"] {
        let file = folder.join(Path::new(path).file_name().unwrap());
        if file.exists() {
            continue;
        }
        // curl keeps the developer's environment: it holds their proxy.
        let part = folder.join("part");
        let url = format!("{hub}/{REVISION}/{path}");
        let curl = Command::new("curl").args(["-fsSL", "--retry", "3", &url, "-o"]).arg(&part).status().unwrap();
        assert!(curl.success(), "the tests with the real model need {url}: or pass `-- --skip real_`");
        fs::rename(part, file).unwrap();
    }
    folder
}

impl Sandbox {
    pub fn switch_embeddings_on(&self) {
        self.memward(&["embeddings", "on", "--from"]).arg(model_folder()).text();
    }
}
