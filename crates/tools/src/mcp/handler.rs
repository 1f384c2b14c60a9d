//! Answers what a server asks of its client, and takes its notifications.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientConfig, ClientResult, CustomResult, ErrorCode, ErrorData, Implementation, ProtocolVersion,
    ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{RoleClient, Service};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::log::Log;
use super::{Host, lock};

#[derive(Clone)]
pub(super) struct Handler(pub(super) Arc<Desk>);

/// What outlasts each connection to a server.
pub(super) struct Desk {
    pub(super) server: String,
    pub(super) host: Arc<dyn Host>,
    pub(super) log: Arc<Log>,
    /// Whether the server has said that its lists have changed since they were read.
    pub(super) stale: watch::Sender<bool>,
    /// The latest progress of each running request, by its token.
    pub(super) progress: Mutex<HashMap<String, watch::Sender<String>>>,
    questions: Arc<AtomicUsize>,
}

impl Desk {
    pub(super) fn new(server: String, host: Arc<dyn Host>, log: Log) -> Self {
        let (stale, progress, questions) = Default::default();
        Self { server, host, log: Arc::new(log), stale, progress, questions }
    }

    /// Whether the server is waiting for the user, and so has reason to be silent.
    pub(super) fn is_asking(&self) -> bool {
        self.questions.load(Ordering::Relaxed) > 0
    }

    /// `request` has a `method` and `params`.
    pub(super) async fn answer(&self, request: &Value) -> Result<Value, ErrorData> {
        match request["method"].as_str().unwrap_or_default() {
            "ping" => Ok(json!({})),
            "roots/list" => {
                let roots = self.host.roots().into_iter().filter_map(|folder| {
                    let name = folder.file_name().unwrap_or_default().to_string_lossy();
                    Some(json!({"uri": url::Url::from_file_path(&folder).ok()?.as_str(), "name": name}))
                });
                Ok(json!({"roots": roots.collect::<Vec<_>>()}))
            }
            "elicitation/create" => {
                let _open = Question::open(&self.questions);
                let answer = self.host.elicit(&self.server, request["params"].clone()).await;
                Ok(with_defaults(answer, &request["params"]["requestedSchema"]))
            }
            method => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method.to_owned(), None)),
        }
    }

    /// Takes the parameters of URL elicitations, and returns whether the user agreed to visit each page.
    pub(super) async fn offer_visits(&self, pages: &[Value]) -> bool {
        let _open = Question::open(&self.questions);
        for page in pages {
            if self.host.elicit(&self.server, page.clone()).await["action"] != "accept" {
                return false;
            }
        }
        true
    }

    /// Only the user gets the addresses: the pages are not for the model to open.
    pub(super) fn name_pages(&self, pages: &[Value]) {
        for page in pages {
            let [url, message] = ["url", "message"].map(|field| page[field].as_str().unwrap_or_default());
            let message = crate::files::clipped(message, 500);
            self.host.warn(format!("The MCP server {} needs you to visit {url} ({message})", self.server));
        }
    }

    fn take_note(&self, notification: &Value) {
        let params = &notification["params"];
        match notification["method"].as_str().unwrap_or_default() {
            "notifications/tools/list_changed" | "notifications/prompts/list_changed" => {
                self.stale.send_replace(true);
            }
            "notifications/progress" => {
                if let Some(watcher) = lock(&self.progress).get(&params["progressToken"].to_string()) {
                    watcher.send_replace(describe_progress(params));
                }
            }
            "notifications/message" => {
                let data = params["data"].as_str().map_or_else(|| params["data"].to_string(), String::from);
                self.log.add(format!("{data}\n").as_bytes());
            }
            _ => {}
        }
    }
}

impl Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let answer = context.ct.run_until_cancelled(self.0.answer(&json!(request))).await;
        let answer = answer.unwrap_or_else(|| Err(ErrorData::internal_error("cancelled", None)))?;
        Ok(ClientResult::CustomResult(CustomResult(answer)))
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        self.0.take_note(&json!(notification));
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let capabilities = json!({"roots": {"listChanged": true}, "elicitation": {"form": {}, "url": {}}});
        let capabilities = serde_json::from_value(capabilities).unwrap_or_default();
        let mut config =
            ClientConfig::new(capabilities, Implementation::new("nibiru", env!("CARGO_PKG_VERSION")));
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }
}

struct Question<'a>(&'a AtomicUsize);

impl<'a> Question<'a> {
    fn open(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// An accepted form gets the default of each field that it leaves out.
fn with_defaults(mut answer: Value, schema: &Value) -> Value {
    if let Some(fields) = schema["properties"].as_object().filter(|_| answer["action"] == "accept") {
        let mut content = answer["content"].as_object().cloned().unwrap_or_default();
        for (name, default) in fields.iter().filter_map(|(name, field)| Some((name, field.get("default")?))) {
            content.entry(name).or_insert_with(|| default.clone());
        }
        answer["content"] = content.into();
    }
    answer
}

fn describe_progress(params: &Value) -> String {
    let done = params["progress"].as_f64().unwrap_or_default();
    let count = params["total"].as_f64().map_or_else(|| done.to_string(), |total| format!("{done}/{total}"));
    params["message"]
        .as_str()
        .map_or(count.clone(), |message| format!("{} ({count})", crate::files::clipped(message, 500)))
}
