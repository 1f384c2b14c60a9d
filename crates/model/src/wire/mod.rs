//! The formats that providers speak. A new one is a folder here and a [`WireName`].

mod adaptation;
pub mod body;
mod chat;
mod encoding;
mod gemini;
mod history;
mod json;
mod messages;
mod names;
mod ollama;
mod responses;
mod simple_schema;
mod tools;

use std::borrow::Cow;

use json::{long_text, to_json};
use nibiru_protocol::random_id;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::catalogue::{Entry, Thinking, assumed_efforts};
use crate::hosts::{Cloud, Dialect, Quirks};
use crate::remote::Served;
use crate::{Arguments, Block, Call, Delta, Effort, Media, ModelInfo, Request, Stop, Usage};

pub(crate) use adaptation::{Adaptation, SchemaForm};
pub use encoding::encode_as;
pub use gemini::forget_signature;
pub use history::MAX_IMAGES;
pub(crate) use simple_schema::simple_schema;
pub(crate) use tools::{declare, restore_names};

const UNKNOWN_OUTPUT: u32 = 32_000;
const CUT_OFF: &str = "the reply was cut off before the arguments were complete";
/// The reply between tool results and the user's next message, where roles must alternate.
const RESULTS_NOTED: &str = "I have the results.";
const FILTERED: &str = "The provider's content filter stopped the reply.";

pub(crate) trait Wire: Sync {
    /// The wire and its encoder's version. The version rises when the same request gives other bytes.
    fn encoder(&self) -> &'static str;

    /// The path under the base URL. `{model}` stands for the id.
    fn route(&self) -> &'static str;

    fn headers(&self, _target: &Target) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn encode(&self, target: &Target, request: &Request<'_>) -> Vec<u8>;

    /// Offers the provider's own web search in an encoded body. `None` where the wire has none.
    fn add_search(&self, _body: &mut Value, _domains: &[String]) -> Option<()> {
        None
    }

    /// For each message on the wire, and each of its blocks, the index in [`Request::messages`].
    fn sources(&self, target: &Target, request: &Request<'_>) -> Vec<Vec<usize>>;

    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Builds one reply from the events of a stream, or from a whole reply given as one event.
pub(crate) trait Decoder: Send {
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta));

    /// Whether an event has said that no more follow.
    fn is_over(&self) -> bool;

    /// What the events so far have reported, on the wires that report before the end.
    fn usage(&self) -> Usage {
        Usage::default()
    }

    /// Fails with the reason when what came is not a whole reply.
    fn finish(self: Box<Self>) -> Result<Decoded, &'static str>;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Wire")]
pub enum WireName {
    Messages,
    #[default]
    Chat,
    Responses,
    Gemini,
    Ollama,
}

impl WireName {
    pub(crate) fn get(self) -> &'static dyn Wire {
        match self {
            Self::Messages => &messages::Messages,
            Self::Chat => &chat::Chat,
            Self::Responses => &responses::Responses,
            Self::Gemini => &gemini::Gemini,
            Self::Ollama => &ollama::Ollama,
        }
    }
}

/// A model, with every option that shapes a request to it. One that shapes the body is in `encoding` too.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) info: ModelInfo,
    pub(crate) entry: Option<Cow<'static, Entry>>,
    pub(crate) wire: WireName,
    pub(crate) cloud: Option<Cloud>,
    pub(crate) quirks: Quirks,
    /// The ways to ask its server for the real window. None, unless the user may run that server.
    pub(crate) dialects: &'static [Dialect],
    /// The user has set the window, so a server can only lower it.
    pub(crate) window_is_set: bool,
    /// From the user or the catalogue; `None` when `info` holds only a guess.
    pub(crate) output_limit: Option<u32>,
    /// `[1m]` was asked of a model whose usual window is smaller.
    pub(crate) widened: bool,
    /// The maker's own address, with no gateway between.
    pub(crate) direct: bool,
    /// 0 switches thinking off.
    pub(crate) thinking_budget: Option<u32>,
    pub(crate) caching: bool,
    pub(crate) experiments: bool,
    pub(crate) betas: Option<String>,
    /// Set by [`Self::adapted`].
    pub(crate) adaptations: Vec<Adaptation>,
}

impl Target {
    pub(crate) fn is_claude(&self) -> bool {
        self.info.id.contains("claude")
            || self.cloud.is_some()
            || self.entry.as_ref().is_some_and(|it| it.is_claude())
    }

