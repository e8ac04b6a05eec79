//! Runs a BERT sentence model on the processor. It is given the model's bytes, and opens no file.

mod tokenizer;

use anyhow::Result;
use rten::{ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use std::sync::Arc;
use tokenizer::Tokenizer;

pub struct Model {
    network: rten::Model,
    tokenizer: Tokenizer,
}

/// One thread to run the model on. A text that has a lane of its own waits for no other.
pub struct Lane(Arc<ThreadPool>);

impl Default for Lane {
    fn default() -> Self {
        Self(Arc::new(ThreadPool::with_num_threads(1)))
    }
}

impl Model {
    /// Takes the network as ONNX, and the tokenizer as Hugging Face's JSON.
    pub fn load(network: Vec<u8>, tokenizer: &[u8]) -> Result<Self> {
        // The operators that are not named here stay out of the program.
        let operators = op_registry!(
            Add,
            Cast,
            Concat,
            DequantizeLinear,
            Div,
            DynamicQuantizeLinear,
            Erf,
            Gather,
            MatMul,
            MatMulInteger,
            Mul,
            Pow,
            ReduceMean,
            Reshape,
            Shape,
            Slice,
            Softmax,
            Sqrt,
            Sub,
            Transpose,
            Unsqueeze
        );
        let network = ModelOptions::with_ops(operators).prepack_weights(true).load(network)?;
        Ok(Self { network, tokenizer: Tokenizer::load(tokenizer)? })
    }

    /// The sum of the vectors of the text's first tokens. Only its direction has a meaning.
    ///
    /// Texts are not batched. The network scales its numbers by the largest in the batch, so a text's vector would
    /// depend on its company, and padding costs more than a batch saves on one thread.
    pub fn embed(&self, text: &str, most_tokens: usize, lane: &Lane) -> Result<Vec<f32>> {
        let tokens = self.tokenizer.encode(text, most_tokens)?;
        let count = tokens.len();
        let mut inputs = Vec::new();
        for (name, values) in
            [("input_ids", tokens), ("attention_mask", vec![1; count]), ("token_type_ids", vec![0; count])]
        {
            inputs.push((self.network.node_id(name)?, Value::from_shape([1, count], values)?.into()));
        }
        let mut options = RunOptions::default();
        options.thread_pool = Some(Arc::clone(&lane.0));
        let [states] = self.network.run_n(inputs, [self.network.node_id("last_hidden_state")?], Some(options))?;
        let ([_, _, width], states) = states.into_shape_vec::<f32, 3>()?;
        let mut sum = vec![0.0; width];
        for token in states.chunks_exact(width) {
            for (total, value) in sum.iter_mut().zip(token) {
                *total += value;
            }
        }
        Ok(sum)
    }
}
