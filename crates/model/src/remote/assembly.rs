//! From the bytes of a response to a reply.

use serde_json::Value;

use super::framing::Framing;
use super::sse::Event;
use super::{Complaint, Fault};
use crate::wire::{Decoded, Decoder, Target, string};
use crate::{Arguments, Block, Call, Delta, Recovery, Sink, Stop, ToolSpec, Usage};

/// The longest real replies, at one token an event, are about 100 MB.
const MAX_STREAM_BYTES: usize = 1 << 30;
const MAX_EVENT_BYTES: usize = 64 << 20;

pub(super) struct Assembly<'a> {
    target: &'a Target,
    framing: Framing,
    decoder: Box<dyn Decoder>,
    recovery: Option<Recovery<'a>>,
    sink: Sink<'a>,
    /// All bytes, until an event shows that this is a stream: some servers answer in one piece.
    plain: Option<Vec<u8>>,
    received: usize,
    done: bool,
    rejected_call: Option<Call>,
}

impl<'a> Assembly<'a> {
    pub(super) fn new(framing: Framing, target: &'a Target, tools: &'a [ToolSpec], sink: Sink<'a>) -> Self {
        // Claude's calls never leak, so a tag in its text is something that it quotes.
        let recovery = (!target.is_claude()).then(|| Recovery::new(tools));
        let plain = Some(Vec::new());
        Self {
            target,
            framing,
            decoder: target.wire.get().decoder(),
            recovery,
            sink,
            plain,
            received: 0,
            done: false,
            rejected_call: None,
        }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.received += bytes.len();
        let unframed = self.framing.pending().max(self.plain.as_ref().map_or(0, Vec::len));
        if self.received > MAX_STREAM_BYTES || unframed > MAX_EVENT_BYTES {
            return Err(Fault::Unusable("its reply is far longer than any model's".into()));
        }
        if let Some(plain) = &mut self.plain {
            plain.extend_from_slice(bytes);
        }
        self.framing.feed(bytes)?.iter().try_for_each(|event| self.event(event))
    }

    pub(super) fn is_over(&self) -> bool {
        self.done || self.decoder.is_over()
    }

    /// An `interruption` does no harm when the whole reply had come before it.
    pub(super) fn finish(mut self, interruption: Option<Fault>) -> Result<Decoded, Fault> {
        if interruption.is_none() {
            self.read_the_rest()?;
        }
        if let Some(call) = self.rejected_call {
            let (blocks, native_stop) = (vec![Block::Call(call)], "tool_use_failed".into());
            let (id, usage) = (String::new(), Usage::default());
            return Ok(Decoded {
                id,
                blocks,
                stop: Stop::Done,
                native_stop,
                usage,
                passes: Vec::new(),
                charge: None,
            });
        }
        let mut decoded =
            self.decoder.finish().map_err(|why| interruption.unwrap_or(Fault::Broken(why.into())))?;
        if let Some(recovery) = self.recovery {
            replace_text(&mut decoded.blocks, recovery.finish(self.sink));
        }
        Ok(decoded)
    }

    /// A last event that lacks its blank line, or a body that was no stream.
    fn read_the_rest(&mut self) -> Result<(), Fault> {
        self.framing.finish()?.iter().try_for_each(|event| self.event(event))?;
        let plain = self.plain.take().unwrap_or_default();
        let data = String::from_utf8_lossy(&plain).trim().to_owned();
        match data.chars().next() {
            Some('<') => Err(Fault::Unusable("it answers with a web page, not as a model API".into())),
            Some('{') => self.event(&Event { name: String::new(), data }),
            _ => Ok(()),
        }
    }

    fn event(&mut self, event: &Event) -> Result<(), Fault> {
        self.plain = None;
        let data = event.data.trim();
        self.done |= data == "[DONE]";
        if self.is_over() {
            return Ok(());
        }
        let json = match crate::foreign_json::parse(data.as_bytes()) {
            Ok(json) => json,
            // To skip it could drop the middle of a command.
            Err(error) if data.starts_with('{') => {
                return Err(Fault::Broken(format!("an event is not JSON: {error}")));
            }
            Err(_) => Value::from(data),
        };
        if event.name == "error" || Complaint::is_in(&json) {
            self.rejected_call = rejected_call(&json["error"]);
            self.done = true;
            return if self.rejected_call.is_some() {
                Ok(())
            } else {
                Err(Fault::Reported(Complaint::from_body(&json).into()))
            };
        }
        let (recovery, sink, reported) = (&mut self.recovery, self.sink, self.decoder.usage());
        self.decoder.event(&json, &mut |delta| match (delta, recovery.as_mut()) {
            (Delta::Text(text) | Delta::Thinking(text), _) if text.is_empty() => {}
            (Delta::Text(text), Some(recovery)) => recovery.push(&text, sink),
            (delta, recovery) => {
                if let Some(recovery) = recovery {
                    recovery.note(&delta);
                }
                sink(delta);
            }
        });
        let usage = self.decoder.usage();
        if usage != reported {
            sink(Delta::Usage { usage, cost_usd: self.target.cost(&usage) });
        }
        Ok(())
    }
}

/// Groq checks calls itself and ends the stream over a bad one. The model can fix it if it is told.
fn rejected_call(error: &Value) -> Option<Call> {
    let written = error["failed_generation"].as_str().filter(|_| error["code"] == "tool_use_failed")?;
    let parsed: Value = serde_json::from_str(written).unwrap_or_default();
    Some(Call::new(
        parsed["name"].as_str().unwrap_or("unknown"),
        Arguments::broken(written, string(&error["message"])),
    ))
}

/// Puts `recovered` where the text was, if anything but text was found in it.
fn replace_text(blocks: &mut Vec<Block>, recovered: Vec<Block>) {
    let is_text = |block: &Block| matches!(block, Block::Text { .. });
    let Some(place) = blocks.iter().position(is_text) else { return };
    let single = blocks.iter().filter(|block| is_text(block)).count() == 1;
    if single && matches!(blocks[place], Block::Text { native: None, .. }) || !recovered.iter().all(is_text) {
        blocks.retain(|block| !is_text(block));
        blocks.splice(place..place, recovered);
    }
}
