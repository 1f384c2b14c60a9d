//! One open connection, and the requests that go over it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientRequest, CustomRequest};
use rmcp::service::{PeerRequestOptions, RequestHandle, RunningService};
use serde_json::{Map, Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::failure::Fault;
use super::handler::{Desk, Handler};
use super::lock;

const MAX_PAGES: usize = 1000;
const MAX_ITEMS: usize = 20_000;
/// How often a server may answer one request with a question.
const MAX_ROUNDS: usize = 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Connection {
    pub(super) service: RunningService<RoleClient, Handler>,
    /// Fires when the connection turns out to be dead.
    pub(super) lost: CancellationToken,
    /// How long a request may go without an answer or any progress.
    pub(super) patience: Duration,
}

pub(super) type Progress<'a> = &'a (dyn Fn(String) + Send + Sync);

impl Connection {
    /// What the server said of itself: `capabilities`, `serverInfo`, `instructions`, `protocolVersion`.
    pub(super) fn about(&self) -> Value {
        json!(self.service.peer_info().as_deref())
    }

    /// Dropping the future tells the server to stop.
    pub(super) async fn request(
        &self,
        method: &str,
        mut params: Value,
        progress: Progress<'_>,
    ) -> Result<Value, Fault> {
        for _ in 0..MAX_ROUNDS {
            let result = self.exchange_with_visits(method, &params, progress).await?;
            // Since the 2026-07-28 revision a server's questions come as a result, and the request is repeated.
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
            let mut answers = Map::new();
            for (key, question) in result["inputRequests"].as_object().into_iter().flatten() {
                let unsupported = |error: rmcp::ErrorData| {
                    Fault::Other(format!("it needs {}, which nibiru lacks", error.message))
                };
                answers.insert(key.clone(), self.desk().answer(question).await.map_err(unsupported)?);
            }
            let mut fields = params.as_object().cloned().unwrap_or_default();
            fields.insert("inputResponses".into(), answers.into());
            fields.shift_remove("requestState");
            fields.extend(result.get("requestState").map(|state| ("requestState".into(), state.clone())));
            params = fields.into();
        }
        Err(Fault::Other(format!("it was still asking for input after {MAX_ROUNDS} rounds")))
    }

    /// Every page of a list. `field` is where each page holds its items.
    pub(super) async fn list(&self, method: &str, field: &str) -> Result<Vec<Value>, Fault> {
        let (mut items, mut cursors, mut params) = (Vec::new(), HashSet::new(), json!({}));
        loop {
            // An empty cursor is a cursor. Some servers mean the end by it, and then refuse it or start over.
            let may_be_past_end = params["cursor"] == "";
            let mut page = match self.request(method, params, &|_| {}).await {
                Err(Fault::Refused(_)) if may_be_past_end => return Ok(items),
                page => page?,
            };
            if let Some(Value::Array(more)) = page.get_mut(field).map(Value::take) {
                if may_be_past_end && !more.is_empty() && more.first() == items.first() {
                    return Ok(items);
                }
                items.extend(more);
            }
            if items.len() > MAX_ITEMS || cursors.len() >= MAX_PAGES {
                return Err(Fault::Other(format!(
                    "{method} goes past {MAX_ITEMS} items or {MAX_PAGES} pages"
                )));
            }
            match page["nextCursor"].as_str() {
                Some(cursor) if cursors.insert(cursor.to_owned()) => params = json!({"cursor": cursor}),
                _ => return Ok(items),
            }
        }
    }

    /// Since the 2026-07-28 revision, news of changed lists comes only to those who ask. Never returns.
    pub(super) async fn follow_changes(&self) {
        let is_needed = self.service.peer_info().is_some_and(|info| !info.protocol_version.has_initialize());
        let filter = serde_json::from_value(json!({"toolsListChanged": true, "promptsListChanged": true}));
        if is_needed
            && let Ok(filter) = filter
            && let Ok(mut news) = self.service.listen(filter).await
        {
            while let Ok(Some(_)) = news.next().await {
                self.desk().stale.send_replace(true);
            }
        }
        std::future::pending().await
    }

    /// A server may refuse a request until the user has visited its pages. The request is then made once more.
    async fn exchange_with_visits(
        &self,
        method: &str,
        params: &Value,
        progress: Progress<'_>,
    ) -> Result<Value, Fault> {
        let mut answer = self.exchange(method, params, progress).await;
        if let Err(Fault::NeedsVisits(pages)) = &answer
            && self.desk().offer_visits(pages).await
        {
            answer = self.exchange(method, params, progress).await;
        }
        if let Err(Fault::NeedsVisits(pages)) = &answer {
            self.desk().name_pages(pages);
        }
        answer
    }

    async fn exchange(&self, method: &str, params: &Value, progress: Progress<'_>) -> Result<Value, Fault> {
        let mut params = params.clone();
        let meta = params.as_object_mut().and_then(|params| params.shift_remove("_meta"));
        let mut options = PeerRequestOptions::no_options();
        options.meta = meta.and_then(|meta| serde_json::from_value(meta).ok());
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let handle = self.service.send_cancellable_request(request, options).await?;
        let (mut pending, mut news) = Pending::watch(handle, self.desk().clone());
        let answer = async {
            let handle = pending.handle.as_mut()?;
            let answer = (&mut handle.rx).await.ok();
            pending.handle = None;
            answer
        };
        let silence = async {
            loop {
                match nibiru_host::time::timeout(self.patience, news.changed()).await {
                    Some(_) => progress(news.borrow_and_update().clone()),
                    None if self.desk().is_asking() => {}
                    None => return,
                }
                tokio::time::sleep(PROGRESS_INTERVAL).await;
            }
        };
        tokio::select! {
            biased;
            answer = answer => Ok(json!(answer.unwrap_or(Err(rmcp::ServiceError::TransportClosed))?)),
            () = silence => Err(Fault::Other(format!("it was silent for {} s", self.patience.as_secs()))),
        }
    }

    fn desk(&self) -> &Arc<Desk> {
        &self.service.service().0
    }
}

/// A request that is under way. If it is dropped unanswered, the server is told.
struct Pending {
    handle: Option<RequestHandle<RoleClient>>,
    token: String,
    desk: Arc<Desk>,
}

impl Pending {
    fn watch(handle: RequestHandle<RoleClient>, desk: Arc<Desk>) -> (Self, watch::Receiver<String>) {
        let (token, (sender, news)) =
            (json!(handle.progress_token).to_string(), watch::channel(String::new()));
        lock(&desk.progress).insert(token.clone(), sender);
        (Self { handle: Some(handle), token, desk }, news)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        lock(&self.desk.progress).remove(&self.token);
        if let (Some(handle), Ok(runtime)) = (self.handle.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(handle.cancel(Some("the caller stopped waiting".into())));
        }
    }
}
