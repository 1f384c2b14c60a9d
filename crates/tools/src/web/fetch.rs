//! The WebFetch tool. It follows redirects itself, so that each one is judged.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use nibiru_model::http::{Http, describe};
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use reqwest::header::{ACCEPT, LOCATION};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::address::{Resolver, is_private, looks_private};
use super::page::Page;
use crate::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};

const MAX_URL_BYTES: usize = 4000;
const MAX_REDIRECTS: usize = 10;
/// For each request, with its body.
const TIMEOUT: Duration = Duration::from_secs(60);
const CACHE_TIME: Duration = Duration::from_secs(15 * 60);
const CACHED_PAGES: usize = 8;
const ACCEPTED: &str = "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5";

/// The way back to the gate, for what a call turns out to do once it is running.
#[async_trait]
pub trait Gatekeeper: Send + Sync {
    /// Judges a request for `url`. `is_approved` says that this call has been allowed the same effect already.
    async fn admit(&self, call_id: &str, url: &str, effect: Effect, is_approved: bool)
    -> Result<(), Failure>;

    fn http(&self) -> Result<Http, Failure>;
}

pub struct WebFetch {
    gatekeeper: Arc<dyn Gatekeeper>,
    resolver: Arc<dyn Resolver>,
    cache: Mutex<VecDeque<(Instant, Arc<Page>)>>,
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    url: String,
    /// Where to go on in a long page
    offset: Option<usize>,
}

/// One call's way to its page.
struct Journey<'a> {
    tool: &'a WebFetch,
    call_id: &'a str,
    approved: Vec<Effect>,
}

impl WebFetch {
    pub fn new(gatekeeper: Arc<dyn Gatekeeper>, resolver: Arc<dyn Resolver>) -> Self {
        Self { gatekeeper, resolver, cache: Mutex::default() }
    }

    fn cached(&self, url: &Url) -> Option<Arc<Page>> {
        let cache = self.cache.lock().ok()?;
        cache
            .iter()
            .find(|(time, page)| page.url == *url && time.elapsed() < CACHE_TIME)
            .map(|(_, page)| page.clone())
    }

    fn keep(&self, page: &Arc<Page>) {
        if let Ok(mut cache) = self.cache.lock() {
            cache.push_front((Instant::now(), page.clone()));
            cache.truncate(CACHED_PAGES);
        }
    }
}

#[async_trait]
impl Tool for WebFetch {
    fn name(&self) -> &str {
        "WebFetch"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Fetch
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/WebFetch.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        fetch_intent(&parse_input::<Input>(input)?.url)
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let (Input { url, offset }, started) = (parse_input(&input)?, Instant::now());
        let (asked, offset) = (checked(Url::parse(url.trim()))?, offset.unwrap_or(0));
        let journey = Journey {
            tool: self,
            call_id: &context.call_id,
            approved: vec![effect(&asked, looks_private(&asked))],
        };
        let work = async {
            let page = journey.follow(asked.clone(), offset > 0).await?;
            Ok::<_, Failure>((page.show(&asked, offset, &context).await?, page))
        };
        let (output, page) = context.cancel.run_until_cancelled(work).await.ok_or("Interrupted.")??;
        let structured = json!({
            "bytes": page.size,
            "code": page.status.as_u16(),
            "codeText": page.status.canonical_reason().unwrap_or_default(),
            "result": output.content.iter().filter_map(|content| content.as_text()).collect::<Vec<_>>().join("\n"),
            "durationMs": started.elapsed().as_millis() as u64,
            "url": page.url.as_str(),
        });
        Ok(Output { structured, ..output })
    }
}

