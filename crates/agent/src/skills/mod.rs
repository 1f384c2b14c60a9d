//! Invokes a skill or a command, whether the user typed it or the model called it.

mod tool;

use std::sync::Arc;

use nibiru_config::{Segment, Skill};
use nibiru_host::lock;
use nibiru_model::{Arguments, Call, Content};
use nibiru_policy::{Behavior, Effect, Origin, Permission, Rule};
use nibiru_protocol::Ending;
use nibiru_session::{Note, Record, Source};
use nibiru_tools::shell::Shell;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::assignment::{Assignment, Delegate};
use crate::attachments::Attachments;
use crate::base::Base;
use crate::choice::ModelChoice;
use crate::events::Events;
use crate::gate::{Caller, Gate};
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::owner::Owner;
use crate::session_config::SessionConfig;
use crate::tool_names::AGENT;

pub(crate) use self::tool::SkillTool;

/// A skill's body with its arguments and its commands' output filled in.
pub(crate) struct Rendered {
    name: String,
    text: String,
    mentions: Vec<String>,
}

pub(crate) struct Skills {
    config: Arc<SessionConfig>,
    events: Events,
    journal: Arc<Journal>,
    model: Arc<ModelChoice>,
    access: Arc<Access>,
    shell: Shell,
    hooks: Arc<Hooks>,
    gate: Arc<Gate>,
    attachments: Arc<Attachments>,
    delegate: Owner<dyn Delegate>,
}

