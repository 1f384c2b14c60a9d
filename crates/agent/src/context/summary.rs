//! Has the model summarise a history of any size.
//!
//! The history goes as plain text with its outputs cut short, a window's worth at a time. That works for
//! any model, and when the conversation itself no longer fits.

use std::collections::{HashMap, VecDeque};

use nibiru_model::{Block, Content, Error, ErrorKind, Message};
use nibiru_session::{Conversation, Source, Trigger};

use super::Context;
use crate::side::Aside;
use crate::text::{bytes_in, clip};

const MAX_SUMMARY_TOKENS: u64 = 8000;
const MAX_OUTPUT_BYTES: usize = 2000;
const MAX_TEXT_BYTES: usize = 8000;
const SMALLEST_PART_BYTES: usize = 1000;

impl Context {
    /// Where work must go on and another try would not help, the last lines of the history stand in for a summary.
    pub(super) async fn write_summary(
        &self,
        trigger: Trigger,
        tail: usize,
        focus: &str,
    ) -> Result<String, Error> {
        let conversation = self.journal.view();
        let (mut lines, mut notes) =
            (transcript(&conversation, tail), conversation.summary.clone().unwrap_or_default());
        drop(conversation);
        let most = MAX_SUMMARY_TOKENS.min(self.model.window() / 10);
        let mut part_bytes = bytes_in(self.model.window() / 2);
        loop {
            let (count, part) = first_part(&lines, part_bytes);
            let problem = match self.summarise_part(&notes, &part, focus, most).await {
                Ok(summary) if !summary.is_empty() => {
                    notes = clip(&summary, bytes_in(most)).into_owned();
                    lines.drain(..count);
                    if lines.is_empty() {
                        return Ok(notes);
                    }
                    continue;
                }
                Err(Error { kind: ErrorKind::TooLong { .. }, .. })
                    if part.len() > 2 * SMALLEST_PART_BYTES =>
                {
                    part_bytes = part.len() / 2;
                    continue;
                }
                Ok(_) => Error {
                    kind: ErrorKind::InvalidRequest,
                    status: None,
                    message: "the model sent an empty summary".into(),
                },
                Err(error) => error,
            };
            if trigger == Trigger::Manual || is_out_of_reach(&problem) {
                return Err(problem);
            }
            self.events.warn(format!("Compacting without a new summary: {problem}"));
            let steps = lines.iter().map(|line| clip(line, 200)).collect::<Vec<_>>().join("\n");
            let latest = &steps[steps.ceil_char_boundary(steps.len().saturating_sub(bytes_in(most) / 2))..];
            return Ok(format!(
                "{}\n\nThere are no notes on the latest work. It ended like this:\n{latest}",
                clip(&notes, bytes_in(most) / 2)
            ));
        }
    }

    async fn summarise_part(&self, notes: &str, part: &str, focus: &str, most: u64) -> Result<String, Error> {
        let mut prompt = String::new();
        if !notes.is_empty() {
            prompt += &format!("<earlier_notes>\n{notes}\n</earlier_notes>\n\n");
        }
        prompt += &format!(
            "<transcript>\n{part}</transcript>\n\nWrite the summary now, in under {} words.",
            most / 2
        );
        if !focus.is_empty() {
            prompt += &format!(" The user wants it to focus on this: {focus}");
        }
        let loaded = self.config.loaded();
        let system = loaded.prompts.get("summary");
        // Thinking counts towards the output limit too.
        let aside = Aside { purpose: "summary", system: &system, prompt, max_output_tokens: 2 * most as u32 };
        let answer = self.side.ask(&*self.model.current(), aside).await?;
        Ok(answer.trim().trim_start_matches("<summary>").trim_end_matches("</summary>").trim().to_owned())
    }
}

/// The request that the compaction makes room for would fail too.
fn is_out_of_reach(error: &Error) -> bool {
    use ErrorKind::{Authentication, Billing, RateLimit, Transport};
    matches!(error.kind, Authentication | Billing | RateLimit | Transport)
}

/// As many lines as fit, and at least one.
fn first_part(lines: &VecDeque<String>, bytes: usize) -> (usize, String) {
    let (mut count, mut part) = (0, String::new());
    for line in lines {
        if count > 0 && part.len() + line.len() > bytes {
            break;
        }
        part.extend([&*clip(line, bytes), "\n"]);
        count += 1;
    }
    (count, part)
}

pub(super) fn transcript(conversation: &Conversation, end: usize) -> VecDeque<String> {
    let text = |content: &[Content]| {
        content.iter().map(|part| part.as_text().unwrap_or("[media]")).collect::<String>()
    };
    // The results of one reply's calls come in any order, so each call is written with its result.
    let (mut lines, mut calls) = (VecDeque::new(), HashMap::new());
    for (message, origin) in conversation.messages()[..end].iter().zip(conversation.origins()) {
        match (message, &origin.source) {
            _ if origin.standing || origin.source == Some(Source::Summary) => {}
            (Message::User { content }, None) => {
                lines.push_back(format!("USER: {}", clip(&text(content), MAX_TEXT_BYTES)))
            }
            (Message::User { content }, Some(_)) => {
                lines.push_back(format!("NOTE: {}", clip(&text(content), MAX_OUTPUT_BYTES)))
            }
            (Message::Result { call_id, content, is_error, .. }, _) => {
                let label = if *is_error { "FAILED" } else { "RESULT" };
                let call = calls.remove(call_id).unwrap_or_default();
                lines.push_back(format!("{call}{label}: {}", clip(&text(content), MAX_OUTPUT_BYTES)));
            }
            (Message::Assistant { blocks, .. }, _) => {
                lines.extend(blocks.iter().filter_map(|block| match block {
                    Block::Text { text, .. } => Some(format!("AGENT: {}", clip(text, MAX_TEXT_BYTES))),
                    Block::Call(call) => {
                        let input = call.arguments.value().map(ToString::to_string).unwrap_or_default();
                        calls.insert(
                            &call.id,
                            format!("CALL {}: {}\n", call.name, clip(&input, MAX_OUTPUT_BYTES)),
                        );
                        None
                    }
                    Block::Thinking { .. } | Block::Opaque { .. } => None,
                }))
            }
        }
    }
    lines
}
