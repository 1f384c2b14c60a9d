//! Reads what a server sends, so that an answer which is malformed still ends its request.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use nibiru_model::foreign_json;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Posted,
    StreamableHttpResponseLimits,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

type Headers = HashMap<HeaderName, HeaderValue>;

/// What can be read even of a message that is nested too deeply.
#[derive(Default, Deserialize)]
struct Outline {
    id: Option<Value>,
    method: Option<IgnoredAny>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
    jsonrpc: Option<IgnoredAny>,
}

/// `None` for what is no message. `asked` is the id of the request that the text answers, where the transport knows.
pub(super) fn read(json: &[u8], asked: Option<&RequestId>) -> Option<ServerJsonRpcMessage> {
    let message = foreign_json::parse(json).and_then(serde_json::from_value);
    message.map_or_else(|_| stand_in(json, asked), |message| Some(addressed(message, asked)))
}

/// A server that could not read a request sends its error without the id.
fn addressed(mut message: ServerJsonRpcMessage, asked: Option<&RequestId>) -> ServerJsonRpcMessage {
    if let ServerJsonRpcMessage::Error(error) = &mut message {
        error.id = error.id.take().or(asked.cloned());
    }
    message
}

/// An error in place of an answer that cannot be read.
fn stand_in(json: &[u8], asked: Option<&RequestId>) -> Option<ServerJsonRpcMessage> {
    let Outline { id, method, result, error, jsonrpc } = foreign_json::parse(json).unwrap_or_default();
    // A line of a server's own log may have an `id` too.
    let id = id.filter(|_| result.or(error).or(jsonrpc).is_some());
    let asked = asked.filter(|_| json.trim_ascii_start().starts_with(b"{"));
    let id = id.or(asked.map(|id| json!(id))).filter(|_| method.is_none())?;
    let error = json!({"code": -32600, "message": "its answer is not valid JSON-RPC"});
    serde_json::from_value(json!({"jsonrpc": "2.0", "id": id, "error": error})).ok()
}

/// rmcp's HTTP client, which by itself passes over an event that it cannot parse, and waits on.
#[derive(Clone)]
pub(super) struct Mending<C>(pub(super) C);

fn fixed(events: BoxedSseResponse, asked: Option<RequestId>) -> BoxedSseResponse {
    // Nearly every event is sound, and goes on as it came.
    let is_doubtful =
        |data: &&String| matches!(serde_json::from_str(data), Err(_) | Ok(ServerJsonRpcMessage::Error(_)));
    Box::pin(events.map(move |event| {
        let mut event = event?;
        let message =
            event.data.as_ref().filter(is_doubtful).and_then(|data| read(data.as_bytes(), asked.as_ref()));
        event.data = message.map(|message| json!(message).to_string()).or(event.data);
        Ok(event)
    }))
}

impl<C: StreamableHttpClient + Sync> StreamableHttpClient for Mending<C> {
    type Error = C::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, StreamableHttpError<C::Error>> {
        self.post_message_with_response_limits(uri, message, session, token, headers, Default::default())
            .await
    }

    async fn post_message_with_response_limits(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
        limits: StreamableHttpResponseLimits,
    ) -> Result<Posted, StreamableHttpError<C::Error>> {
        let asked = if let ClientJsonRpcMessage::Request(request) = &message {
            Some(request.id.clone())
        } else {
            None
        };
        let posted = self.0.post_message_with_response_limits(uri, message, session, token, headers, limits);
        Ok(match posted.await? {
            Posted::Sse(events, session) => Posted::Sse(fixed(events, asked), session),
            Posted::Json(answer, session) => Posted::Json(addressed(answer, asked.as_ref()), session),
            other => other,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), StreamableHttpError<C::Error>> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, StreamableHttpError<C::Error>> {
        Ok(fixed(self.0.get_stream(uri, session, last_event, token, headers).await?, None))
    }

    async fn get_stream_with_max_sse_event_size(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
        most: usize,
    ) -> Result<BoxedSseResponse, StreamableHttpError<C::Error>> {
        let events =
            self.0.get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, most);
        Ok(fixed(events.await?, None))
    }
}
