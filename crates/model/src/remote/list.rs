//! Fetches a hosted provider's list of models.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::attempt::{complaint, unsent};
use super::{Fault, Remote};
use crate::catalogue::Listed;
use crate::http::{Redirects, describe};
use crate::{Request, WireName};

const PAGE_WAIT: Duration = Duration::from_secs(30);
const MAX_PAGE_BYTES: usize = 32 << 20;
const MAX_PAGES: usize = 20;
const MAX_MODELS: usize = 5000;

impl Remote {
    pub(crate) async fn list_models(&self) -> Result<Vec<Listed>, String> {
        let (first, mut models) = (self.list_url(), Vec::new());
        let mut url = first.clone();
        for _ in 0..MAX_PAGES {
            let page = tokio::time::timeout(PAGE_WAIT, self.page(&url)).await;
            let page = page.map_err(|_| format!("It gave no list within {} s.", PAGE_WAIT.as_secs()))?;
            let page = page.map_err(|fault| self.why_no_list(fault))?;
            let (items, next) = Listed::page(&page);
            models.extend(items.iter().filter_map(Listed::read));
            let Some((name, value)) = next.filter(|_| models.len() < MAX_MODELS) else { break };
            url = first.clone();
            url.query_pairs_mut().append_pair(name, value);
        }
        models.truncate(MAX_MODELS);
        if models.is_empty() {
            Err("Its answer lists no model that can call tools.".into())
        } else {
            Ok(models)
        }
    }

    fn list_url(&self) -> Url {
        let mut url = self.endpoint.url.clone();
        let (ending, page_size) = match self.guess.wire {
            WireName::Messages => ("/messages", Some("limit")),
            WireName::Gemini => ("/models/", Some("pageSize")),
            wire => (wire.get().route(), None),
        };
        let base = url.path().rsplit_once(ending).map_or("", |(base, _)| base).to_owned();
        url.set_path(&format!("{base}/models"));
        url.set_query(None);
        for (name, value) in self.endpoint.url.query_pairs().filter(|(name, _)| name != "alt") {
            url.query_pairs_mut().append_pair(&name, &value);
        }
        if let Some(name) = page_size {
            url.query_pairs_mut().append_pair(name, "1000");
        }
        url
    }

    async fn page(&self, url: &Url) -> Result<Value, Fault> {
        let client = self.http.client(url.as_str(), Redirects::SameOrigin);
        let client = client.map_err(|error| Fault::Unusable(error.to_string()))?;
        let headers = self.headers(url, &[]).await?;
        let mut response = client.get(url.clone()).headers(headers).send().await.map_err(unsent)?;
        if !response.status().is_success() {
            return Err(Fault::Reported(complaint(response).await.into()));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| Fault::Broken(describe(error)))? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_PAGE_BYTES {
                return Err(Fault::Unusable(format!("its list is over {} MiB", MAX_PAGE_BYTES >> 20)));
            }
        }
        serde_json::from_slice(&bytes).map_err(|_| Fault::Unusable("its list of models is not JSON".into()))
    }

    fn why_no_list(&self, fault: Fault) -> String {
        if matches!(&fault, Fault::Reported(complaint) if complaint.status == Some(404)) {
            return "It has no list of models at its address.".into();
        }
        let request =
            Request { system: "", tools: &[], messages: &[], effort: None, max_output_tokens: None };
        self.explain(fault, &super::Sent { target: self.target(), request: &request, body: &[] })
            .error
            .message
    }
}
