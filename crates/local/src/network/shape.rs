//! A model's dimensions, and the few ways in which the supported architectures differ.

use crate::fault::{Fault, Result};
use crate::gguf::{ARCHITECTURE, Gguf};

/// Far above any real model's, and low enough that a damaged header cannot overflow a product.
const MAX_DIMENSION: usize = 1 << 20;

pub(super) struct Shape {
    pub(super) layers: usize,
    pub(super) width: usize,
    pub(super) feed_forward: usize,
    pub(super) heads: usize,
    pub(super) kv_heads: usize,
    pub(super) head_size: usize,
    pub(super) vocabulary: usize,
    pub(super) context: usize,
    pub(super) epsilon: f32,
    /// Radians per position, for each pair of a head's dimensions.
    pub(super) frequencies: Vec<f32>,
    /// Whether a pair is two neighbours, or one from each half of the head.
    pub(super) pairs_are_neighbours: bool,
    skips_every_fourth_rotation: bool,
}

impl Shape {
    pub(super) fn read(file: &Gguf, max_context: usize) -> Result<Self> {
        let architecture = file.text(ARCHITECTURE)?;
        if !["smollm3", "llama", "qwen2", "qwen3"].contains(&architecture) {
            return Err(Fault::model(format!("its architecture `{architecture}` is not supported")));
        }
        let key = |name: &str| format!("{architecture}.{name}");
        if let Some(scaling) = file.text(&key("rope.scaling.type")).ok().filter(|kind| *kind != "none") {
            return Err(Fault::model(format!("its `{scaling}` position scaling is not supported")));
        }
        let dimension = |name: &str| match file.count(&key(name))? {
            count @ 1..=MAX_DIMENSION => Ok(count),
            count => Err(Fault::model(format!("its `{}` is {count}", key(name)))),
        };
        let (width, heads) = (dimension("embedding_length")?, dimension("attention.head_count")?);
        let kv_heads = dimension("attention.head_count_kv").unwrap_or(heads);
        let head_size = dimension("attention.key_length").unwrap_or(width / heads);
        if head_size == 0 || head_size % 2 != 0 || heads % kv_heads != 0 {
            return Err(Fault::model("its attention heads do not divide evenly"));
        }
        Ok(Self {
            layers: dimension("block_count")?,
            width,
            feed_forward: dimension("feed_forward_length")?,
            heads,
            kv_heads,
            head_size,
            vocabulary: file.texts("tokenizer.ggml.tokens")?.len(),
            context: file.count(&key("context_length"))?.clamp(1, max_context),
            epsilon: file.float(&key("attention.layer_norm_rms_epsilon"))?,
            frequencies: frequencies(file, file.float(&key("rope.freq_base")).unwrap_or(1e4), head_size)?,
            pairs_are_neighbours: !architecture.starts_with("qwen"),
            skips_every_fourth_rotation: architecture == "smollm3",
        })
    }

    pub(super) fn rotates(&self, layer: usize) -> bool {
        !(self.skips_every_fourth_rotation && layer % 4 == 3)
    }
}

fn frequencies(file: &Gguf, base: f32, head_size: usize) -> Result<Vec<f32>> {
    // Llama 3.1 and later slow their low frequencies by stored factors.
    const FACTORS: &str = "rope_freqs.weight";
    let pairs = head_size / 2;
    let factors = match file.has_tensor(FACTORS) {
        true => file.tensor(FACTORS, &[pairs])?.to_vec1()?,
        false => vec![1.0f32; pairs],
    };
    let frequency = |(pair, factor): (usize, &f32)| base.powf(-(pair as f32) / pairs as f32) / factor;
    Ok(factors.iter().enumerate().map(frequency).collect())
}
