//! Text as the ids of an uncased WordPiece vocabulary.
//!
//! It is put together from the library's parts, because the library's own `Tokenizer` cannot be shared by threads.

use anyhow::{Context, Result};
use rten_text::TokenId;
use rten_text::models::{Model, WordPiece};
use rten_text::normalizers::{self, BertOptions, Normalizer};
use rten_text::pre_tokenizers::{self, PreTokenizer};
use serde::Deserialize;
use std::collections::HashMap;

#[derive(Deserialize)]
struct File {
    model: Vocabulary,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, TokenId>,
}

pub struct Tokenizer {
    pieces: WordPiece,
    start: TokenId,
    end: TokenId,
}

impl Tokenizer {
    pub fn load(json: &[u8]) -> Result<Self> {
        let file: File = serde_json::from_slice(json)?;
        let pieces = WordPiece::from_vocab(file.model.vocab, Default::default());
        let start = pieces.get_token_id("[CLS]").context("the vocabulary has no [CLS]")?;
        let end = pieces.get_token_id("[SEP]").context("the vocabulary has no [SEP]")?;
        Ok(Self { pieces, start, end })
    }

    /// `most` includes the two tokens that mark the start and the end.
    pub fn encode(&self, text: &str, most: usize) -> Result<Vec<i32>> {
        let (plain, _) =
            normalizers::Bert::new(BertOptions { lowercase: true, strip_accents: true }).normalize(text)?;
        let mut ids = vec![self.start];
        for word in pre_tokenizers::Bert::new().pre_tokenize(&plain)? {
            if ids.len() >= most {
                break;
            }
            ids.extend(self.pieces.encode(word)?);
        }
        ids.truncate(most - 1);
        ids.push(self.end);
        Ok(ids.into_iter().map(TokenId::cast_signed).collect())
    }
}
