//! The provider: it runs each request on a worker thread and relays the progress.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use nibiru_model::http::Http;
use nibiru_model::{Author, Body, Error, ModelInfo, Prices, Provider, Reply, Request, Sink};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::engine::{Completion, Engine, MAX_OUTPUT_TOKENS, Task, WINDOW};
use crate::fault::{Fault, Result};
use crate::gguf;
use crate::install::{self, Hub, SMOLLM3};
use crate::job::Job;
use crate::prompt::{Dialect, Prompt};
use crate::prompt_cache::PromptCache;

/// Longer prompts are refused without being tokenised. Real text has 3 to 5 bytes a token.
const MAX_PROMPT_BYTES: usize = WINDOW * 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Weights {
    /// SmolLM3-3B, downloaded on first use.
    Default,
    /// A GGUF file in llama.cpp's layout.
    File(PathBuf),
}

/// A language model on this machine's CPU. It touches neither disk nor network until it is first asked.
pub struct LocalModel {
    info: ModelInfo,
    source: Arc<Source>,
    dialect: OnceLock<Dialect>,
    /// Loaded by the first request. Requests take turns.
    engine: Arc<Mutex<Option<Engine>>>,
}

impl LocalModel {
    /// `models_dir` holds the default weights and the prompt cache. `hf_endpoint` is the value of
    /// `HF_ENDPOINT`, if that is set.
    pub fn new(models_dir: PathBuf, weights: Weights, http: Http, hf_endpoint: Option<&str>) -> Self {
        let id = match &weights {
            Weights::Default => SMOLLM3.name.to_owned(),
            Weights::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        };
        let info = ModelInfo {
            provider: nibiru_model::EMBEDDED.to_owned(),
            id,
            window: WINDOW as u64,
            max_output_tokens: MAX_OUTPUT_TOKENS,
            prices: Some(Prices { input: 0.0, cache_read: 0.0, cache_write: 0.0, output: 0.0 }),
            sees_images: false,
            reads_pdfs: false,
            small: true,
        };
        let source = Arc::new(Source { models_dir, weights, hub: Hub::new(http, hf_endpoint) });
        Self { info, source, dialect: OnceLock::new(), engine: Arc::default() }
    }

    fn dialect(&self) -> Dialect {
        *self.dialect.get_or_init(|| match &self.source.weights {
            Weights::Default => Dialect::SmolLm3,
            Weights::File(path) => Dialect::of(&gguf::peek_architecture(path).unwrap_or_default()),
        })
    }
}

fn task(request: &Request<'_>, dialect: Dialect) -> Task {
    Task {
        prompt: Prompt::render(request, dialect),
        tools: request.tools.to_vec(),
        max_tokens: request.max_output_tokens.unwrap_or(u32::MAX).min(MAX_OUTPUT_TOKENS) as usize,
    }
}

fn body(model: &str, task: &Task) -> Body {
    let body = json!({"model": model, "max_tokens": task.max_tokens, "prompt": task.prompt.text()});
    Body { encoder: "local/1", json: body.to_string().into() }
}

#[async_trait]
impl Provider for LocalModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn encode(&self, request: &Request<'_>) -> Body {
        body(&self.info.id, &task(request, self.dialect()))
    }

    fn encoding(&self) -> Option<Value> {
        Some(json!({"model": self.info.id, "dialect": self.dialect()}))
    }

    fn encode_as(&self, encoding: &Value, request: &Request<'_>) -> Option<Body> {
        let dialect = Dialect::deserialize(&encoding["dialect"]).ok()?;
        Some(body(encoding["model"].as_str()?, &task(request, dialect)))
    }

    async fn send(
        &self,
        request: &Request<'_>,
        _body: &Body,
        sink: Sink<'_>,
    ) -> std::result::Result<Reply, Error> {
        // Rendered again, as the body's flat text no longer says which tags are the template's own.
        let task = task(request, self.dialect());
        if task.prompt.text().len() > MAX_PROMPT_BYTES {
            return Err(Fault::TooLong { window: WINDOW }.into());
        }
        let mut slot = Arc::clone(&self.engine).lock_owned().await;
        let source = Arc::clone(&self.source);
        let (job, mut deltas) = Job::new();
        let worker = tokio::task::spawn_blocking(move || match &mut *slot {
            Some(engine) => engine.complete(&task, &job),
            None => slot.insert(source.load(&job)?).complete(&task, &job),
        });
        while let Some(delta) = deltas.recv().await {
            sink(delta);
        }
        let Completion { blocks, stop, native_stop, usage } = worker.await.map_err(Fault::model)??;
        Ok(Reply {
            id: format!("msg_{}", Uuid::new_v4().simple()),
            author: Author { provider: self.info.provider.clone(), model: self.info.id.clone() },
            blocks,
            stop,
            native_stop: native_stop.to_owned(),
            usage,
            cost_usd: 0.0,
        })
    }
}

struct Source {
    models_dir: PathBuf,
    weights: Weights,
    hub: Hub,
}

impl Source {
    fn load(&self, job: &Job) -> Result<Engine> {
        let (path, fix) = match &self.weights {
            Weights::Default => (
                install::ensure(&SMOLLM3, &self.models_dir, &self.hub, job)?,
                "Delete the file, and it will be downloaded again",
            ),
            Weights::File(path) => (
                path.clone(),
                "--local takes a GGUF file of a smollm3, llama, qwen2 or qwen3 model that speaks ChatML",
            ),
        };
        let cache = PromptCache::new(&self.models_dir, &path);
        Engine::load(&path, cache).map_err(|fault| blame(fault, &path, fix))
    }
}

/// Whatever fails during loading is the file's fault.
fn blame(fault: Fault, path: &Path, fix: &'static str) -> Fault {
    let problem = match fault {
        Fault::Model(problem) => problem,
        Fault::Io { source, .. } => source.to_string(),
        other => return other,
    };
    Fault::Unusable { path: path.to_owned(), problem, fix }
}
