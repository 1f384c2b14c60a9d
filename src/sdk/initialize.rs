//! `initialize`: the options that come on stdin, because they hold callbacks or secrets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nibiru_agent::{CallbackHook, Setup};
use nibiru_config::{HookEvent, OnFailure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::report;

/// The TypeScript SDK lets a program mark where the cached part of its system prompt ends.
const CACHE_MARK: &str = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__";
/// Without these a program works, with less to show.
const IGNORED: [&str; 4] =
    ["planModeInstructions", "appendSubagentSystemPrompt", "promptSuggestions", "agentProgressSummaries"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Initialize {
    hooks: BTreeMap<String, Vec<HookGroup>>,
    sdk_mcp_servers: Vec<String>,
    sdk_mcp_server_configs: BTreeMap<String, Map<String, Value>>,
    mcp_servers: Map<String, Value>,
    system_prompt: Option<Vec<String>>,
    append_system_prompt: Option<String>,
    agents: Option<Map<String, Value>>,
    json_schema: Option<Value>,
    skills: Option<Vec<String>>,
    settings: Option<Map<String, Value>>,
    plugins: Vec<Plugin>,
    disallowed_tools: Vec<String>,
    additional_directories: Vec<PathBuf>,
    title: Option<String>,
    tool_aliases: Map<String, Value>,
    pub forward_subagent_text: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HookGroup {
    matcher: Option<String>,
    hook_callback_ids: Vec<String>,
    timeout: Option<f64>,
    on_failure: Option<OnFailure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plugin {
    path: PathBuf,
    #[serde(default)]
    skip_mcp_discovery: bool,
}

impl Initialize {
    pub(super) fn read(request: &Value) -> Result<Self> {
        let given = request.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        for name in IGNORED.iter().filter(|name| !matches!(request[name], Value::Null | Value::Bool(false))) {
            report(&format!("nibiru: the option {name} is ignored."));
        }
        let given: Value = given.map(|(name, value)| (name.clone(), value.clone())).collect();
        serde_path_to_error::deserialize(given).context("initialize")
    }

    /// The in-process servers, like `mcpServers`. They are kept from the flags, since `mcp_set_servers` replaces them.
    pub(super) fn own_servers(&self) -> Map<String, Value> {
        let define = |name: &String| {
            let mut definition = self.sdk_mcp_server_configs.get(name).cloned().unwrap_or_default();
            definition.insert("type".into(), "sdk".into());
            (name.clone(), definition.into())
        };
        self.sdk_mcp_servers.iter().map(define).collect()
    }

    pub(super) fn apply(self, setup: &mut Setup) -> Result<()> {
        ensure!(
            self.tool_aliases.is_empty(),
            "the option toolAliases is not supported; deny the built-in tool with disallowedTools"
        );
        ensure!(
            self.plugins.iter().all(|plugin| !plugin.skip_mcp_discovery),
            "a plugin's skipMcpDiscovery is not supported; use strictMcpConfig"
        );
        [&self.own_servers(), &self.mcp_servers]
            .into_iter()
            .try_for_each(check_servers)
            .map_err(anyhow::Error::msg)?;
        for (event, groups) in self.hooks {
            let event: HookEvent =
                event.parse().map_err(|problem| anyhow!("initialize: hooks: `{event}` {problem}"))?;
            if matches!(event, HookEvent::WorktreeCreate | HookEvent::WorktreeRemove) && !groups.is_empty() {
                bail!("a callback for {event} is not supported; use a command hook in the settings");
            }
            for HookGroup { matcher, hook_callback_ids, timeout, on_failure } in groups {
                let (matcher, on_failure) = (matcher.unwrap_or_default(), on_failure.unwrap_or_default());
                for id in hook_callback_ids {
                    let hook = CallbackHook::new(&id, event, &matcher, timeout, on_failure, None);
                    setup
                        .callback_hooks
                        .push(hook.map_err(|problem| anyhow!("initialize: hooks.{event}: {problem}"))?);
                }
            }
        }

        let system_prompt = self.system_prompt.map(|mut parts| {
            parts.retain(|part| part != CACHE_MARK);
            parts.join("\n\n")
        });
        setup.system_prompt = system_prompt.or(setup.system_prompt.take());
        setup.append_system_prompt = self.append_system_prompt.or(setup.append_system_prompt.take());
        setup.json_schema = self.json_schema.or(setup.json_schema.take());
        setup.title = self.title.or(setup.title.take());
        setup.skills = self.skills;

        let flags = &mut setup.flags;
        for (flag, name, given) in
            [(&mut flags.agents, "agents", self.agents), (&mut flags.settings, "settings", self.settings)]
        {
            if let Some(given) = given {
                ensure!(flag.is_none(), "{name} are given both in initialize and with --{name}; keep one");
                *flag = Some(Value::Object(given).to_string());
            }
        }
        if !self.mcp_servers.is_empty() {
            flags.mcp_configs.push(json!({"mcpServers": self.mcp_servers}).to_string());
        }
        flags.plugin_dirs.extend(self.plugins.into_iter().map(|plugin| plugin.path));
        flags.disallowed_tools.extend(self.disallowed_tools);
        flags.add_dirs.extend(self.additional_directories);
        Ok(())
    }
}

/// A server's own list of what its tools may do would be passed over, which could allow what it denies.
pub(super) fn check_servers(servers: &Map<String, Value>) -> Result<(), String> {
    match servers.iter().find(|(_, server)| server["tools"].as_array().is_some_and(|tools| !tools.is_empty()))
    {
        Some((name, _)) => Err(format!(
            "the `tools` policy of the MCP server {name} is not supported; use allowedTools and disallowedTools"
        )),
        None => Ok(()),
    }
}
