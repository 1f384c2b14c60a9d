//! The WebSearch tool, and the two search services that it can use in place of the provider's own.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use nibiru_model::http::{Http, Redirects, describe};
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use nibiru_protocol::words::counted;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{html, read_body};
use crate::files::clipped;
use crate::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};

const MAX_QUERY_BYTES: usize = 2000;
const MAX_HITS: usize = 15;
const MAX_SNIPPET_BYTES: usize = 500;
const MAX_RESPONSE_BYTES: usize = 5 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

#[async_trait]
pub trait Engine: Send + Sync {
    fn is_available(&self) -> bool {
        true
    }

    /// `domains` narrows the search where the engine can; the tool filters the hits in any case.
    async fn search(&self, query: &str, domains: &[String]) -> Result<Findings, String>;
}

#[derive(Debug, Default)]
pub struct Findings {
    /// What a model made of the results, if one read them.
    pub digest: String,
    pub hits: Vec<Hit>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hit {
    pub title: String,
    pub url: String,
    pub snippet: String,
}

pub struct WebSearch(pub Arc<dyn Engine>);

#[derive(Deserialize, JsonSchema)]
struct Input {
    query: String,
    #[serde(default)]
    allowed_domains: Vec<String>,
    #[serde(default)]
    blocked_domains: Vec<String>,
}

#[async_trait]
impl Tool for WebSearch {
    fn name(&self) -> &str {
        "WebSearch"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Fetch
    }

    fn is_available(&self) -> bool {
        self.0.is_available()
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/WebSearch.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        let query = parse_input::<Input>(input)?.query;
        if query.trim().is_empty() || query.len() > MAX_QUERY_BYTES {
            return Err(format!("The query must have 1 to {MAX_QUERY_BYTES} characters.").into());
        }
        Ok(Intent { subject: query, effects: vec![Effect::External] })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let (Input { query, allowed_domains, blocked_domains }, started) =
            (parse_input(&input)?, Instant::now());
        let found = context
            .cancel
            .run_until_cancelled(self.0.search(&query, &allowed_domains))
            .await
            .ok_or("Interrupted.")?;
        let Findings { digest, mut hits } = found.map_err(|why| format!("The search failed: {why}"))?;
        let mut seen = std::collections::HashSet::new();
        hits.retain(|hit| {
            let is_wanted = allowed_domains.is_empty() || is_within(&hit.url, &allowed_domains);
            is_wanted && !is_within(&hit.url, &blocked_domains) && seen.insert(hit.url.clone())
        });
        hits.truncate(MAX_HITS);

        let line = |hit: &Hit| {
            format!("- [{}]({})\n  {}", hit.title, hit.url, clipped(&hit.snippet, MAX_SNIPPET_BYTES))
        };
        let list = hits.iter().map(|hit| line(hit).trim_end().to_owned()).collect::<Vec<_>>().join("\n");
        let text = format!("{digest}\n\n{}", if hits.is_empty() { "No results." } else { &list });
        let links: Vec<_> = hits.iter().map(|hit| json!({"title": hit.title, "url": hit.url})).collect();
        let mut results = vec![json!({"tool_use_id": context.call_id, "content": links})];
        results.extend((!digest.is_empty()).then(|| digest.into()));
        let structured =
            json!({"query": query, "results": results, "durationSeconds": started.elapsed().as_secs_f64()});
        Ok(Output::text(text.trim(), structured).summarised(counted(hits.len(), "result")))
    }
}

fn is_within(url: &str, domains: &[String]) -> bool {
    let host = Url::parse(url)
        .ok()
        .and_then(|url| url.host_str().map(|host| format!(".{host}")))
        .unwrap_or_default();
    domains.iter().any(|domain| {
        let bare = domain.rsplit("://").next().unwrap_or_default().split('/').next().unwrap_or_default();
        host.ends_with(&format!(".{}", bare.trim_start_matches(['*', '.']).to_lowercase()))
    })
}

/// A SearXNG instance that has its JSON format switched on.
pub struct Searxng {
    pub http: Http,
    pub url: String,
}

#[async_trait]
impl Engine for Searxng {
    async fn search(&self, query: &str, domains: &[String]) -> Result<Findings, String> {
        let url = format!("{}/search", self.url.trim_end_matches('/').trim_end_matches("/search"));
        let answer =
            get(&self.http, &url, &[("q", &narrowed(query, domains)), ("format", "json")], None).await;
        let answer = answer.map_err(|why| {
            format!("{why}. SEARXNG_URL must name an instance with `json` in its search.formats.")
        })?;
        Ok(findings(&answer["results"], "content"))
    }
}

/// Brave's Search API.
pub struct Brave {
    pub http: Http,
    pub url: String,
    pub key: String,
}

impl Brave {
    pub const URL: &str = "https://api.search.brave.com/res/v1/web/search";
}

#[async_trait]
impl Engine for Brave {
    async fn search(&self, query: &str, domains: &[String]) -> Result<Findings, String> {
        let answer = get(&self.http, &self.url, &[("q", &narrowed(query, domains))], Some(&self.key)).await;
        Ok(findings(
            &answer.map_err(|why| format!("{why}. Check BRAVE_API_KEY and its quota."))?["web"]["results"],
            "description",
        ))
    }
}

fn narrowed(query: &str, domains: &[String]) -> String {
    let sites: Vec<_> = domains.iter().map(|domain| format!(" site:{domain}")).collect();
    format!("{query}{}", sites.join(" OR"))
}

async fn get(
    http: &Http,
    url: &str,
    parameters: &[(&str, &str)],
    key: Option<&str>,
) -> Result<Value, String> {
    let client = http.client(url, Redirects::SameOrigin).map_err(|error| error.to_string())?;
    let url = Url::parse_with_params(url, parameters)
        .map_err(|error| format!("its address is invalid ({error})"))?;
    let mut request = client.get(url).header("accept", "application/json").timeout(TIMEOUT);
    if let Some(key) = key {
        request = request.header("x-subscription-token", key);
    }
    let response = request.send().await.map_err(describe)?;
    if !response.status().is_success() {
        return Err(format!("the service answered {}", response.status()));
    }
    nibiru_model::foreign_json::parse(&read_body(response, MAX_RESPONSE_BYTES).await?)
        .map_err(|_| "the answer is not JSON".into())
}

fn findings(results: &Value, snippet_field: &str) -> Findings {
    let hit = |result: &Value| {
        let plain = |field: &str| html::without_tags(result[field].as_str().unwrap_or_default());
        Some(Hit {
            title: plain("title"),
            url: result["url"].as_str()?.into(),
            snippet: plain(snippet_field),
        })
    };
    Findings {
        digest: String::new(),
        hits: results.as_array().into_iter().flatten().filter_map(hit).collect(),
    }
}
