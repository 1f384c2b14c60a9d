//! A stored conversation as the events that a front end draws.

use nibiru_protocol::{Compacted, Finished};
use nibiru_session::{Entry, EntryId, Reader, Record, estimate_text};
use serde_json::Value;

use crate::api::{Event, Setup, message_uuid};

pub fn of(reader: &Reader) -> Event {
    Event::History(reader.path().filter_map(event).collect())
}

fn event(entry: Entry) -> Option<Event> {
    Some(match entry.record {
        Record::Prompt(prompt) => {
            Event::Prompted { text: prompt.typed_text(), id: prompt.uuid, attached: Vec::new() }
        }
        Record::Reply { reply, .. } => Event::Replied(reply),
        Record::Result(mut result) | Record::Shell(mut result) => {
            result.drop_media();
            Event::CallEnded(Finished { result, structured: Value::Null })
        }
        Record::Compaction(compaction) => Event::Compacted(Compacted {
            trigger: compaction.trigger,
            tokens_before: compaction.tokens_before,
            tokens_after: estimate_text(&compaction.preamble),
            summary: Some(compaction.summary),
        }),
        _ => return None,
    })
}

/// The entry that [`Setup::resume_at`] names, or the first one after `/clear`.
pub(crate) fn place_to_resume(reader: &Reader, setup: &Setup) -> Result<Option<EntryId>, String> {
    if setup.opening.after_clear {
        return Ok(reader.path().next().map(|start| start.id));
    }
    let Some(wanted) = &setup.resume_at else { return Ok(None) };
    let is_it = |record: &Record| match record {
        Record::Prompt(prompt) => prompt.uuid == *wanted,
        Record::Reply { reply, .. } => {
            reply.id == *wanted
                || (0..reply.blocks.len()).any(|block| message_uuid(&reply.id, block) == *wanted)
        }
        Record::Result(result) => message_uuid(&result.call_id, 0) == *wanted,
        _ => false,
    };
    let entry = reader.all().rfind(|entry| is_it(&entry.record));
    let place = entry.ok_or_else(|| format!("the session has no message with the id {wanted}"))?.id;
    let Some(expected) = &setup.resume_drops else { return Ok(Some(place)) };
    let other =
        reader.path().rev().take_while(|entry| entry.id != place).find_map(|entry| match entry.record {
            Record::Prompt(prompt) if prompt.uuid != *expected => Some(prompt.uuid),
            _ => None,
        });
    match other {
        // Programs know the refusal by its first words.
        Some(other) => {
            Err(format!("Resume rejected by --resume-drops-turn: the prompt {other} would be dropped too"))
        }
        None => Ok(Some(place)),
    }
}
