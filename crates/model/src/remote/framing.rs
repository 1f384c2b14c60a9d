//! The ways in which a response is cut into events.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::Fault;
use super::sse::{Event, Parser};
use crate::hosts::Cloud;
use crate::wire::{Target, WireName, string};

/// Two lengths and their checksum.
const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;

pub(super) enum Framing {
    Sse(Parser),
    /// One JSON value a line. It holds the unfinished line.
    Lines(Vec<u8>),
    /// AWS's binary event stream. It holds the unfinished message.
    Aws(Vec<u8>),
}

impl Framing {
    pub(super) fn of(target: &Target, content_type: &str) -> Self {
        match target.wire {
            WireName::Ollama => Self::Lines(Vec::new()),
            // A gateway in front of Bedrock may answer with ordinary events.
            _ if target.cloud == Some(Cloud::Bedrock) && content_type.contains("amazon") => {
                Self::Aws(Vec::new())
            }
            _ => Self::Sse(Parser::default()),
        }
    }

    /// The events that `bytes` complete.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Result<Vec<Event>, Fault> {
        match self {
            Self::Sse(parser) => Ok(parser.feed(bytes)),
            Self::Lines(held) => Ok(lines(held, bytes)),
            Self::Aws(held) => aws_events(held, bytes),
        }
    }

    /// A last event that lacks its line end.
    pub(super) fn finish(&mut self) -> Result<Vec<Event>, Fault> {
        if matches!(self, Self::Aws(_)) { Ok(Vec::new()) } else { self.feed(b"\n\n") }
    }

    /// The bytes held for an unfinished event.
    pub(super) fn pending(&self) -> usize {
        match self {
            Self::Sse(parser) => parser.pending(),
            Self::Lines(held) | Self::Aws(held) => held.len(),
        }
    }
}

fn lines(held: &mut Vec<u8>, bytes: &[u8]) -> Vec<Event> {
    let (ended, rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1));
    let mut events = Vec::new();
    if !ended.is_empty() {
        held.extend_from_slice(ended);
        let text = String::from_utf8_lossy(held);
        let objects = text.lines().filter(|line| line.starts_with('{'));
        events.extend(objects.map(|line| Event { name: String::new(), data: line.into() }));
        held.clear();
    }
    held.extend_from_slice(rest);
    events
}

fn aws_events(held: &mut Vec<u8>, bytes: &[u8]) -> Result<Vec<Event>, Fault> {
    let damaged = || Fault::Broken("a part of the stream is damaged".into());
    held.extend_from_slice(bytes);
    let (mut events, mut rest) = (Vec::new(), &held[..]);
    while let Some(prelude) = rest.get(..PRELUDE) {
        let lengths = checked(prelude).ok_or_else(damaged)?;
        let Some((message, after)) = rest.split_at_checked(number(&lengths[..4])) else { break };
        let inside = checked(message).and_then(|message| message.get(PRELUDE..));
        let parts = inside.and_then(|inside| inside.split_at_checked(number(&lengths[4..])));
        events.push(parts.and_then(|(headers, payload)| aws_event(headers, payload)).ok_or_else(damaged)?);
        rest = after;
    }
    let used = held.len() - rest.len();
    held.drain(..used);
    Ok(events)
}

fn aws_event(headers: &[u8], payload: &[u8]) -> Option<Event> {
    let payload: Value = crate::foreign_json::parse(payload).unwrap_or_default();
    let Some(kind) = header(headers, ":exception-type").or_else(|| header(headers, ":error-code")) else {
        let data = String::from_utf8(STANDARD.decode(string(&payload["bytes"])).ok()?).ok()?;
        return Some(Event { name: String::new(), data });
    };
    let message = payload["message"].as_str().or_else(|| header(headers, ":error-message")).unwrap_or(kind);
    let code = if kind == "validationException" { 400 } else { 500 };
    let data = json!({"error": {"type": kind, "message": message, "code": code}}).to_string();
    Some(Event { name: "error".into(), data })
}

/// Bedrock's headers are all strings: a name, a type byte, then a value with a two-byte length.
fn header<'a>(headers: &'a [u8], name: &str) -> Option<&'a str> {
    let start = memchr::memmem::find(headers, name.as_bytes())? + name.len() + 1;
    let (length, rest) = headers.get(start..)?.split_at_checked(2)?;
    str::from_utf8(rest.get(..number(length))?).ok()
}

/// The bytes before a closing CRC-32, if it is theirs.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (data, sum) = bytes.split_last_chunk::<CHECKSUM>()?;
    (crc32fast::hash(data) == u32::from_be_bytes(*sum)).then_some(data)
}

fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}
