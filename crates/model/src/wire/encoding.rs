//! The options that shape a request's body, in the form that sessions store.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Adaptation, Target, WireName};
use crate::catalogue::Entry;
use crate::hosts::{Cloud, Quirks};
use crate::{Body, ModelInfo, Request};

/// All that an encoder reads of a [`Target`]. It holds no address, header or key.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Encoding {
    wire: WireName,
    provider: String,
    model: String,
    window: u64,
    max_output_tokens: u32,
    output_limit: Option<u32>,
    sees_images: bool,
    reads_pdfs: bool,
    /// A copy, as a later release's catalogue may differ.
    entry: Option<Cow<'static, Entry>>,
    cloud: Option<Cloud>,
    quirks: Quirks,
    widened: bool,
    direct: bool,
    thinking_budget: Option<u32>,
    caching: bool,
    experiments: bool,
    /// Only where they go in the body.
    betas: Option<String>,
    /// The other fields are as they were before these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    adaptations: Vec<Adaptation>,
}

impl Target {
    pub(crate) fn encoding(&self, adaptations: Vec<Adaptation>) -> Option<Value> {
        let encoding = Encoding {
            wire: self.wire,
            provider: self.info.provider.clone(),
            model: self.info.id.clone(),
            window: self.info.window,
            max_output_tokens: self.info.max_output_tokens,
            output_limit: self.output_limit,
            sees_images: self.info.sees_images,
            reads_pdfs: self.info.reads_pdfs,
            entry: self.entry.clone(),
            cloud: self.cloud,
            quirks: self.quirks.clone(),
            widened: self.widened,
            direct: self.direct,
            thinking_budget: self.thinking_budget,
            caching: self.caching,
            experiments: self.experiments,
            betas: self.betas.clone().filter(|_| self.cloud == Some(Cloud::Bedrock)),
            adaptations,
        };
        serde_json::to_value(encoding).ok()
    }

    /// The adaptations in an encoding, if it is this model's on this wire.
    pub(crate) fn adaptations_in(&self, encoding: &Value) -> Option<Vec<Adaptation>> {
        encoding.get("adaptations")?;
        let stored = Encoding::deserialize(encoding).ok()?;
        let is_own = stored.provider == self.info.provider && stored.model == self.info.id;
        (is_own && stored.wire == self.wire).then_some(stored.adaptations)
    }
}

/// Encodes a request as the remote provider did whose [`encoding`](crate::Provider::encoding) this is.
/// It needs no key, setting or server. `None` for any other provider's encoding.
pub fn encode_as(encoding: &Value, request: &Request<'_>) -> Option<Body> {
    let stored = Encoding::deserialize(encoding).ok().filter(|_| encoding["wire"].is_string())?;
    let target = Target {
        info: ModelInfo {
            provider: stored.provider,
            id: stored.model,
            window: stored.window,
            max_output_tokens: stored.max_output_tokens,
            prices: None,
            sees_images: stored.sees_images,
            reads_pdfs: stored.reads_pdfs,
            small: false,
        },
        entry: stored.entry,
        wire: stored.wire,
        cloud: stored.cloud,
        quirks: stored.quirks,
        dialects: &[],
        window_is_set: true,
        output_limit: stored.output_limit,
        widened: stored.widened,
        direct: stored.direct,
        thinking_budget: stored.thinking_budget,
        caching: stored.caching,
        experiments: stored.experiments,
        betas: stored.betas,
        adaptations: Vec::new(),
    };
    let target = target.adapted(stored.adaptations);
    let wire = target.wire.get();
    Some(Body { encoder: wire.encoder(), json: wire.encode(&target, request).into() })
}
