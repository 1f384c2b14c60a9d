//! One session's line to the editor.

use std::sync::Arc;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{self as acp, SessionUpdate};
use agent_client_protocol::{Client, JsonRpcRequest, UntypedMessage};
use futures_util::future::BoxFuture;
use nibiru_protocol::{Answer, Buffer, Callback, Elicitation, Elicited, Level};
use serde_json::json;

#[derive(Clone)]
pub(super) struct Editor {
    pub connection: ConnectionTo<Client>,
    pub session: acp::SessionId,
    pub capabilities: Arc<acp::ClientCapabilities>,
}

impl Editor {
    pub(super) fn update(&self, update: SessionUpdate) {
        let _ =
            self.connection.send_notification(acp::SessionNotification::new(self.session.clone(), update));
    }

    pub(super) fn say(&self, text: impl Into<String>) {
        self.update(SessionUpdate::AgentMessageChunk(chunk(text)));
    }

    /// An editor with no place for notices gets a quotation in the conversation.
    pub(super) fn notify(&self, level: Level, text: &str) {
        if self.capabilities.session.as_ref().is_none_or(|session| session.notices.is_none()) {
            return self.say(format!("\n\n> {}\n\n", text.trim().replace('\n', "\n> ")));
        }
        let severity = match level {
            Level::Info => acp::NoticeSeverity::Info,
            Level::Warning => acp::NoticeSeverity::Warning,
        };
        self.update(SessionUpdate::Notice(acp::Notice::new(severity, text)));
    }

    /// `None` if the editor answers with an error, or has gone. Dropping the future cancels the request.
    pub(super) fn ask<R: JsonRpcRequest>(
        &self,
        request: R,
    ) -> impl Future<Output = Option<R::Response>> + use<R> {
        let sent = self.connection.send_request(request);
        async { sent.block_task().await.ok() }
    }

    /// `None` for what this editor cannot do.
    pub(super) fn call_back(&self, callback: Callback) -> Option<BoxFuture<'static, Answer>> {
        match callback {
            Callback::ReadBuffer(path) => {
                let reply = self.ask(acp::ReadTextFileRequest::new(self.session.clone(), path));
                Some(Box::pin(async {
                    reply.await.map_or(Answer::Dismiss, |read| Answer::Text(read.content))
                }))
            }
            Callback::WriteBuffer(Buffer { path, text }) if self.capabilities.fs.write_text_file => {
                let reply = self.ask(acp::WriteTextFileRequest::new(self.session.clone(), path, text));
                Some(Box::pin(async { reply.await.map_or(Answer::Dismiss, |_| Answer::Done) }))
            }
            _ => None,
        }
    }

    /// An MCP server's form, or the page that it wants opened.
    pub(super) fn elicit(&self, form: &Elicitation) -> Option<BoxFuture<'static, Answer>> {
        let Elicitation { server, message, schema, url, id } = form;
        let offered = self.capabilities.elicitation.as_ref();
        let (is_offered, mut fields) = match url {
            None => (
                offered.is_some_and(|it| it.form.is_some()),
                json!({"mode": "form", "requestedSchema": schema}),
            ),
            Some(url) => (
                offered.is_some_and(|it| it.url.is_some()),
                json!({"mode": "url", "url": url, "elicitationId": id.as_ref().unwrap_or(url)}),
            ),
        };
        fields["sessionId"] = self.session.to_string().into();
        fields["message"] = format!("{server}: {message}").into();
        let Some(request) = UntypedMessage::new("elicitation/create", fields).ok().filter(|_| is_offered)
        else {
            let text =
                format!("The MCP server {server} has a question that this editor cannot show: {message}");
            self.notify(Level::Warning, &text);
            return None;
        };
        let reply = self.ask(request);
        Some(Box::pin(async {
            reply.await.as_ref().and_then(Elicited::from_json).map_or(Answer::Dismiss, Answer::Form)
        }))
    }
}

pub(super) fn chunk(text: impl Into<String>) -> acp::ContentChunk {
    acp::ContentChunk::new(text.into().into())
}
