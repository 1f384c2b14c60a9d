//! nibiru's own requests to the host: consent, hooks, and the messages of in-process MCP servers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use nibiru_agent::suggestions_json;
use nibiru_host::lock;
use nibiru_protocol::{Answer, Ask, Callback, Consent, Elicited, HookInput, McpMessage, Question};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::report;

type Response = Result<Value, String>;

#[derive(Clone)]
pub(super) struct Link {
    outbox: UnboundedSender<Value>,
    /// By request id; `None` once the host can answer no more.
    waiting: Arc<Mutex<Option<Waiting>>>,
}

type Waiting = HashMap<String, oneshot::Sender<Response>>;

/// Calls its request off when dropped unanswered.
struct Open(Link, String);

impl Drop for Open {
    fn drop(&mut self) {
        let Self(link, id) = self;
        if link.take(id).is_some() {
            let _ = link.outbox.send(json!({"type": "control_cancel_request", "request_id": id}));
        }
    }
}

impl Link {
    /// Also returns the lines to write.
    pub(super) fn new() -> (Self, UnboundedReceiver<Value>) {
        let (outbox, lines) = unbounded_channel();
        (Self { outbox, waiting: Arc::new(Mutex::new(Some(Waiting::new()))) }, lines)
    }

    /// A response may come after its request was called off.
    pub(super) fn settle(&self, id: &str, response: Response) {
        if let Some(waiter) = self.take(id) {
            let _ = waiter.send(response);
        }
    }

    /// Fails every open request, and all later ones.
    pub(super) fn close(&self) {
        lock(&self.waiting).take();
    }

    /// Dropping the future calls the request off. It is `None` for a question that no host can be asked.
    pub(super) fn put(&self, question: &Question) -> Option<BoxFuture<'static, Answer>> {
        if let Ask::Form(form) = &question.ask {
            let mut request = form.to_json();
            request["subtype"] = "elicitation".into();
            return Some(self.relay(request, |response| {
                Answer::Form(response.ok().as_ref().and_then(Elicited::from_json).unwrap_or(Elicited::Cancel))
            }));
        }
        let (call, verdict) = question.ask.as_call()?;
        let mut request = json!({
            "subtype": "can_use_tool",
            "tool_name": call.tool,
            "display_name": call.tool,
            "input": call.input,
            "tool_use_id": call.id,
            "description": call.subject,
            "decision_reason": verdict.reason(),
            "permission_suggestions": suggestions_json(verdict),
        });
        if let Some(subagent) = &question.asker {
            request["agent_id"] = subagent.id.as_str().into();
        }
        Some(self.relay(request, consent))
    }

    /// As [`Self::put`], for a hook or an in-process MCP server.
    pub(super) fn call_back(&self, callback: Callback) -> Option<BoxFuture<'static, Answer>> {
        match callback {
            Callback::Hook(HookInput { callback_id, payload }) => {
                let mut request =
                    json!({"subtype": "hook_callback", "callback_id": callback_id, "input": payload});
                if let Some(id) = payload.get("tool_use_id") {
                    request["tool_use_id"] = id.clone();
                }
                Some(self.relay(request, |response| match response {
                    // An `async` hook goes on in the host, and has nothing to say now.
                    Ok(output) if output["async"] == true => Answer::Json(Value::Null),
                    Ok(output) => Answer::Json(output),
                    Err(why) => Answer::Failed(why),
                }))
            }
            Callback::Mcp(McpMessage { server, message }) => {
                let request = json!({"subtype": "mcp_message", "server_name": server, "message": message});
                Some(self.relay(request, move |response| mcp_response(&message["id"], response)))
            }
            Callback::ReadBuffer(_) | Callback::WriteBuffer(_) => None,
        }
    }

    fn relay(
        &self,
        request: Value,
        read: impl FnOnce(Response) -> Answer + Send + 'static,
    ) -> BoxFuture<'static, Answer> {
        self.ask(request).map(read).boxed()
    }

    /// The request is queued at once, so requests keep their order.
    fn ask(&self, request: Value) -> impl Future<Output = Response> + use<> {
        let (id, (waiter, response)) = (uuid::Uuid::new_v4().to_string(), oneshot::channel());
        if let Some(waiting) = &mut *lock(&self.waiting) {
            waiting.insert(id.clone(), waiter);
            let _ =
                self.outbox.send(json!({"type": "control_request", "request_id": id, "request": request}));
        }
        let open = Open(self.clone(), id);
        async move {
            let _open = open;
            response.await.unwrap_or_else(|_| Err("the program has closed nibiru's stdin".into()))
        }
    }

    fn take(&self, id: &str) -> Option<oneshot::Sender<Response>> {
        lock(&self.waiting).as_mut()?.remove(id)
    }
}

fn consent(response: Response) -> Answer {
    let unreadable = || r#"its answer has no "behavior" of "allow" or "deny""#.to_owned();
    let consent = response.and_then(|decision| Consent::from_json(&decision).ok_or_else(unreadable));
    Answer::Consent(consent.unwrap_or_else(|why| {
        let problem = format!("The permission callback failed: {why}");
        report(&format!("nibiru: {problem}"));
        Consent::Refuse { note: Some(problem), interrupt: false }
    }))
}

fn mcp_response(id: &Value, response: Response) -> Answer {
    let answer = response.and_then(|response| {
        let answer = response.get("mcp_response").filter(|answer| answer["id"] == *id);
        answer.cloned().ok_or_else(|| "the program sent no mcp_response with this request's id".into())
    });
    Answer::Json(
        answer.unwrap_or_else(
            |why| json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": why}}),
        ),
    )
}
