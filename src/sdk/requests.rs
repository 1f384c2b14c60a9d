//! The host's control requests. Each becomes commands, and a way to word what came of them.

use nibiru_protocol::Command;
use nibiru_protocol::{
    CloseReason, McpCommand, McpMessage, McpState, PermissionUpdate, Query, Report, Rewind, RewindChoices,
    RewindScope,
};
use serde_json::{Map, Value, json};

use super::bridge::Bridge;
use super::initialize::check_servers;
use super::responses;

pub(super) type Response = Result<Value, String>;
pub(super) type Outcome = Result<Option<Report>, String>;
type Wording = Box<dyn FnOnce(Outcome, &mut Bridge) -> Response>;

pub(super) struct Plan {
    /// The first failure among them is the outcome, or else the last report.
    pub commands: Vec<Command>,
    pub wording: Wording,
}

fn plan(
    commands: impl Into<Vec<Command>>,
    wording: impl FnOnce(Outcome, &mut Bridge) -> Response + 'static,
) -> Plan {
    Plan { commands: commands.into(), wording: Box::new(wording) }
}

fn plainly(commands: impl Into<Vec<Command>>) -> Plan {
    plan(commands, |outcome, _| outcome.map(|_| json!({})))
}

impl Bridge {
    pub(super) fn plan(&mut self, request: &Value) -> Result<Plan, String> {
        let subtype = request["subtype"].as_str().ok_or("the request has no subtype")?;
        let needs = |field: &str, kind: &str| format!("{subtype} needs {field}, as {kind}");
        let text =
            |field: &str| request[field].as_str().map(String::from).ok_or_else(|| needs(field, "a string"));
        let object =
            |field: &str| request[field].as_object().cloned().ok_or_else(|| needs(field, "an object"));
        let choices = [Command::Query(Query::Choices)];
        Ok(match subtype {
            "initialize" => {
                let is_first = std::mem::take(&mut self.started_from_initialize);
                plan(choices, move |outcome, bridge| {
                    responses::initialize(outcome, &bridge.messages, is_first)
                })
            }
            // Every query first takes up the files that have changed.
            "list_models" | "reload_plugins" | "reload_skills" | "reload_output_styles" => {
                plan(choices, |outcome, bridge| responses::offers(outcome, &bridge.messages))
            }
            "interrupt" => self.interrupt(request["cancel_queued"] == true),
            "cancel_async_message" => {
                let id = text("message_uuid")?;

                plan([Command::Withdraw(id.clone())], move |outcome, bridge| {
                    if outcome.is_ok() {
                        bridge.take_sent(&id);
                    }
                    Ok(json!({"cancelled":  outcome.is_ok()}))
                })
            }
            "set_permission_mode" => {
                let mode: nibiru_policy::Mode = text("mode")?.parse()?;
                let update = Command::Permit(PermissionUpdate::SetMode(mode));
                plan([update], move |outcome, _| outcome.map(|_| json!({"mode": mode.name()})))
            }
            "set_model" => {
                let name = if request["model"].is_null() { "default".into() } else { text("model")? };
                plan([Command::SetModel(name)], |outcome, bridge| {
                    outcome.map(
                        |_| json!({"model": bridge.messages.view.status.as_ref().map(|it| &it.model.id)}),
                    )
                })
            }
            "set_max_thinking_tokens" => {
                let tokens = serde_json::from_value(request["max_thinking_tokens"].clone());
                let tokens = tokens.map_err(|_| needs("max_thinking_tokens", "a whole number or null"))?;

                plainly([Command::SetThinkingBudget(tokens)])
            }
            "apply_flag_settings" => self.apply_settings(object("settings")?)?,
            "rewind_files" if request["dry_run"] == true => {
                let query = Query::RewindPreview(text("user_message_id")?);
                plan([Command::Query(query)], |outcome, _| Ok(responses::rewind_preview(outcome)))
            }
            "rewind_files" => {
                let rewind = Rewind {
                    prompt_id: text("user_message_id")?,
                    scope: RewindScope::Files,
                    choices: RewindChoices { overwrite: None, git: request["git"] == true },
                };
                plan([Command::Rewind(rewind)], |outcome, _| responses::rewound(outcome))
            }
            "get_context_usage" => plan([Command::Query(Query::Context)], |outcome, bridge| {
                responses::context_usage(outcome, &bridge.messages)
            }),
            "mcp_status" => {
                plan([], |_, bridge| Ok(json!({"mcpServers": responses::servers(&bridge.messages)})))
            }
            "mcp_reconnect" => connecting(text("serverName")?, McpCommand::Reconnect),
            "mcp_toggle" => {
                let enabled =
                    request["enabled"].as_bool().ok_or_else(|| needs("enabled", "true or false"))?;
                connecting(text("serverName")?, |server| McpCommand::Enable { server, enabled })
            }
            "mcp_set_servers" => self.set_servers(object("servers")?)?,
            "mcp_message" => {
                let message = McpMessage { server: text("server_name")?, message: object("message")?.into() };
                plainly([Command::Mcp(McpCommand::Deliver(message))])
            }
            "stop_task" => plainly([Command::StopTask(text("task_id")?)]),
            "background_tasks" => plan([Command::Background], |_, _| Ok(json!({"backgrounded": true}))),
            "rename_session" => plainly([Command::Rename(text("title")?)]),
            "end_session" => {
                self.close(CloseReason::Other);
                plainly([])
            }
            other => return Err(format!("nibiru does not support the control request {other:.80}")),
        })
    }

