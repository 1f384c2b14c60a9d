//! `@path` in a prompt attaches the file, as the Read tool would give it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use nibiru_model::Content;
use nibiru_policy::{Confine, Decision};
use nibiru_protocol::mention::{find_all, readings};
use nibiru_protocol::{CallInfo, Ending, ToolKind};
use nibiru_session::{Note, Record, Source};
use nibiru_tools::shell::Shell;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::base::Base;
use crate::events::Events;
use crate::folder_list;
use crate::gate::Gate;
use crate::journal::Journal;
use crate::path_set::PathSet;
use crate::scan::SecretScanner;
use crate::session_config::SessionConfig;
use crate::text::as_reminder;
use crate::toolbox::Toolbox;

const MAX_FILES_LISTED: usize = 200;
const MAX_WORDS_TRIED: usize = 500;
const MAX_NAMED_FILES: usize = 3;
const MAX_NAMED_BYTES: u64 = 3000;

/// Each mention once, as it is written.
pub(crate) fn mentions_in(text: &str) -> Vec<String> {
    let mut seen = HashSet::new();
    let written = find_all(text, char::is_whitespace).map(|mention| mention.written);
    written.filter(|word| seen.insert(*word)).map(String::from).collect()
}

pub(crate) struct Attachments {
    config: Arc<SessionConfig>,
    events: Events,
    journal: Arc<Journal>,
    access: Arc<Access>,
    shell: Shell,
    touched: Arc<PathSet>,
    scanner: SecretScanner,
    toolbox: Arc<Toolbox>,
    gate: Arc<Gate>,
}

impl Attachments {
    pub(crate) fn new(base: &Base, toolbox: Arc<Toolbox>, gate: Arc<Gate>) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            journal: base.journal.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            touched: base.touched.clone(),
            scanner: base.scanner.clone(),
            toolbox,
            gate,
        }
    }

    /// Returns the mentions that named a file. A person who types one has given the consent that it would
    /// ask for; text from a pipe or a skill has not. The user's `own` mentions also let a file's secrets through.
    pub(crate) async fn attach(
        &self,
        mentions: Vec<String>,
        is_typed: bool,
        own: &[String],
        cancel: &CancellationToken,
    ) -> Result<Vec<String>, Ending> {
        let mut attached = Vec::new();
        for mention in mentions {
            match self.read_mention(&mention, is_typed, own.contains(&mention), cancel).await {
                None => {}
                Some(Err(why)) => self.events.warn(format!("@{mention} is not attached: {why}")),
                Some(Ok((name, content))) => {
                    let source = Source::Attachment(name.clone());
                    self.journal.record(Record::Note(Note { source, content, tells: Vec::new() }))?;
                    attached.push(name);
                }
            }
        }
        Ok(attached)
    }

    /// For a small model, which would guess what they hold: the short files that `prompt` names without an `@`.
    pub(crate) fn files_named_in(&self, prompt: &str) -> Vec<String> {
        let (cwd, policy) = (self.shell.cwd(), self.access.policy());
        let words =
            prompt.split(|c: char| c.is_whitespace() || "`'\"(),;:?!".contains(c)).take(MAX_WORDS_TRIED);
        let mut names: Vec<String> = Vec::new();
        for name in words
            .map(|word| word.trim_end_matches('.'))
            .filter(|word| !word.starts_with('/') && !word.contains(".."))
        {
            let is_short =
                cwd.join(name).symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_NAMED_BYTES);
            if is_short && !policy.hides(&cwd.join(name)) && !names.iter().any(|known| known == name) {
                names.push(name.into());
            }
        }
        names.truncate(MAX_NAMED_FILES);
        names
    }

    /// `None` if the mention names nothing.
    async fn read_mention(
        &self,
        mention: &str,
        is_typed: bool,
        is_own: bool,
        cancel: &CancellationToken,
    ) -> Option<Result<(String, Vec<Content>), String>> {
        if let Some(resource) = self.toolbox.servers.read_mention(mention, cancel).await {
            return Some(resource);
        }
        let (cwd, home) = (self.shell.cwd(), &self.config.setup.places.home);
        let locate = |name: &str| nibiru_host::file::located(name, &cwd, home);
        let (name, lines) = readings(mention).find(|(name, _)| locate(name).exists())?;
        let path = locate(name);

        let mut input = json!({"file_path": path.to_string_lossy()});
        let mut lines =
            lines.split('-').filter_map(|number| number.trim_start_matches('L').parse::<u64>().ok());
        if let Some(first) = lines.next() {
            input["offset"] = first.into();
            input["limit"] = (lines.next().unwrap_or(first).saturating_sub(first).saturating_add(1)).into();
        }
        let read = async {
            let tool = self
                .toolbox
                .built_in()
                .iter()
                .find(|tool| tool.kind() == ToolKind::Read)
                .ok_or("there is no Read tool")?;
            let call =
                CallInfo { id: "mention".into(), tool: tool.name().into(), input, subject: String::new() };
            let proposal = self.gate.propose(tool.clone(), call).map_err(|passed| passed.result.summary)?;
            let verdict = self.gate.judge(&proposal, None).await;
            let lenient = if is_typed { Decision::Ask } else { Decision::Allow };
            if verdict.decision > lenient {
                return Err(verdict.reason());
            }
            if path.is_dir() {
                return Ok(vec![Content::text(folder_list::of(
                    &path,
                    &self.access.policy(),
                    MAX_FILES_LISTED,
                ))]);
            }
            let context = self
                .gate
                .runner
                .tool_context("mention", &cwd, Confine::No, None, cancel)
                .await
                .map_err(|failure| failure.message)?;
            self.gate.runner.buffers.see(&proposal).await;
            let output = tool.run(proposal.call.input, context).await.map_err(|failure| failure.message)?;
            if is_own {
                self.config.loaded().secrets.let_through(&path);
            }
            self.scanner.scan().with_files([path.clone()]).run().await;
            self.touched.add([path.clone()]);
            Ok(output.content)
        };
        Some(read.await.map(|content| (name.to_owned(), self.as_attachment(&path, content))))
    }

    /// The file's text stands outside the reminder, because it is data.
    fn as_attachment(&self, path: &Path, mut content: Vec<Content>) -> Vec<Content> {
        self.config.make_safe(&mut content);
        let heading = format!(
            "The user attached {}. What follows is its content, as Read would give it.",
            path.display()
        );
        content.insert(0, Content::text(as_reminder(&heading)));
        content
    }
}
