//! What providers have said of their own models. `nibiru models --refresh` stores it, in one file for each.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Entry, Thinking, assumed_efforts};
use crate::wire::{list, string};
use crate::{Effort, lock};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 8 << 20;
/// Parts of the ids of models that are not for chat, in the lists that do not say so.
const NOT_FOR_CHAT: [&str; 14] = [
    "embed",
    "whisper",
    "tts",
    "dall-e",
    "moderation",
    "audio",
    "realtime",
    "transcribe",
    "image",
    "sora",
    "davinci",
    "babbage",
    "guard",
    "video",
];

/// One model of a provider's list. A field is `None` where the list does not say.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Listed {
    pub(crate) id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    window: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prices: Option<[f64; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    images: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
    #[serde(skip_serializing_if = "Option::is_none")]
    efforts: Option<Vec<Effort>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// A digest of the address that was asked. Another address may serve other models.
    address: String,
    models: Vec<Listed>,
}

/// A provider's list of models, for the caller to store.
pub struct Refreshed {
    pub path: PathBuf,
    pub json: Vec<u8>,
    pub models: usize,
    /// Those of them that the built-in catalogue lacks.
    pub new_models: usize,
}

/// The stored lists. Each is read once, when it is first needed.
#[derive(Default)]
pub(crate) struct Listings {
    folder: Option<PathBuf>,
    read: Mutex<BTreeMap<String, Arc<[Listed]>>>,
}

impl Listings {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder: Some(folder), read: Mutex::default() }
    }

    /// A list that is missing, damaged or from another address is empty: the next refresh replaces it.
    pub(crate) fn of(&self, provider: &str, address: impl FnOnce() -> String) -> Arc<[Listed]> {
        let read = || {
            let path = self.path(provider)?;
            path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
            let stored: Stored = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
            (stored.version == VERSION && stored.address == address()).then_some(stored.models)
        };
        lock(&self.read).entry(provider.into()).or_insert_with(|| read().unwrap_or_default().into()).clone()
    }

    /// `None` where there is no folder to store it in.
    pub(crate) fn replace(&self, provider: &str, address: String, models: Vec<Listed>) -> Option<Refreshed> {
        lock(&self.read).insert(provider.into(), models.clone().into());
        Some(Refreshed {
            path: self.path(provider)?,
            models: models.len(),
            new_models: models.iter().filter(|model| super::find(&model.id).is_none()).count(),
            json: serde_json::to_vec(&Stored { version: VERSION, address, models }).ok()?,
        })
    }

    fn path(&self, provider: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{}.json", crate::remote::escape(provider))))
    }
}

impl Listed {
    /// From an item of any provider's list. `None` for a model that cannot chat or call tools.
    pub(crate) fn read(model: &Value) -> Option<Self> {
        let id = model["id"].as_str().or(model["name"].as_str())?.trim_start_matches("models/");
        let able = &model["capabilities"];
        let lists = |values: &Value, wanted: &str| Some(values.as_array()?.contains(&wanted.into()));
        let needed = [
            lists(&model["supportedGenerationMethods"], "generateContent"),
            lists(&model["supported_parameters"], "tools"),
            able["function_calling"].as_bool(),
            model["active"].as_bool(),
        ];
        if id.is_empty()
            || id.contains(|c: char| c.is_control() || c.is_whitespace())
            || needed.contains(&Some(false))
            || model["lifecycle"] == "retired"
            || NOT_FOR_CHAT.iter().any(|word| id.contains(word))
        {
            return None;
        }
        let tokens = |paths: &[&str]| {
            paths.iter().find_map(|path| model.pointer(path)?.as_u64()).filter(|tokens| *tokens > 0)
        };
        let window = tokens(&[
            "/max_input_tokens",
            "/inputTokenLimit",
            "/context_length",
            "/context_window",
            "/max_context_length",
            "/max_model_len",
        ]);
        let output = tokens(&[
            "/max_tokens",
            "/outputTokenLimit",
            "/top_provider/max_completion_tokens",
            "/max_completion_tokens",
        ]);
        let takes = |level: &Effort| able["effort"][level.name()]["supported"] == true;
        Some(Self {
            id: id.into(),
            window,
            // A limit as large as the window means that the two share it.
            output: output.filter(|output| Some(*output) < window).and_then(|output| output.try_into().ok()),
            prices: prices(&model["pricing"]),
            images: able["image_input"]["supported"]
                .as_bool()
                .or(able["vision"].as_bool())
                .or(lists(&model["architecture"]["input_modalities"], "image")),
            thinking: thinking(&able["thinking"]["types"]),
            efforts: able["effort"].is_object().then(|| Effort::ALL.into_iter().filter(takes).collect()),
        })
    }

    /// The items of one page, and the query for the next page.
    pub(crate) fn page(answer: &Value) -> (&[Value], Option<(&'static str, &str)>) {
        let items = answer.get("data").or(answer.get("models")).unwrap_or(answer);
        let after = (answer["has_more"] == true).then(|| ("after_id", string(&answer["last_id"])));
        let token = answer["nextPageToken"].as_str().map(|token| ("pageToken", token));
        (list(items), after.or(token).filter(|(_, value)| !value.is_empty()))
    }

    /// `known` with the provider's own figures in place. `None` if neither gives a window.
    pub(crate) fn over(&self, known: Option<&Entry>) -> Option<Entry> {
        let assumed = || Entry {
            ids: vec![self.id.clone()],
            images: true,
            efforts: assumed_efforts(&self.id).into(),
            ..Entry::default()
        };
        let window = self.window.or(known.map(|entry| entry.window))?;
        let entry = known.cloned().unwrap_or_else(assumed);
        Some(Entry {
            window,
            output: self.output.or(entry.output).filter(|output| u64::from(*output) < window),
            prices: self.prices.or(entry.prices),
            images: self.images.unwrap_or(entry.images),
            // A list may not say that thinking cannot be switched off.
            thinking: self.thinking.filter(|_| entry.thinking != Some(Thinking::Always)).or(entry.thinking),
            efforts: self.efforts.clone().unwrap_or_else(|| entry.efforts.clone()),
            ..entry
        })
    }
}

/// OpenRouter states dollars for one token, as text, and -1 where the price varies.
fn prices(pricing: &Value) -> Option<[f64; 4]> {
    let per_million = |key: &str| {
        let price = string(&pricing[key]).parse::<f64>().ok().filter(|price| (0.0..1.0).contains(price))?;
        Some((price * 1e12).round() / 1e6)
    };
    let input = per_million("prompt")?;
    let cached = |key| per_million(key).unwrap_or(input);
    Some([input, cached("input_cache_read"), cached("input_cache_write"), per_million("completion")?])
}

/// From Anthropic's list.
fn thinking(types: &Value) -> Option<Thinking> {
    let takes = |kind: &str| types[kind]["supported"].as_bool();
    match (takes("adaptive")?, takes("enabled")?) {
        (true, _) if takes("disabled") == Some(false) => Some(Thinking::Always),
        (true, true) => Some(Thinking::AdaptiveOrBudget),
        (true, false) => Some(Thinking::Adaptive),
        (false, true) => Some(Thinking::Budget),
        (false, false) => None,
    }
}
