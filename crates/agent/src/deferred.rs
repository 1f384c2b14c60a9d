//! `defer`: a PreToolUse hook ends a headless run before a call, and a resumed run takes the call up.

use nibiru_model::{Block, Call, Message};
use nibiru_protocol::Reply;
use nibiru_session::{Conversation, Record};

use crate::journal::Journal;

/// How the log says that a call was settled.
pub(crate) const DEFERRED: &str = "deferred by a hook";

/// The reply whose call an earlier run has deferred.
pub(crate) fn find(journal: &Journal) -> Option<Reply> {
    let call_id = open_call(journal)?;
    let reader = journal.reader().ok()?;
    // A call that was let through before a crash may have run, and must not run again.
    let settled = reader.path().rev().find_map(|entry| match entry.record {
        Record::Call(call) if call.call_id == call_id => Some(call.settled),
        _ => None,
    });
    settled.flatten().filter(|how| how == DEFERRED)?;
    reader.path().rev().find_map(|entry| match entry.record {
        Record::Reply { reply, .. } => Some(reply),
        _ => None,
    })
}

/// The id of the last reply's call, if it has only one and that has no result. Only such a call can wait.
pub(crate) fn open_call(journal: &Journal) -> Option<String> {
    match unanswered_calls(&journal.view())[..] {
        [call] => Some(call.id.clone()),
        _ => None,
    }
}

/// The calls of the last reply, unless all of them have their results.
pub(crate) fn unanswered_calls(conversation: &Conversation) -> Vec<&Call> {
    let last_reply = conversation.messages().iter().rev().find_map(|message| match message {
        Message::Assistant { blocks, .. } => Some(blocks),
        _ => None,
    });
    let blocks = last_reply.filter(|_| conversation.awaits_results()).into_iter().flatten();
    blocks.filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None }).collect()
}
