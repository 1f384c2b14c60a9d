//! A loaded model, and the loop that writes one reply.

use std::path::Path;

use candle_core::Tensor;
use nibiru_model::{Block, Stop, ToolSpec, Usage};

use crate::calls::Reader;
use crate::fault::{Fault, Result};
use crate::gguf::Gguf;
use crate::job::Job;
use crate::network::Network;
use crate::prompt::Prompt;
use crate::prompt_cache::PromptCache;
use crate::vocabulary::Vocabulary;

/// The longest prompt, in tokens. Two cores need minutes to read this much.
pub(crate) const WINDOW: usize = 8192;
pub(crate) const MAX_OUTPUT_TOKENS: u32 = 2048;

/// Prompt tokens per forward pass: enough to keep the kernels busy, few enough to show progress.
const BATCH: usize = 64;

/// From about this many new tokens, preparing the weights for a prompt saves more time than it takes.
const LONG_PROMPT: u64 = 200;

/// A reply is cut off once it ends in this many copies of one phrase, which cover this many tokens.
const RUNAWAY_COPIES: usize = 4;
const RUNAWAY_TOKENS: usize = 128;

pub(crate) struct Task {
    pub(crate) prompt: Prompt,
    pub(crate) tools: Vec<ToolSpec>,
    pub(crate) max_tokens: usize,
}

pub(crate) struct Completion {
    pub(crate) blocks: Vec<Block>,
    pub(crate) stop: Stop,
    pub(crate) native_stop: &'static str,
    pub(crate) usage: Usage,
}

pub(crate) struct Engine {
    network: Network,
    vocabulary: Vocabulary,
    cache: PromptCache,
}

impl Engine {
    pub(crate) fn load(path: &Path, cache: PromptCache) -> Result<Self> {
        let file = Gguf::open(path)?;
        let vocabulary = Vocabulary::load(&file)?;
        let network = Network::load(&file, WINDOW + MAX_OUTPUT_TOKENS as usize)?;
        Ok(Self { network, vocabulary, cache })
    }

    pub(crate) fn complete(&mut self, task: &Task, job: &Job) -> Result<Completion> {
        let prompt = self.vocabulary.encode(&task.prompt)?;
        let window = WINDOW.min(self.network.context() - 1);
        if prompt.len() > window {
            return Err(Fault::TooLong { window });
        }
        let (mut state, reused) = self.read(&prompt, job)?;

        let mut written = Vec::new();
        let sink = |delta| job.report(delta);
        let mut reader = Reader::new(&task.tools, &sink);
        let (stop, native_stop) = loop {
            let token = likeliest(&self.network.logits(&state)?);
            written.push(token);
            let Some(bytes) = self.vocabulary.spelling(token) else { break (Stop::Done, "end_turn") };
            if reader.push(bytes) {
                break (Stop::Done, "tool_call");
            } else if is_runaway(&written) {
                break (Stop::Done, "repetition");
            } else if written.len() >= task.max_tokens {
                break (Stop::OutputLimit, "max_tokens");
            } else if self.network.len() == self.network.context() {
                break (Stop::WindowFull, "context_full");
            }
            state = self.network.feed(&[token], job)?;
        };
        let usage = Usage {
            input: (prompt.len() - reused) as u64,
            cache_read: reused as u64,
            cache_write: 0,
            output: written.len() as u64,
        };
        Ok(Completion { blocks: reader.finish(), stop, native_stop, usage })
    }

    /// Takes in the part of the prompt that is new. Gives the last state, and how many tokens were reused.
    fn read(&mut self, prompt: &[u32], job: &Job) -> Result<(Tensor, usize)> {
        // The last token always runs, as its state is not cached.
        let reusable = &prompt[..prompt.len().saturating_sub(1)];
        let system_turn = self.vocabulary.first_turn(reusable);
        self.network.rewind_to(reusable);
        // Only a session's first request stores its system turn: a later, one-off one would evict it.
        let is_first = self.network.len() == 0;
        let is_known =
            self.network.len() >= system_turn.len() || self.cache.restore(system_turn, &mut self.network);

        let reused = self.network.len();
        let total = (prompt.len() - reused) as u64;
        if total >= LONG_PROMPT {
            self.network.prepare_for_long_prompts(job)?;
        }
        loop {
            let start = self.network.len();
            job.progress("Reading the prompt", (start - reused) as u64, total, "tokens")?;
            let state = self.network.feed(&prompt[start..prompt.len().min(start + BATCH)], job)?;
            if self.network.len() < prompt.len() {
                continue;
            }
            if is_first && !is_known {
                self.cache.store(system_turn, &self.network);
            }
            job.progress("Reading the prompt", total, total, "tokens")?;
            return Ok((state, reused));
        }
    }
}

/// Greedy decoding: a small model's second choice is seldom the better one in a path or in JSON.
fn likeliest(logits: &[f32]) -> u32 {
    (0..).zip(logits).max_by(|left, right| left.1.total_cmp(right.1)).map_or(0, |(token, _)| token)
}

fn is_runaway(tokens: &[u32]) -> bool {
    (1..=tokens.len() / RUNAWAY_COPIES).any(|period| {
        let span = RUNAWAY_TOKENS.max(period * RUNAWAY_COPIES);
        let tail = tokens.len().checked_sub(span).map(|start| &tokens[start..]);
        tail.is_some_and(|tail| tail[period..] == tail[..span - period])
    })
}