impl Journey<'_> {
    async fn follow(mut self, mut url: Url, is_paging: bool) -> Result<Arc<Page>, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let (addresses, is_private) = self.locate(&url).await?;
            // A page on the user's own machine is likely the one being worked on.
            if let Some(page) = self.tool.cached(&url).filter(|_| is_paging || !is_private) {
                return Ok(page);
            }
            let response = self.request(&url, addresses).await?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(location) = location else {
                let page = Arc::new(
                    Page::receive(response).await.map_err(|why| format!("{url} cannot be read: {why}."))?,
                );
                if page.status.is_success() {
                    self.tool.keep(&page);
                }
                return Ok(page);
            };
            let next = checked(url.join(&String::from_utf8_lossy(location.as_bytes())));
            url = next.map_err(|failure| {
                format!("{url} redirects to an address that cannot be fetched. {}", failure.message)
            })?;
            // Before the look-up, which already tells the name's owner something.
            self.admit(&url, looks_private(&url)).await?;
        }
        Err(format!("Gave up after {MAX_REDIRECTS} redirects, at {url}.").into())
    }

    /// Looks the name up once. The request then goes to these addresses and no others, so they are what is judged.
    async fn locate(&mut self, url: &Url) -> Result<(Result<Vec<IpAddr>, String>, bool), Failure> {
        let addresses = match url.domain() {
            Some(name) => self
                .tool
                .resolver
                .resolve(name)
                .await
                .map_err(|error| format!("its name was not found ({error})")),
            None => Ok(Vec::new()),
        };
        let is_hidden = !looks_private(url) && addresses.iter().flatten().copied().any(is_private);
        if is_hidden && !self.approved.contains(&effect(url, true)) {
            self.admit(url, true).await?;
        }
        Ok((addresses, is_hidden || looks_private(url)))
    }

    async fn admit(&mut self, url: &Url, private: bool) -> Result<(), Failure> {
        let effect = effect(url, private);
        self.tool
            .gatekeeper
            .admit(self.call_id, url.as_str(), effect.clone(), self.approved.contains(&effect))
            .await?;
        self.approved.push(effect);
        Ok(())
    }

    /// With no addresses only a proxy can get through, which is how a network without public DNS works.
    async fn request(
        &self,
        url: &Url,
        addresses: Result<Vec<IpAddr>, String>,
    ) -> Result<reqwest::Response, Failure> {
        let pinned: Vec<_> = addresses.iter().flatten().map(|address| SocketAddr::new(*address, 0)).collect();
        let client =
            self.tool.gatekeeper.http()?.pinned(url.as_str(), url.domain().unwrap_or_default(), &pinned);
        let request = client
            .map_err(|error| error.to_string())?
            .get(url.clone())
            .header(ACCEPT, ACCEPTED)
            .timeout(TIMEOUT);
        let explain = |error| {
            format!("{url} cannot be reached: {}.", addresses.err().unwrap_or_else(|| describe(error)))
        };
        Ok(request.send().await.map_err(explain)?)
    }
}

/// What WebFetch declares for a URL, before its name is looked up.
pub fn fetch_intent(url: &str) -> Result<Intent, Failure> {
    let url = checked(Url::parse(url.trim()))?;
    Ok(Intent { subject: url.to_string(), effects: vec![effect(&url, looks_private(&url))] })
}

fn checked(url: Result<Url, url::ParseError>) -> Result<Url, Failure> {
    let mut url = url.map_err(|error| format!("Invalid URL: {error}. Give all of it, from https:// on."))?;
    url.set_fragment(None);
    if !matches!(url.scheme(), "http" | "https") {
        return Err("Only http and https URLs can be fetched.".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("A URL may not hold a user name or a password.".into());
    }
    // In the rule that an approval offers, it would stand for any host.
    if url.host_str().is_some_and(|host| host.contains('*')) {
        return Err("A URL must name one host, without `*`.".into());
    }
    if url.as_str().len() > MAX_URL_BYTES {
        return Err(format!("A URL may have {MAX_URL_BYTES} characters at most.").into());
    }
    Ok(url)
}

fn effect(url: &Url, private: bool) -> Effect {
    Effect::Fetch { host: url.host_str().unwrap_or_default().into(), private }
}
