//! `@path` in a prompt attaches the file, as the Read tool would give it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use nibiru_model::Content;
use nibiru_policy::{Confine, Decision};
use nibiru_session::{Note, Record, Source};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::context::as_reminder;
use crate::mention::{find_all, readings};
use crate::secrets::Scan;
use crate::{CallInfo, Ending};

/// Each mention once, as it is written.
pub(crate) fn find(text: &str) -> Vec<String> {
    let mut seen = HashSet::new();
    let written = find_all(text, char::is_whitespace).map(|mention| mention.written);
    written.filter(|word| seen.insert(*word)).map(String::from).collect()
}

impl Agent {
    /// Returns the mentions that named a file. A person who types one has given the consent that it would
    /// ask for; text from a pipe or a skill has not. The user's `own` mentions also let a file's secrets through.
    pub(crate) async fn attach(
        self: &Arc<Self>,
        mentions: Vec<String>,
        is_typed: bool,
        own: &[String],
        cancel: &CancellationToken,
    ) -> Result<Vec<String>, Ending> {
        let mut attached = Vec::new();
        for mention in mentions {
            match self.read_mention(&mention, is_typed, own.contains(&mention), cancel).await {
                None => {}
                Some(Err(why)) => self.warn(format!("@{mention} is not attached: {why}")),
                Some(Ok((name, content))) => {
                    let source = Source::Attachment(name.clone());
                    self.journal.record(Record::Note(Note { source, content, tells: Vec::new() }))?;
                    attached.push(name);
                }
            }
        }
        Ok(attached)
    }

    /// `None` if the mention names nothing.
    async fn read_mention(
        self: &Arc<Self>,
        mention: &str,
        is_typed: bool,
        is_own: bool,
        cancel: &CancellationToken,
    ) -> Option<Result<(String, Vec<Content>), String>> {
        if let Some(resource) = self.read_resource_mention(mention, cancel).await {
            return Some(resource);
        }
        let (cwd, home) = (self.shell.cwd(), &self.shared.setup.places.home);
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
                .built_in_tools
                .iter()
                .find(|tool| tool.name() == "Read")
                .ok_or("there is no Read tool")?;
            let call = CallInfo { id: "mention".into(), tool: "Read".into(), input, subject: String::new() };
            let proposal = self.propose(tool.clone(), call).map_err(|passed| passed.result.summary)?;
            let verdict = self.judge(&proposal, None).await;
            let lenient = if is_typed { Decision::Ask } else { Decision::Allow };
            if verdict.decision > lenient {
                return Err(verdict.reason());
            }
            if path.is_dir() {
                return Ok(vec![Content::text(self.list_folder(&path))]);
            }
            let context = self
                .tool_context("mention", &cwd, Confine::No, None, cancel)
                .await
                .map_err(|failure| failure.message)?;
            self.see_buffers(&proposal).await;
            let output = tool.run(proposal.call.input, context).await.map_err(|failure| failure.message)?;
            if is_own {
                self.shared.loaded().secrets.let_through(&path);
            }
            Scan::of(self).with_files([path.clone()]).run().await;
            self.briefing.touch(vec![path.clone()]);
            Ok(output.content)
        };
        Some(read.await.map(|content| (name.to_owned(), self.as_attachment(&path, content))))
    }

    /// The file's text stands outside the reminder, because it is data.
    fn as_attachment(&self, path: &Path, mut content: Vec<Content>) -> Vec<Content> {
        self.make_safe(&mut content);
        let heading = format!(
            "The user attached {}. What follows is its content, as Read would give it.",
            path.display()
        );
        content.insert(0, Content::text(as_reminder(&heading)));
        content
    }
}