    fn interrupt(&mut self, cancels_queued: bool) -> Plan {
        let cancelled: Vec<_> =
            if cancels_queued { self.sent.drain(..).map(|(id, _)| id).collect() } else { Vec::new() };
        for id in &cancelled {
            self.run(Command::Withdraw(id.clone()));
        }
        plan([Command::Interrupt], move |_, bridge| {
            Ok(
                json!({"still_queued": bridge.sent.iter().map(|(id, _)| id).collect::<Vec<_>>(), "cancelled": cancelled}),
            )
        })
    }

    /// Each key takes the place of the one given before, and null removes it.
    fn apply_settings(&mut self, mut changes: Map<String, Value>) -> Result<Plan, String> {
        let mut commands = Vec::new();
        if let Some(model) = changes.remove("model") {
            let model = model.as_str().or(model.is_null().then_some("default"));
            commands.push(Command::SetModel(model.ok_or("model must be a string or null")?.into()));
        }
        if let Some(effort) = changes.remove("effortLevel") {
            let effort = effort.as_str().map(str::parse::<nibiru_model::Effort>).transpose();
            commands.push(Command::SetEffort(effort.map_err(|problem| format!("effortLevel: {problem}"))?));
        }
        if changes.is_empty() {
            return Ok(plainly(commands));
        }
        let earlier = self.newest_settings.as_deref().or(self.settings.as_deref());
        let mut settings: Map<_, _> = serde_json::from_str(earlier.unwrap_or("{}"))
            .map_err(|_| "apply_flag_settings cannot add to a file; give the first settings as JSON")?;
        settings.extend(changes);
        settings.retain(|_, value| !value.is_null());
        let json = Value::Object(settings).to_string();
        commands.push(Command::SetSettings(json.clone()));
        self.newest_settings = Some(json.clone());
        Ok(plan(commands, |outcome, bridge| {
            match outcome {
                Ok(_) => bridge.settings = Some(json),
                Err(_) => bridge.newest_settings = None,
            }
            outcome.map(|_| json!({}))
        }))
    }

    fn set_servers(&mut self, servers: Map<String, Value>) -> Result<Plan, String> {
        check_servers(&servers)?;
        let earlier = std::mem::replace(&mut self.own_servers, servers.clone());
        let command = Command::Mcp(McpCommand::SetServers(servers.clone().into()));
        Ok(plan([command], move |outcome, bridge| {
            let only_in = |one: &Map<_, _>, other: &Map<_, _>| {
                one.keys().filter(|name| !other.contains_key(*name)).cloned().collect::<Vec<String>>()
            };
            let trouble = |name: &String| Some((name.clone(), bridge.trouble_with(name)?.into()));
            let errors: Map<_, _> = servers.keys().filter_map(trouble).collect();
            outcome?;
            Ok(
                json!({"added": only_in(&servers, &earlier), "removed": only_in(&earlier, &servers), "errors": errors}),
            )
        }))
    }

    fn trouble_with(&self, name: &str) -> Option<String> {
        let mut servers = self.messages.view.info.iter().flat_map(|session| &session.mcp_servers);
        match servers.find(|server| server.name == name).map(|server| &server.state) {
            Some(McpState::Connected | McpState::Disabled) => None,
            Some(McpState::Failed(why)) => Some(format!("The MCP server {name} failed: {why}")),
            Some(state) => Some(format!("The MCP server {name}: {}", state.describe())),
            None => Some(format!("The MCP server {name} has no valid definition; see stderr.")),
        }
    }
}

/// It fails unless the server ends up as it was asked to be.
fn connecting(name: String, command: impl FnOnce(String) -> McpCommand) -> Plan {
    plan([Command::Mcp(command(name.clone()))], move |outcome, bridge| {
        outcome?;
        bridge.trouble_with(&name).map_or(Ok(json!({})), Err)
    })
}
