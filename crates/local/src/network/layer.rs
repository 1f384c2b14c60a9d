//! One transformer layer and its parts. States are `(tokens, width)` throughout.

use std::ops::Range;

use candle_core::{DType, Module, Tensor};
use candle_nn::attention::{AttnMask, flash_attn};
use candle_nn::rotary_emb::{rope, rope_i};

use super::CPU;
use super::matrix::{self, Matrix};
use super::shape::Shape;
use crate::fault::Result;
use crate::gguf::Gguf;

pub(super) struct Layer {
    attention_norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    /// Qwen3 normalises each head's query and key.
    head_norms: Option<(Norm, Norm)>,
    rotates: bool,
    attention_output: Linear,
    feed_forward_norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
    /// `(context, kv_heads, head_size)`. The system commits these zeroed pages only as they are written.
    pub(super) keys: Tensor,
    pub(super) values: Tensor,
}

impl Layer {
    pub(super) fn load(file: &Gguf, index: usize, shape: &Shape) -> Result<Self> {
        let Shape { width, feed_forward, heads, kv_heads, head_size, context, .. } = *shape;
        let linear = |name: &str, size| Linear::load(file, &format!("blk.{index}.{name}"), size);
        let norm = |name: &str, size| Norm::load(file, &format!("blk.{index}.{name}"), size, shape);
        let cache = || Tensor::zeros((context, kv_heads, head_size), DType::F32, CPU);
        Ok(Self {
            attention_norm: norm("attn_norm", width)?,
            query: linear("attn_q", [heads * head_size, width])?,
            key: linear("attn_k", [kv_heads * head_size, width])?,
            value: linear("attn_v", [kv_heads * head_size, width])?,
            head_norms: match file.has_tensor(&format!("blk.{index}.attn_q_norm.weight")) {
                true => Some((norm("attn_q_norm", head_size)?, norm("attn_k_norm", head_size)?)),
                false => None,
            },
            rotates: shape.rotates(index),
            attention_output: linear("attn_output", [width, heads * head_size])?,
            feed_forward_norm: norm("ffn_norm", width)?,
            gate: linear("ffn_gate", [feed_forward, width])?,
            up: linear("ffn_up", [feed_forward, width])?,
            down: linear("ffn_down", [width, feed_forward])?,
            keys: cache()?,
            values: cache()?,
        })
    }

    pub(super) fn rearrange(&self) -> Result<()> {
        let linears =
            [&self.query, &self.key, &self.value, &self.attention_output, &self.gate, &self.up, &self.down];
        linears.iter().try_for_each(|linear| linear.weight.rearrange())
    }

    /// `start` is the position of the first of `states`.
    pub(super) fn forward(
        &self,
        states: &Tensor,
        start: usize,
        angles: &Angles,
        shape: &Shape,
    ) -> Result<Tensor> {
        let states = (states + self.attend(&self.attention_norm.forward(states)?, start, angles, shape)?)?;
        let normal = self.feed_forward_norm.forward(&states)?;
        let hidden = (self.gate.forward(&normal)?.silu()? * self.up.forward(&normal)?)?;
        Ok((states + self.down.forward(&hidden)?)?)
    }

    fn attend(&self, states: &Tensor, start: usize, angles: &Angles, shape: &Shape) -> Result<Tensor> {
        let count = states.dim(0)?;
        let by_head = |linear: &Linear| linear.forward(states)?.reshape((count, (), shape.head_size));
        let (mut queries, mut keys) = (by_head(&self.query)?, by_head(&self.key)?);
        if let Some((query_norm, key_norm)) = &self.head_norms {
            (queries, keys) = (query_norm.forward(&queries)?, key_norm.forward(&keys)?);
        }
        if self.rotates {
            (queries, keys) = (angles.rotate(&queries, shape)?, angles.rotate(&keys, shape)?);
        }
        self.keys.slice_set(&keys, 0, start)?;
        self.values.slice_set(&by_head(&self.value)?, 0, start)?;

        let so_far = |cache: &Tensor| cache.narrow(0, 0, start + count)?.unsqueeze(0);
        let (keys, values) = (so_far(&self.keys)?, so_far(&self.values)?);
        let scale = (shape.head_size as f32).sqrt().recip();
        let mask = AttnMask::Causal { kv_offset: start };
        let mixed = flash_attn::<f32>(&queries.unsqueeze(0)?, &keys, &values, scale, mask, None, None)?;
        Ok(self.attention_output.forward(&mixed.transpose(1, 2)?.reshape((count, ()))?)?)
    }
}

/// The rotary embedding of a run of positions.
pub(super) struct Angles {
    cos: Tensor,
    sin: Tensor,
}

impl Angles {
    pub(super) fn new(shape: &Shape, positions: Range<usize>) -> Result<Self> {
        let count = positions.len();
        let radians = positions.flat_map(|at| shape.frequencies.iter().map(move |step| at as f32 * step));
        let radians = Tensor::from_iter(radians, CPU)?.reshape((count, 1, ()))?;
        Ok(Self { cos: radians.cos()?, sin: radians.sin()? })
    }

    /// Each token goes through as a batch of its own, which saves transposing `(tokens, heads, size)`.
    fn rotate(&self, heads: &Tensor, shape: &Shape) -> Result<Tensor> {
        let rotate = if shape.pairs_are_neighbours { rope_i } else { rope };
        Ok(rotate(&heads.unsqueeze(2)?, &self.cos, &self.sin)?.squeeze(2)?)
    }
}

pub(super) struct Linear {
    weight: Box<dyn Matrix>,
    bias: Option<Tensor>,
}

impl Linear {
    pub(super) fn load(file: &Gguf, name: &str, size: [usize; 2]) -> Result<Self> {
        let weight = matrix::load(file, &format!("{name}.weight"), size)?;
        let bias = format!("{name}.bias");
        let bias = match file.has_tensor(&bias) {
            true => Some(file.tensor(&bias, &size[..1])?),
            false => None,
        };
        Ok(Self { weight, bias })
    }

    pub(super) fn rows(&self, tokens: &[u32]) -> Result<Tensor> {
        self.weight.rows(tokens)
    }
}

impl Module for Linear {
    fn forward(&self, states: &Tensor) -> candle_core::Result<Tensor> {
        let product = self.weight.multiply(states)?;
        match &self.bias {
            Some(bias) => product.broadcast_add(bias),
            None => Ok(product),
        }
    }
}

pub(super) struct Norm {
    weight: Tensor,
    epsilon: f32,
}

impl Norm {
    pub(super) fn load(file: &Gguf, name: &str, size: usize, shape: &Shape) -> Result<Self> {
        let weight = file.tensor(&format!("{name}.weight"), &[size])?;
        Ok(Self { weight, epsilon: shape.epsilon })
    }

    pub(super) fn forward(&self, states: &Tensor) -> Result<Tensor> {
        Ok(candle_nn::ops::rms_norm(states, &self.weight, self.epsilon)?)
    }
}
