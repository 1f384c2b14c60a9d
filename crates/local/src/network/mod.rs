//! The forward pass of a Llama-style transformer, with a key-value cache that can be cut back.

mod layer;
mod matrix;
mod shape;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use candle_core::{Device, Module, Tensor};
use rayon::prelude::*;

use self::layer::{Angles, Layer, Linear, Norm};
use self::shape::Shape;
use crate::fault::{Fault, Result};
use crate::gguf::Gguf;
use crate::job::Job;

pub(crate) struct Network {
    shape: Shape,
    embedding: Linear,
    layers: Vec<Layer>,
    norm: Norm,
    /// `None` when the embedding serves for the output too.
    output: Option<Linear>,
    /// The tokens whose keys and values the layers hold. What lies beyond them is stale.
    tokens: Vec<u32>,
}

impl Network {
    pub(crate) fn load(file: &Gguf, max_context: usize) -> Result<Self> {
        let shape = Shape::read(file, max_context)?;

        let table = |name| Linear::load(file, name, [shape.vocabulary, shape.width]);
        let embedding = table("token_embd")?;
        let output = file.has_tensor("output.weight").then(|| table("output")).transpose()?;
        let norm = Norm::load(file, "output_norm", shape.width, &shape)?;
        let layers =
            (0..shape.layers).map(|index| Layer::load(file, index, &shape)).collect::<Result<_>>()?;
        Ok(Self { shape, embedding, layers, norm, output, tokens: Vec::new() })
    }

    /// Takes seconds and doubles the memory, after which prompts are read about twice as fast.
    pub(crate) fn prepare_for_long_prompts(&self, job: &Job) -> Result<()> {
        let done = AtomicU64::new(0);
        self.layers.par_iter().try_for_each(|layer| {
            layer.rearrange()?;
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            job.progress("Preparing for a long prompt", done, self.layers.len() as u64, "layers")
        })
    }

    /// The most tokens that it can hold.
    pub(crate) fn context(&self) -> usize {
        self.shape.context
    }

    pub(crate) fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Forgets all that follows the longest prefix that it shares with `tokens`.
    pub(crate) fn rewind_to(&mut self, tokens: &[u32]) {
        let shared = self.tokens.iter().zip(tokens).take_while(|(held, wanted)| held == wanted).count();
        self.tokens.truncate(shared);
    }

    /// Takes in one or more tokens and gives the last one's state. If it fails, none was taken in.
    pub(crate) fn feed(&mut self, tokens: &[u32], job: &Job) -> Result<Tensor> {
        let start = self.tokens.len();
        let angles = Angles::new(&self.shape, start..start + tokens.len())?;
        let mut states = self.embedding.rows(tokens)?;
        for layer in &self.layers {
            job.check()?;
            states = layer.forward(&states, start, &angles, &self.shape)?;
        }
        self.tokens.extend(tokens);
        Ok(states.narrow(0, tokens.len() - 1, 1)?)
    }

    /// The score of each token that could follow `state`.
    pub(crate) fn logits(&self, state: &Tensor) -> Result<Vec<f32>> {
        let output = self.output.as_ref().unwrap_or(&self.embedding);
        Ok(output.forward(&self.norm.forward(state)?)?.flatten_all()?.to_vec1()?)
    }

    /// The keys and values of the first `count` tokens, by name.
    pub(crate) fn export(&self, count: usize) -> Result<HashMap<String, Tensor>> {
        self.caches()
            .map(|(name, cache)| Ok((name, cache.narrow(0, 0, count)?.force_contiguous()?)))
            .collect()
    }

    /// Replaces what it holds by an export of `tokens`.
    pub(crate) fn import(&mut self, tokens: &[u32], export: &HashMap<String, Tensor>) -> Result<()> {
        self.tokens.clear();
        for (name, cache) in self.caches() {
            let saved = export.get(&name).filter(|saved| saved.dims().first() == Some(&tokens.len()));
            cache.slice_set(saved.ok_or_else(|| Fault::model(format!("`{name}` was not saved")))?, 0, 0)?;
        }
        self.tokens.extend(tokens);
        Ok(())
    }

    fn caches(&self) -> impl Iterator<Item = (String, &Tensor)> {
        self.layers.iter().enumerate().flat_map(|(index, layer)| {
            [(format!("keys.{index}"), &layer.keys), (format!("values.{index}"), &layer.values)]
        })
    }
}

const CPU: &Device = &Device::Cpu;
