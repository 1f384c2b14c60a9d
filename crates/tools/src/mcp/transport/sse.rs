//! The transport of the 2024-11-05 revision: an event stream down, and a POST for each message up.

use std::collections::VecDeque;
use std::sync::Arc;

use nibiru_model::sse::{Event, Parser};
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::remote::Endpoint;
use super::{Channel, Inlet, Sending, Throttle};
use crate::mcp::MAX_MESSAGE_BYTES;
use crate::mcp::failure::Fault;
use crate::mcp::log::Log;

pub(super) async fn open(endpoint: Endpoint, log: Arc<Log>) -> Result<Channel, Fault> {
    let response =
        endpoint.send(|client| client.get(endpoint.url.clone()).header(ACCEPT, "text/event-stream")).await?;
    let mut events = Events { response, parser: Parser::default(), ready: VecDeque::new() };
    let address = loop {
        match events.next().await {
            Some(event) if event.name == "endpoint" => break event.data,
            Some(_) => tokio::task::yield_now().await,
            None => return Err(Fault::Other(r#"it named no endpoint; it may need "type": "http""#.into())),
        }
    };
    let address =
        endpoint.url.join(address.trim()).ok().filter(|address| address.origin() == endpoint.url.origin());
    let address = address.ok_or_else(|| Fault::Other("it wants messages sent to another host".into()))?;

    let (inlet, incoming) = Inlet::open();
    let reader = tokio::spawn(async move {
        let mut throttle = Throttle::new();
        while let Some(Event { name, data }) = events.next().await {
            if matches!(name.as_str(), "" | "message") {
                inlet.pass(data.as_bytes()).await;
            }
            throttle.admit(&log).await;
        }
    });
    let send = move |message: Value| -> Sending {
        let (endpoint, address, body) = (endpoint.clone(), address.clone(), message.to_string());
        Box::pin(async move {
            let post = |client: &reqwest::Client| {
                client.post(address.clone()).header(CONTENT_TYPE, "application/json").body(body.clone())
            };
            endpoint.send(post).await.map(drop)
        })
    };
    Ok(Channel { send: Box::new(send), incoming, _reader: Some(AbortOnDropHandle::new(reader)) })
}

struct Events {
    response: Response,
    parser: Parser,
    ready: VecDeque<Event>,
}

impl Events {
    async fn next(&mut self) -> Option<Event> {
        while self.ready.is_empty() && self.parser.pending() <= MAX_MESSAGE_BYTES {
            self.ready.extend(self.parser.feed(&self.response.chunk().await.ok()??));
        }
        self.ready.pop_front()
    }
}
