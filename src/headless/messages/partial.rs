//! `--include-partial-messages`: any provider's reply as the events of a Messages API stream.
//!
//! Text and thinking go out as they come. A call goes out whole once the reply has ended, since only then is
//! its id known; so does all that follows it, to keep the blocks in order.

use nibiru_model::{Delta, Reply, Stop, Usage};
use nibiru_protocol::Event;
use serde_json::{Value, json};

use super::{blocks, status};

/// The types of the blocks that are streamed, which are also the names of their fields.
const PROSE: [&str; 2] = ["text", "thinking"];

#[derive(Default)]
pub(super) struct Partial {
    is_requesting: bool,
    /// Of the message that has begun. It is made up, as a provider's own is known only at the end.
    id: Option<String>,
    blocks: usize,
    /// The type of the last block, until it has stopped.
    open: Option<String>,
    /// The bytes that have gone out, in the order of [`PROSE`].
    sent: [usize; 2],
    has_call: bool,
    out: Vec<Value>,
}

impl Partial {
    /// For a reply, its `assistant` messages are among them.
    pub(super) fn of(&mut self, event: &Event, model: &str) -> Vec<Value> {
        match event {
            Event::Requesting => {
                self.end(None);
                self.is_requesting = true;
                self.out.push(status("requesting".into()));
            }
            Event::Delta(Delta::Text(text)) => self.stream(0, text, model),
            Event::Delta(Delta::Thinking(text)) => self.stream(1, text, model),
            Event::Delta(Delta::Call { .. }) => self.has_call = true,
            Event::Delta(Delta::Retry { .. }) => self.end(None),
            Event::Replied(reply) => {
                self.complete(reply);
                self.is_requesting = false;
            }
            Event::Compacting | Event::TurnEnded(_) => {
                self.end(None);
                self.is_requesting = false;
            }
            _ => {}
        }
        std::mem::take(&mut self.out)
    }

    fn stream(&mut self, kind: usize, text: &str, model: &str) {
        if self.is_requesting && !self.has_call && !text.is_empty() {
            self.begin(model, Usage::default());
            self.sent[kind] += text.len();
            self.write(PROSE[kind], text);
        }
    }

    /// Sends what the deltas have not said.
    fn complete(&mut self, reply: &Reply) {
        let id = self.begin(&reply.author.model, reply.usage);
        for mut message in blocks::assistant(reply) {
            message["message"]["id"] = id.as_str().into();
            let block = &message["message"]["content"][0];
            match PROSE.iter().position(|kind| block["type"] == *kind) {
                Some(kind) => {
                    let whole = block[PROSE[kind]].as_str().unwrap_or_default();
                    let sent = self.sent[kind].min(whole.len());
                    self.sent[kind] -= sent;
                    // A later block has been streamed, so this one has stopped.
                    if self.sent != [0, 0] {
                        self.out.push(message);
                        continue;
                    }
                    self.write(PROSE[kind], whole.get(sent..).unwrap_or_default());
                    if let Some(signature) = block["signature"].as_str().filter(|it| !it.is_empty()) {
                        self.delta(json!({"type": "signature_delta", "signature": signature}));
                    }
                }
                None if block["type"] == "tool_use" => {
                    self.start(
                        json!({"type": "tool_use", "id": block["id"], "name": block["name"], "input": {}}),
                    );
                    self.delta(
                        json!({"type": "input_json_delta", "partial_json": block["input"].to_string()}),
                    );
                }
                None => self.start(block.clone()),
            }
            self.out.push(message);
            self.stop();
        }
        self.end(Some(reply));
    }

    fn begin(&mut self, model: &str, usage: Usage) -> String {
        if let Some(id) = &self.id {
            return id.clone();
        }
        let id = format!("msg_{}", uuid::Uuid::new_v4().simple());
        self.emit(
            json!({"type": "message_start", "message": blocks::api_message(&id, model, Vec::new(), usage)}),
        );
        self.id.insert(id).clone()
    }

    fn write(&mut self, kind: &str, text: &str) {
        if self.open.as_deref() != Some(kind) {
            self.start(json!({"type": kind, kind: ""}));
        }
        if !text.is_empty() {
            self.delta(json!({"type": format!("{kind}_delta"), kind: text}));
        }
    }

    fn start(&mut self, block: Value) {
        self.stop();
        self.open = Some(block["type"].as_str().unwrap_or_default().to_owned());
        self.emit(json!({"type": "content_block_start", "index": self.blocks, "content_block": block}));
    }

    fn delta(&mut self, delta: Value) {
        self.emit(json!({"type": "content_block_delta", "index": self.blocks, "delta": delta}));
    }

    fn stop(&mut self) {
        if self.open.take().is_some() {
            self.emit(json!({"type": "content_block_stop", "index": self.blocks}));
            self.blocks += 1;
        }
    }

    /// Without a reply, the attempt has failed, and no `assistant` message has its id.
    fn end(&mut self, reply: Option<&Reply>) {
        self.stop();
        if let Some(reply) = reply {
            let delta = json!({"stop_reason": stop_reason(reply), "stop_sequence": null});
            self.emit(json!({"type": "message_delta", "delta": delta, "usage": blocks::usage(reply.usage)}));
        }
        if self.id.take().is_some() {
            self.emit(json!({"type": "message_stop"}));
        }
        (self.blocks, self.sent, self.has_call) = (0, [0, 0], false);
    }

    fn emit(&mut self, event: Value) {
        self.out.push(json!({"type": "stream_event", "event": event, "parent_tool_use_id": null}));
    }
}

fn stop_reason(reply: &Reply) -> Option<&'static str> {
    Some(match reply.stop {
        Stop::Interrupted => return None,
        Stop::OutputLimit => "max_tokens",
        Stop::WindowFull => "model_context_window_exceeded",
        Stop::Paused => "pause_turn",
        Stop::Refused { .. } => "refusal",
        _ if reply.calls().next().is_some() => "tool_use",
        _ => "end_turn",
    })
}
