//! The system prompt and the tool list. They stay as they were sent for as long as they can.

use std::sync::Arc;

use nibiru_config::Attribution;
use nibiru_host::lock;
use nibiru_model::ToolSpec;
use nibiru_protocol::Ending;
use nibiru_session::{Frame, Record};
use nibiru_tools::Tool;
use serde_json::Value;

use super::Context;
use crate::Profile;
use crate::profile::known_as;
use crate::tool_names::{RECALL, STRUCTURED_OUTPUT};
use crate::toolbox::{is_search_tool, may_come_late};

/// A tool on the list. Its schema is costly to make, and most steps need only its name.
struct Listed {
    tool: Arc<dyn Tool>,
    is_abridged: bool,
}

impl Context {
    /// Records a new frame if the one in force will not do.
    pub(crate) fn update_frame(&self) -> Result<(), Ending> {
        if let Some(cause) = self.cause_for_new_frame() {
            self.journal.record(Record::Frame(Frame { cause: cause.into(), ..self.wanted_frame() }))?;
        }
        Ok(())
    }

    fn cause_for_new_frame(&self) -> Option<&'static str> {
        let system = self.system_prompt();
        let earlier = lock(&self.wanted_system).replace(system.clone());
        let conversation = self.journal.view();
        let Some(sent) = &conversation.frame else { return Some("the session began") };
        let is_reworded = || sent.system != system || sent.tools != self.tool_specs();
        let was_compacted = conversation.told().is_empty() && conversation.summary.is_some();
        Some(match () {
            () if sent.model != self.model.current().info().qualified_id() => "the model changed",
            () if sent.effort != self.model.effort() => "the effort changed",
            () if self.needs_other_tools(&sent.tools) => "the tools changed",
            () if sent.system != system && self.needs_other_prompt(earlier.as_deref(), &system) => {
                "the system prompt changed"
            }
            () if earlier.is_none() && self.config.setup.profile.is_some() && is_reworded() => {
                "a profile was named"
            }
            // The cache is lost anyway, so a newer release's wording can come in.
            () if was_compacted && is_reworded() => "compaction",
            () => return None,
        })
    }

    /// A tool that has gone can stay on the list, since the gate refuses it.
    fn needs_other_tools(&self, sent: &[ToolSpec]) -> bool {
        let profile = self.model.profile();
        let is_fixed = |name: &str| !may_come_late(name, sent, &self.config.setup.extra_tools);
        let mut wanted = self.listed_tools(&profile);
        wanted.retain(|listed| is_fixed(listed.tool.name()));
        let is_sent = |listed: &Listed| {
            let name = listed.tool.name();
            let may_be_reworded = name != STRUCTURED_OUTPUT && self.is_built_in(name);
            sent.iter().any(|old| old.name == name && (may_be_reworded || old.schema == listed.schema()))
        };
        let is_narrowed = self.config.setup.tools.is_some() || profile.tools.is_some();
        let sent_count = sent.iter().filter(|tool| is_fixed(&tool.name)).count();
        !wanted.iter().all(is_sent) || (is_narrowed && sent_count != wanted.len())
    }

    /// A resumed session keeps its prompt, unless a flag gives one. An edit while it runs takes effect.
    fn needs_other_prompt(&self, earlier: Option<&str>, wanted: &str) -> bool {
        let setup = &self.config.setup;
        match earlier {
            Some(earlier) => earlier != wanted,
            None => {
                setup.system_prompt.is_some() || setup.append_system_prompt.is_some() || setup.agent.is_some()
            }
        }
    }

    pub(super) fn wanted_frame(&self) -> Frame {
        let (model, effort) = (self.model.current().info().qualified_id(), self.model.effort());
        Frame { cause: String::new(), model, effort, system: self.system_prompt(), tools: self.tool_specs() }
    }

    fn system_prompt(&self) -> String {
        self.config.loaded().without_keys(&self.written_system_prompt()).into_owned()
    }

    fn written_system_prompt(&self) -> String {
        let (loaded, profile) = (self.config.loaded(), self.model.profile());
        let (setup, settings) = (&self.config.setup, &loaded.config.settings);
        let prompt = |name| loaded.prompts.find(&profile, name).unwrap_or_default().to_owned();
        let mut parts = Vec::new();
        let style = loaded.styles.chosen(&loaded.config).filter(|_| self.role.is_main());
        let persona = self.role.definition.as_ref().map(|definition| &definition.prompt);
        if let Some(persona) = persona.filter(|_| !self.role.is_main()) {
            return [persona.trim(), &prompt("subagent"), &prompt("family")].join("\n\n").trim_end().into();
        }
        match setup.system_prompt.as_ref().or(persona) {
            Some(own) => parts.push(own.clone()),
            None if profile.compact => parts.extend([prompt("system"), prompt("family")]),
            None => {
                parts.push(prompt("system"));
                if style.is_none_or(|style| style.keep_coding_instructions) {
                    let coding = prompt("coding");
                    let cut = coding.find("\n\n# Git\n").filter(|_| !settings.include_git_instructions);
                    parts.push(coding[..cut.unwrap_or(coding.len())].into());
                }
                parts.push(prompt("family"));
                if let Some(Attribution::Lines { commit, pr }) = &settings.attribution {
                    let lines = [("commit message", commit), ("pull request description", pr)];
                    let given = lines.into_iter().filter_map(|(what, line)| {
                        Some((what, line.as_ref().filter(|line| !line.is_empty())?))
                    });
                    parts.extend(given.map(|(what, line)| format!("End each {what} with:\n{line}")));
                }
            }
        }
        parts.extend(style.map(|style| format!("# Output style: {}\n\n{}", style.name, style.text.trim())));
        parts.extend(settings.language.iter().map(|language| format!("Talk to the user in {language}.")));
        parts.extend(setup.append_system_prompt.clone());
        parts.retain(|part| !part.trim().is_empty());
        parts.join("\n\n")
    }

    fn tool_specs(&self) -> Vec<ToolSpec> {
        let (loaded, profile) = (self.config.loaded(), self.model.profile());
        let spec = |listed: &Listed| {
            let name = listed.tool.name().to_owned();
            let own_words = loaded.prompts.find(&profile, &format!("tools/{name}"));
            let description =
                loaded.without_keys(own_words.unwrap_or(listed.tool.description()).trim()).into_owned();
            ToolSpec { name, description, schema: listed.schema() }
        };
        self.listed_tools(&profile).iter().map(spec).collect()
    }

    fn listed_tools(&self, profile: &Profile) -> Vec<Listed> {
        let setup = &self.config.setup;
        let is_asked_for = |name: &str| {
            name == STRUCTURED_OUTPUT
                || setup.tools.iter().flatten().any(|chosen| known_as(chosen) == known_as(name))
                || setup.extra_tools.iter().any(|extra| extra.name() == name)
                || (name == RECALL && !self.model.current().info().small)
        };
        let own = self.toolbox.undeferred_tools().into_iter().filter_map(|tool| {
            let is_in_profile = !is_search_tool(tool.name()) && profile.lists(tool.name());
            (is_in_profile || is_search_tool(tool.name()) || is_asked_for(tool.name()))
                .then_some(Listed { tool, is_abridged: is_in_profile && profile.compact })
        });
        let served =
            self.toolbox.fitting_server_tools().into_iter().map(|tool| Listed { tool, is_abridged: false });
        own.chain(served).collect()
    }

    fn is_built_in(&self, name: &str) -> bool {
        is_search_tool(name) || self.toolbox.built_in().iter().any(|tool| tool.name() == name)
    }
}

impl Listed {
    fn schema(&self) -> Value {
        if self.is_abridged { only_required(self.tool.schema()) } else { self.tool.schema() }
    }
}

fn only_required(schema: Value) -> Value {
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let typed =
        |name: &str| (name.to_owned(), serde_json::json!({"type": schema["properties"][name]["type"]}));
    let properties: serde_json::Map<_, _> = required.map(typed).collect();
    serde_json::json!({"type": "object", "properties": properties, "required": schema["required"]})
}
