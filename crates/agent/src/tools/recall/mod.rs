//! Recall: finds again what has left the context.

mod search;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_host::file;
use nibiru_model::{Arguments, Block, Content};
use nibiru_protocol::ToolKind;
use nibiru_session::{Entry, EntryId, Note, Reader, Record, SessionPaths, Source, Store};
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use self::search::Search;
use crate::base::Base;
use crate::journal::Journal;
use crate::session_config::SessionConfig;
use crate::tool_names::RECALL;

const MAX_EARLIER_SESSIONS: usize = 200;
const MAX_RESULT_BYTES: usize = 12_000;

pub(super) struct Recall {
    config: Arc<SessionConfig>,
    journal: Arc<Journal>,
}

impl Recall {
    pub(super) fn new(base: &Base) -> Self {
        Self { config: base.config.clone(), journal: base.journal.clone() }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// Words that the text holds
    query: String,
    /// Also search this project's earlier sessions
    earlier_sessions: Option<bool>,
    /// For `message N`: the byte to start at
    offset: Option<usize>,
}

#[async_trait]
impl Tool for Recall {
    fn name(&self) -> &str {
        RECALL
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Search
    }

    fn description(&self) -> &str {
        include_str!("../../../prompts/tools/Recall.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        Ok(Intent { subject: parse_input::<Input>(input)?.query, effects: Vec::new() })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let input: Input = parse_input(&input)?;
        let conversation = self.journal.view();
        let number =
            input.query.trim().strip_prefix("message ").and_then(|number| number.parse::<usize>().ok());
        if let Some(typed) = number.and_then(|number| conversation.typed.get(number.checked_sub(1)?)) {
            return Ok(page(&typed.text, input.offset.unwrap_or(0), context.output_limit));
        }
        let present = conversation
            .origins()
            .iter()
            .filter(|origin| !origin.removed)
            .map(|origin| origin.entry)
            .collect();
        drop(conversation);
        let (own, places) = (self.journal.paths.clone(), self.config.setup.places.clone());
        let limit = context.output_limit.min(MAX_RESULT_BYTES);
        let passages = tokio::task::spawn_blocking(move || {
            let mut search = Search::new(&input.query, context.cancel.clone());
            if input.earlier_sessions == Some(true) {
                let sessions = Store::new(&places.nibiru_home, &places.start).sessions();
                for paths in sessions
                    .iter()
                    .filter(|paths| **paths != own)
                    .take(MAX_EARLIER_SESSIONS)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .rev()
                {
                    search_log(
                        paths,
                        &BTreeSet::new(),
                        &format!("session {}, ", paths.id()),
                        &context,
                        &mut search,
                    );
                }
            }
            search_log(&own, &present, "", &context, &mut search);
            search.best(limit)
        });
        let passages = passages.await.map_err(|error| error.to_string())?;
        if passages.is_empty() {
            let text = "Nothing that has left your context holds those words. Try fewer or other words.";
            return Ok(Output::text(text, json!({"matches": 0})).summarised("nothing found"));
        }
        let summary = format!("{} found", passages.len());
        Ok(Output::text(passages.join("\n\n"), json!({"matches": passages.len()})).summarised(summary))
    }
}

fn page(text: &str, offset: usize, limit: usize) -> Output {
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start.saturating_add(limit));
    let more = if end < text.len() {
        format!("\n[There is more: call again with offset {end}.]")
    } else {
        String::new()
    };
    Output::text(format!("{}{more}", &text[start..end]), json!({"matches": 1}))
}

/// Oldest first, so that newer text wins a tie.
fn search_log(
    paths: &SessionPaths,
    present: &BTreeSet<EntryId>,
    prefix: &str,
    context: &Context,
    search: &mut Search,
) {
    let Ok(reader) = Reader::open(paths) else { return };
    for entry in reader.path().take_while(|_| !context.cancel.is_cancelled()) {
        let (is_present, time) = (present.contains(&entry.id), entry.time);
        let Some((what, text, saved)) = searchable(entry, context) else { continue };
        let label = format!("[{prefix}{}, {what}]", time.strftime("%F %R UTC"));
        match saved.and_then(|path| file::open(&path).ok()) {
            Some(whole) => search.add(&label, whole),
            None if !is_present => search.add(&label, text.as_bytes()),
            None => {}
        }
    }
}

/// What an entry is, its text, and the file that has all of it.
fn searchable(entry: Entry, context: &Context) -> Option<(String, String, Option<PathBuf>)> {
    match entry.record {
        Record::Prompt(prompt) => Some(("the user".into(), Content::text_of(&prompt.content), None)),
        Record::Note(Note { source: Source::Attachment(name), .. })
            if (context.is_hidden)(&context.cwd.join(&name)) =>
        {
            None
        }
        Record::Note(note) if note.tells.is_empty() => {
            Some(("a note".into(), Content::text_of(&note.content), None))
        }
        // A file may have been denied since it was read.
        Record::Result(result)
            if result.tool != RECALL && !result.seen.iter().any(|(path, _)| (context.is_hidden)(path)) =>
        {
            let subject: String = result.subject.chars().take(100).collect();
            Some((format!("output of {} {subject}", result.tool), result.text(), result.saved))
        }
        Record::Reply { reply, .. } => {
            let texts = reply.blocks.iter().filter_map(|block| match block {
                Block::Text { text, .. } => Some(text.clone()),
                Block::Call(call) if call.name != RECALL => match &call.arguments {
                    Arguments::Parsed(input) => Some(format!("{} {input}", call.name)),
                    Arguments::Broken { .. } => None,
                },
                _ => None,
            });
            Some(("you".into(), texts.collect::<Vec<_>>().join("\n"), None))
        }
        _ => None,
    }
}
