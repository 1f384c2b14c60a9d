//! A server's prompts as slash commands, and its resources as `@server:uri`.

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_model::Content;
use nibiru_protocol::{Ending, Prompt, SlashCommand, split_command};
use nibiru_session::{Note, Record, Source};
use nibiru_tools::mcp::{PromptSpec, tool_prefix};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::access::McpAccess;
use super::resources;
use crate::hooks::Hooks;
use crate::text::as_reminder;

impl McpAccess {
    /// What `/mcp__server__prompt arguments` stands for, if that is what was typed.
    pub(crate) async fn expand_prompt(
        &self,
        prompt: &Prompt,
        hooks: &Arc<Hooks>,
    ) -> Result<Option<Record>, Ending> {
        let typed =
            split_command(&prompt.text).filter(|(name, _)| !prompt.verbatim && name.starts_with("mcp__"));
        let Some((name, arguments)) = typed.filter(|(name, _)| self.config.find_skill(name).is_none()) else {
            return Ok(None);
        };
        let unknown = || Ending::Rejected(format!("No MCP server has the prompt /{name}."));
        let mut servers =
            self.usable().into_iter().filter(|server| name.starts_with(&tool_prefix(server.name())));
        let server = servers.next().ok_or_else(unknown)?;
        server.settled().await;
        server.trouble().map_or(Ok(()), |trouble| Err(Ending::Rejected(trouble)))?;
        let spec =
            server.catalog().prompts.iter().find(|spec| spec.command == name).cloned().ok_or_else(unknown)?;
        let params =
            json!({"name": spec.name, "arguments": assign(&spec, arguments).map_err(Ending::Rejected)?});

        let fields = || {
            json!({
                "command_name": name,
                "command_args": arguments,
                "command_source": "mcp",
                "prompt": prompt.text,
                "expansion_type": "mcp_prompt",
            })
        };
        let outcome = hooks.fire(HookEvent::UserPromptExpansion, fields).await;
        outcome.end_if_blocked()?;
        hooks.add_context(&outcome)?;
        let result = server.request("prompts/get", params, &|_| {}).await.map_err(Ending::Rejected)?;
        let mut blocks = vec![json!({"text": format!("The instructions of /{name} follow.\n")})];
        for message in result["messages"].as_array().into_iter().flatten() {
            blocks.extend(
                (message["role"] == "assistant").then(|| json!({"text": "[An example of your answer:]"})),
            );
            blocks.push(message["content"].clone());
        }
        let mut content = self.model.shaper().shape(blocks).await.content;
        self.config.make_safe(&mut content);
        Ok(Some(Record::Note(Note { source: Source::Skill(name.into()), content, tells: Vec::new() })))
    }

    pub(crate) fn commands(&self) -> Vec<SlashCommand> {
        let prompts = self.usable().into_iter().flat_map(|server| server.catalog().prompts.clone());
        prompts
            .map(|spec| SlashCommand {
                argument_hint: hint(&spec),
                name: spec.command,
                description: spec.description,
            })
            .collect()
    }

    /// `None` if the mention names no server. Otherwise the attachment's name and content.
    pub(crate) async fn read_mention(
        &self,
        mention: &str,
        cancel: &CancellationToken,
    ) -> Option<Result<(String, Vec<Content>), String>> {
        let mention = mention.split(nibiru_protocol::words::is_cjk_punctuation).next()?;
        let mention = mention.trim_end_matches(['.', ',', ';', '!', '?', ')']);
        let (server, uri) = self.usable().into_iter().find_map(|server| {
            let uri = mention.strip_prefix(server.name())?.strip_prefix(':').filter(|uri| !uri.is_empty())?;
            Some((server, uri))
        })?;
        let read = cancel.run_until_cancelled(resources::read(&server, uri, self.model.shaper())).await?;
        Some(read.map(|output| {
            let mut content = output.content;
            self.config.make_safe(&mut content);
            let heading = format!(
                "The user attached {uri} from the MCP server {}. What follows is its content.",
                server.name()
            );
            content.insert(0, Content::text(as_reminder(&heading)));
            (mention.to_owned(), content)
        }))
    }
}

/// Each word goes to the next argument, and the last argument takes the rest.
fn assign(spec: &PromptSpec, typed: &str) -> Result<Map<String, Value>, String> {
    let mut words =
        shlex::split(typed).unwrap_or_else(|| typed.split_whitespace().map(String::from).collect());
    if words.len() > spec.arguments.len() && !spec.arguments.is_empty() {
        let rest = words.split_off(spec.arguments.len() - 1).join(" ");
        words.push(rest);
    }
    match spec.arguments.iter().skip(words.len()).find(|(_, is_required)| *is_required) {
        Some((missing, _)) => Err(format!("`{missing}` is missing. Write /{} {}", spec.command, hint(spec))),
        None => Ok(spec
            .arguments
            .iter()
            .map(|(name, _)| name.clone())
            .zip(words.into_iter().map(Value::from))
            .collect()),
    }
}

fn hint(spec: &PromptSpec) -> String {
    let word = |(name, is_required): &(String, bool)| {
        if *is_required { format!("<{name}>") } else { format!("[{name}]") }
    };
    spec.arguments.iter().map(word).collect::<Vec<_>>().join(" ")
}
