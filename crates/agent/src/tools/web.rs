//! Connects WebFetch to the gate, and WebSearch to whatever can search.

use std::sync::Arc;

use async_trait::async_trait;
use nibiru_model::http::Http;
use nibiru_model::{Block, Reply, Request};
use nibiru_policy::Effect;
use nibiru_protocol::CallInfo;
use nibiru_tools::web::{
    Brave, Engine, Findings, Gatekeeper, Hit, Searxng, SystemResolver, WebFetch, WebSearch,
};
use nibiru_tools::{Failure, Tool};
use serde_json::{Value, json};

use crate::base::Base;
use crate::choice::ModelChoice;
use crate::gate::Gate;
use crate::owner::Owner;
use crate::secrets::BRAVE_KEY;
use crate::session_config::SessionConfig;
use crate::side::{Aside, SideRequests};

pub(super) fn tools(base: &Base, gate: Owner<Gate>) -> [Arc<dyn Tool>; 2] {
    let web = Arc::new(Web::new(base, gate));
    [Arc::new(WebFetch::new(web.clone(), Arc::new(SystemResolver))), Arc::new(WebSearch(web))]
}

#[async_trait]
impl Gatekeeper for Web {
    async fn admit(
        &self,
        call_id: &str,
        url: &str,
        effect: Effect,
        is_approved: bool,
    ) -> Result<(), Failure> {
        let call = CallInfo {
            id: call_id.into(),
            tool: "WebFetch".into(),
            input: json!({"url": url}),
            subject: url.into(),
        };
        let admitted = self.gate.get()?.admit_again(call, effect, is_approved).await;
        admitted
            .map_err(|refusal| format!("The fetch leads to {url}, which was not fetched. {refusal}").into())
    }

    fn http(&self) -> Result<Http, Failure> {
        Ok(self.config.loaded().models.http().clone())
    }
}

#[async_trait]
impl Engine for Web {
    fn is_available(&self) -> bool {
        self.search_service().is_some() || self.model.current().can_search()
    }

    async fn search(&self, query: &str, domains: &[String]) -> Result<Findings, String> {
        let own = if self.model.current().can_search() {
            self.search_by_model(query, domains).await
        } else {
            Err("nothing here can search".into())
        };
        // An organisation can switch its provider's search off.
        match (own, self.search_service()) {
            (Err(_), Some(service)) => service.search(query, domains).await,
            (own, _) => own,
        }
    }
}

struct Web {
    config: Arc<SessionConfig>,
    model: Arc<ModelChoice>,
    side: Arc<SideRequests>,
    gate: Owner<Gate>,
}

impl Web {
    fn new(base: &Base, gate: Owner<Gate>) -> Self {
        Self { config: base.config.clone(), model: base.model.clone(), side: base.side.clone(), gate }
    }

    fn search_service(&self) -> Option<Box<dyn Engine>> {
        let loaded = self.config.loaded();
        let (env, http) = (&loaded.config.env, loaded.models.http().clone());
        match (env.get("SEARXNG_URL"), env.get(BRAVE_KEY)) {
            (Some(url), _) => Some(Box::new(Searxng { http, url: url.into() })),
            (None, key) => Some(Box::new(Brave { http, url: Brave::URL.into(), key: key?.into() })),
        }
    }

    async fn search_by_model(&self, query: &str, domains: &[String]) -> Result<Findings, String> {
        let model = Some(self.model.small())
            .filter(|small| small.can_search())
            .unwrap_or_else(|| self.model.current());
        let only = if domains.is_empty() {
            String::new()
        } else {
            format!("\n\nUse only these sites: {}", domains.join(", "))
        };
        let loaded = self.config.loaded();
        let system = loaded.prompts.get("web-search");
        let aside = Aside {
            purpose: "web search",
            system: &system,
            prompt: format!("{query}{only}"),
            max_output_tokens: 4096,
        };
        let encode = |request: &Request<'_>| {
            model.encode_search(request, domains).unwrap_or_else(|| model.encode(request))
        };
        let reply = self.side.send(&*model, aside, encode).await.map_err(|error| error.message)?;
        match sources(&reply) {
            // Without sources the answer is the model's memory, which is not what was asked for.
            hits if hits.is_empty() => Ok(Findings::default()),
            hits => Ok(Findings { digest: reply.text(), hits }),
        }
    }
}

/// Every wire gives its sources as objects with an address, somewhere in its native blocks.
fn sources(reply: &Reply) -> Vec<Hit> {
    fn collect(value: &Value, hits: &mut Vec<Hit>) {
        let url = value["url"].as_str().or(value["uri"].as_str());
        // OpenAI gives a title only to the sources that the text cites.
        let untitled = url.filter(|url| value["type"] == "url" && hits.iter().all(|hit| hit.url != *url));
        if let Some((url, title)) = url.zip(value["title"].as_str().or(untitled)) {
            hits.push(Hit { title: title.into(), url: url.into(), snippet: String::new() });
        }
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        fields.chain(value.as_array().into_iter().flatten()).for_each(|inner| collect(inner, hits));
    }
    let mut hits = Vec::new();
    // What the text cites comes first, since the list is cut short.
    for block in reply.blocks.iter().rev() {
        if let Block::Opaque { native } | Block::Text { native: Some(native), .. } = block {
            collect(native, &mut hits);
        }
    }
    hits
}