impl Skills {
    pub(crate) fn new(
        base: &Base,
        hooks: Arc<Hooks>,
        gate: Arc<Gate>,
        attachments: Arc<Attachments>,
        delegate: Owner<dyn Delegate>,
    ) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            journal: base.journal.clone(),
            model: base.model.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            hooks,
            gate,
            attachments,
            delegate,
        }
    }

    /// The error is for whoever invoked it. A forked skill renders to its subagent's report.
    pub(crate) async fn render(
        &self,
        skill: &Skill,
        arguments: &str,
        call_id: &str,
        cancel: &CancellationToken,
    ) -> Result<Rendered, String> {
        let effort = self.model.effort().map_or("", |effort| effort.name());
        let variables = [("CLAUDE_SESSION_ID", self.config.paths.id()), ("CLAUDE_EFFORT", effort)];
        let segments = skill.expand(arguments, &variables).map_err(|problem| problem.to_string())?;
        let before = self.access.grants();
        self.access.set_grants([before.clone(), self.rules_of(skill)].concat());
        let rendered = self.fill_in(skill, segments, call_id, cancel).await;
        let rendered = match rendered {
            Ok(rendered) if skill.fork => self.fork(skill, rendered, call_id, cancel).await,
            other => other,
        };
        if rendered.is_err() || skill.fork {
            self.access.set_grants(before);
        } else {
            self.take_on(skill);
        }
        rendered
    }

    /// Puts it in the conversation. Returns the files that it attached.
    pub(crate) async fn add(
        &self,
        skill: Rendered,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>, Ending> {
        let mut content = vec![Content::text(skill.text)];
        self.config.make_safe(&mut content);
        self.journal.record(Record::Note(Note {
            source: Source::Skill(skill.name),
            content,
            tells: Vec::new(),
        }))?;
        self.attachments.attach(skill.mentions, false, &[], cancel).await
    }

    async fn fill_in(
        &self,
        skill: &Skill,
        segments: Vec<Segment>,
        invoker: &str,
        cancel: &CancellationToken,
    ) -> Result<Rendered, String> {
        let folder = skill.directory().map(|folder| format!(" Its files are in {}.", folder.display()));
        let mut text =
            format!("The instructions of /{} follow.{}\n\n", skill.name, folder.unwrap_or_default());
        let mut mentions = Vec::new();
        for segment in segments {
            match segment {
                Segment::Text(part) => text += &part,
                Segment::File(path) => mentions.push(path),
                Segment::Command(command) => {
                    text += self.run_inline(skill, &command, invoker, cancel).await?.trim_end()
                }
            }
        }
        Ok(Rendered { name: skill.name.clone(), text, mentions })
    }

    async fn run_inline(
        &self,
        skill: &Skill,
        command: &str,
        invoker: &str,
        cancel: &CancellationToken,
    ) -> Result<String, String> {
        let name = if skill.shell == nibiru_config::Shell::PowerShell { "PowerShell" } else { "Bash" }.into();
        let arguments = Arguments::Parsed(json!({"command": command}));
        let call =
            Call { id: format!("inline_{}", uuid::Uuid::new_v4().simple()), name, arguments, native: None };
        let cwd = self.shell.cwd();
        let passed = self.gate.pass(&call, Caller::Skill { name: &skill.name, invoker }, cancel).await;
        self.shell.return_to(cwd);
        let (name, file) = (&skill.name, skill.source.path.display());
        match (passed.refusal, passed.result) {
            (Some(refusal), _) => Err(format!(
                "/{name} did not run: its command `{command}` was refused. {}\nAllow it by a rule, or under allowed-tools in {file}.",
                refusal.reason
            )),
            (None, result) if result.is_error => {
                Err(format!("/{name} did not run: its command `{command}` failed.\n{}", result.text()))
            }
            (None, _) if passed.exit.is_some_and(|exit| !exit.has_printed) => Ok(String::new()),
            (None, result) => Ok(result.text()),
        }
    }

    async fn fork(
        &self,
        skill: &Skill,
        task: Rendered,
        call_id: &str,
        cancel: &CancellationToken,
    ) -> Result<Rendered, String> {
        let mut definition = self.access.subagent_definition(skill.agent.as_deref())?;
        self.access.check_rules(AGENT, Effect::Delegate { agent: definition.name.clone() })?;
        definition.effort = skill.effort.clone().or(definition.effort);
        definition.hooks.extend(skill.hooks.iter().cloned());
        let assignment = Assignment {
            model: skill.model.clone(),
            in_background: skill.background == Some(true),
            ..Assignment::new(definition, format!("/{}", skill.name), task.text, call_id)
        };
        let report = async { self.delegate.get()?.delegate(assignment, cancel).await }
            .await
            .map_err(|failure| failure.message)?;
        let report: String = report.content.iter().filter_map(Content::as_text).collect();
        let text = format!(
            "/{} was given to a subagent. Don't do its work again; tell the user the outcome.\n\n{report}",
            skill.name
        );
        Ok(Rendered { text, mentions: Vec::new(), ..task })
    }

    fn rules_of(&self, skill: &Skill) -> Vec<Permission> {
        let permission = |behavior: Behavior, rule: &Rule| Permission {
            rule: rule.clone(),
            behavior,
            origin: Origin::File { path: skill.source.path.clone(), line: None },
            anchor: self.config.setup.places.start.clone(),
        };
        let allowed = skill.allowed_tools.iter().map(|rule| permission(Behavior::Allow, rule));
        allowed.chain(skill.disallowed_tools.iter().map(|rule| permission(Behavior::Deny, rule))).collect()
    }

    /// For a resumed session.
    pub(crate) fn adopt_hooks_of_invoked(&self) {
        let loaded = self.config.loaded();
        for (name, _) in &self.journal.view().skills {
            let hooks =
                lock(&loaded.skills).find(name).filter(|skill| !skill.fork).map(|skill| skill.hooks.clone());
            self.hooks.adopt(&hooks.unwrap_or_default());
        }
    }

    /// Its hooks last for the session; its model and effort for the turn.
    fn take_on(&self, skill: &Skill) {
        self.hooks.adopt(&skill.hooks);
        let model = skill.model.as_deref().and_then(|name| {
            let opened = self.config.loaded().open_model_near(name, self.model.current().info());
            opened
                .inspect_err(|error| {
                    self.events.warn(format!("/{} runs on the current model: {error}", skill.name))
                })
                .ok()
        });
        self.model.override_for_turn(model, skill.effort.as_deref().and_then(|effort| effort.parse().ok()));
    }
}