    fn always_thinks(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.thinking == Some(Thinking::Always))
    }

    /// In US dollars at the catalogue's prices, and 0 where they are unknown.
    pub(crate) fn cost(&self, usage: &Usage) -> f64 {
        self.entry.as_ref().map_or(0.0, |entry| entry.cost(usage))
    }

    pub(crate) fn set_window(&mut self, window: u64) {
        let assumed = u32::try_from(window / 4).map_or(UNKNOWN_OUTPUT, |part| part.clamp(1, UNKNOWN_OUTPUT));
        (self.info.window, self.info.max_output_tokens) = (window, self.output_limit.unwrap_or(assumed));
    }

    pub(crate) fn as_served(&self, served: &Served) -> Self {
        let mut target = self.clone();
        // The maker's figures and prices do not hold for a copy that the user runs.
        (target.entry, target.info.prices) = (None, None);
        if let Some(window) = served.window.filter(|window| !self.window_is_set || *window < self.info.window)
        {
            target.set_window(window);
        }
        target.info.sees_images = served.sees_images.unwrap_or(self.info.sees_images);
        target
    }

    fn max_tokens(&self, request: &Request<'_>) -> Option<u32> {
        request.max_output_tokens.into_iter().chain(self.output_limit).min().map(|limit| limit.max(1))
    }

    /// The highest level that the model takes, up to the one asked for, or else the lowest of several.
    fn effort(&self, request: &Request<'_>) -> Option<Effort> {
        let (wanted, levels) = (request.effort?.min(self.highest_effort()), self.efforts());
        let lowest = levels.first().filter(|_| levels.len() > 1);
        levels.iter().rfind(|level| **level <= wanted).or(lowest).copied()
    }

    fn efforts(&self) -> &[Effort] {
        self.entry.as_ref().map_or(assumed_efforts(&self.info.id), |entry| &entry.efforts)
    }
}

pub(crate) struct Decoded {
    /// Empty when the provider gave none.
    pub(crate) id: String,
    pub(crate) blocks: Vec<Block>,
    pub(crate) stop: Stop,
    pub(crate) native_stop: String,
    pub(crate) usage: Usage,
    /// Every pass that is paid for, where the provider ran more than one.
    pub(crate) passes: Vec<Usage>,
    /// The provider's own figure, in US dollars.
    pub(crate) charge: Option<f64>,
}

/// A call whose arguments are still coming.
#[derive(Default)]
struct PartialCall {
    id: String,
    name: String,
    arguments: String,
    /// Fields that this crate does not know, to be sent back.
    extra: Map<String, Value>,
}

impl PartialCall {
    /// `cut` says that the reply was stopped during this call, so that no arguments does not mean `{}`.
    fn finish(self, cut: bool) -> Call {
        let arguments = match Arguments::parse(&self.arguments) {
            whole @ Arguments::Parsed(_) if !self.arguments.trim().is_empty() => whole,
            _ if cut => Arguments::broken(&self.arguments, CUT_OFF),
            other => other,
        };
        let id = if self.id.is_empty() { random_id("call") } else { self.id };
        Call { id, name: self.name, arguments, native: (!self.extra.is_empty()).then(|| self.extra.into()) }
    }
}

/// Marks the end of a prefix to be cached.
#[derive(Serialize, Clone, Copy)]
#[serde(tag = "type", rename = "ephemeral")]
struct CacheMark {}

#[derive(Serialize)]
struct Marked<T> {
    #[serde(flatten)]
    value: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheMark>,
}

impl<T> Marked<T> {
    fn new(value: T, marked: bool) -> Self {
        Self { value, cache_control: marked.then_some(CacheMark {}) }
    }
}

/// Streams are read loosely: a missing or mistyped field is an empty one.
pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Adds to a list that may not be there yet.
fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        absent => *absent = Value::Array(vec![item]),
    }
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds to a string field, in place.
fn append(object: &mut Map<String, Value>, key: &str, piece: &str) {
    match object.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(object.insert(key.into(), piece.into())),
    }
}

/// Copies nothing when there is one text.
fn join<'a>(mut texts: impl Iterator<Item = &'a str>, separator: &str) -> Cow<'a, str> {
    let mut joined = Cow::Borrowed(texts.next().unwrap_or_default());
    texts.for_each(|text| joined.to_mut().extend([separator, text]));
    joined
}

fn data_url<S: Serializer>(media: &&Media, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("data:{};base64,{}", media.media_type, media.data))
}
