//! One conversation, put together from its parts. A subagent is another of these, on a log of its own.

use std::sync::{Arc, Mutex, Once, Weak};

use async_trait::async_trait;
use nibiru_policy::Effect;
use nibiru_protocol::{Content, Ending, Mode, Reply};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::assignment::{Assignment, Delegate};
use crate::attachments::Attachments;
use crate::base::Base;
use crate::code::{Feedback, LanguageServers};
use crate::context::Context;
use crate::gate::Gate;
use crate::hooks::{Handlers, Hooks};
use crate::mcp::McpAccess;
use crate::owner::Owner;
use crate::pace::HEAD_START;
use crate::shared::Shared;
use crate::skills::Skills;
use crate::toolbox::Toolbox;
use crate::{deferred, tools};

pub(crate) struct Agent {
    pub base: Base,
    pub shared: Arc<Shared>,
    pub hooks: Arc<Hooks>,
    pub servers: Arc<McpAccess>,
    pub toolbox: Arc<Toolbox>,
    pub gate: Arc<Gate>,
    pub attachments: Arc<Attachments>,
    pub skills: Arc<Skills>,
    pub context: Context,
    pub feedback: Feedback,
    /// The reply whose call was deferred in an earlier run.
    pub deferred: Mutex<Option<Reply>>,
    warm_up: Once,
}

impl Agent {
    pub(crate) fn new(base: Base, parent: Option<&Self>) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let delegate: Weak<dyn Delegate> = this.clone();
            let hooks = Arc::new(Hooks::new(&base, parent.map(|parent| &*parent.hooks), this.clone()));
            let shared =
                parent.map_or_else(|| Arc::new(Shared::new(&base, &hooks)), |parent| parent.shared.clone());
            let servers = Arc::new(McpAccess::new(&base, shared.servers.clone()));
            let toolbox = Toolbox::new(&base, servers.clone());
            let gate = Arc::new(Gate::new(&base, &shared, &hooks, toolbox.clone()));
            let attachments = Arc::new(Attachments::new(&base, toolbox.clone(), gate.clone()));
            let skills = Arc::new(Skills::new(
                &base,
                hooks.clone(),
                gate.clone(),
                attachments.clone(),
                Owner(delegate.clone()),
            ));
            let language_servers = Arc::new(LanguageServers::new(&base, &shared));
            toolbox.install(tools::built_in(
                &base,
                &gate,
                &skills,
                &language_servers,
                &shared.permit,
                &delegate,
            ));
            if let Some(definition) = &base.role.definition {
                hooks.adopt(&definition.hooks);
            }
            Self {
                context: Context::new(&base, hooks.clone(), toolbox.clone(), shared.confiner.clone()),
                feedback: Feedback::new(&base, language_servers),
                deferred: Mutex::default(),
                warm_up: Once::new(),
                base,
                shared,
                hooks,
                servers,
                toolbox,
                gate,
                attachments,
                skills,
            }
        })
    }

    /// If the last run was killed in a call that writes files, removes the copies that it had staged.
    pub(crate) fn clear_up_after_kill(&self) {
        for call in deferred::unanswered_calls(&self.base.journal.view()) {
            if let Some(input) = call.arguments.value()
                && let Some(tool) = self.toolbox.built_in().iter().find(|tool| tool.name() == call.name)
                && let Ok(intent) = tool.intent(input, &self.base.shell.cwd())
            {
                for effect in intent.effects {
                    if let Effect::Write(path) = effect {
                        nibiru_host::file::remove_staged(&path);
                    }
                }
            }
        }
    }

    pub(crate) fn max_turns(&self) -> Option<u32> {
        let own = self.base.role.definition.as_ref().and_then(|definition| definition.max_turns);
        self.base.config.setup.max_turns.filter(|_| self.base.role.is_main()).or(own)
    }

    pub(crate) fn wants_structured_output(&self) -> bool {
        self.base.role.is_main() && self.base.config.setup.json_schema.is_some()
    }

    /// Once a request is on its way, prepares what the next call would otherwise wait for.
    pub(crate) fn warm_up(self: &Arc<Self>) {
        self.base.shell.stand_by();
        let agent = self.clone();
        let prepare = async move {
            tokio::time::sleep(HEAD_START).await;
            if agent.base.access.mode() == Mode::Auto {
                agent.shared.confiner.support().await;
            }
            if let Some(warning) = agent.base.shell.warm_up().await {
                agent.base.events.warn(warning);
            }
        };
        if self.base.role.is_main() {
            self.warm_up.call_once(|| drop(tokio::spawn(prepare)));
        }
    }

    /// Drops what lasts for one turn only.
    pub(crate) fn leave_turn(&self) {
        self.base.access.set_grants(Vec::new());
        self.base.originals.clear();
        // A resume takes its model from the last frame.
        if self.base.model.leave_turn()
            && let Err(Ending::Failed(problem)) = self.context.update_frame()
        {
            self.base.events.warn(problem);
        }
    }
}

#[async_trait]
impl Handlers for Agent {
    async fn investigate(self: Arc<Self>, assignment: Assignment) -> Result<String, String> {
        let cancel = CancellationToken::new();
        let _stop_at_timeout = cancel.clone().drop_guard();
        // A task of its own, for a report that nobody awaits would go to the model.
        let task = tokio::spawn(async move { self.delegate(assignment, &cancel).await });
        let report = task.await.map_err(|error| error.to_string())?.map_err(|failure| failure.message)?;
        Ok(Content::text_of(&report.content))
    }

    async fn call_server_tool(&self, server: &str, tool: &str, input: Value) -> Result<String, String> {
        self.servers.call_unjudged(server, tool, input).await
    }
}
