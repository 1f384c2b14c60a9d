//! Runs the user's hooks. All that match an event run side by side, and their answers are taken in the
//! order of the configuration, so the outcome never depends on which finished first.

mod answer;
mod command;
mod display;
mod handlers;
mod held_back;
mod http;
mod judge;
mod lifecycle;
mod noise;
mod outcome;
mod patch;
mod payload;
mod run;
mod template;
mod trial;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, Weak};

use async_trait::async_trait;
use futures_util::future::{BoxFuture, join_all};
use nibiru_config::{Hook, HookEvent};
use nibiru_host::lock;
use nibiru_protocol::{Ending, HookStatus, ToolKind};
use nibiru_session::{HookRun, Source};
use nibiru_tools::shell::Shell;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use self::payload::{merged, subject_of};
use crate::access::Access;
use crate::assignment::Assignment;
use crate::base::Base;
use crate::choice::ModelChoice;
use crate::events::Events;
use crate::inbox::{Inbox, Incoming};
use crate::journal::Journal;
use crate::proposal::Proposal;
use crate::role::Role;
use crate::session_config::SessionConfig;
use crate::side::SideRequests;

pub(crate) use self::display::Screen;
pub(crate) use self::handlers::run_worktree_hook;
pub(crate) use self::judge::{is_judged, verdict_in};
pub(crate) use self::outcome::Outcome;
pub(crate) use self::payload::command_source;

/// What the hooks of all agents of a session have in common.
#[derive(Default)]
struct State {
    /// By [`identity`], as is `spent`.
    last_runs: Mutex<BTreeMap<String, HookRun>>,
    /// The `once` hooks that have had their run.
    spent: Mutex<BTreeSet<String>>,
    prompt_id: Mutex<Option<String>>,
    idle_timer: Mutex<Option<AbortOnDropHandle<()>>>,
    watch: watch::Watch,
    /// Hooks that nobody waits for, but that get the time of SessionEnd to finish.
    unawaited: TaskTracker,
    closing: CancellationToken,
}

/// The handlers that only an agent has.
#[async_trait]
pub(crate) trait Handlers: Send + Sync {
    /// Has a subagent look into it, and gives its report.
    async fn investigate(self: Arc<Self>, assignment: Assignment) -> Result<String, String>;

    /// Gives the result's text.
    async fn call_server_tool(&self, server: &str, tool: &str, input: Value) -> Result<String, String>;
}

/// One agent's hooks.
pub(crate) struct Hooks {
    config: Arc<SessionConfig>,
    events: Events,
    role: Arc<Role>,
    journal: Arc<Journal>,
    inbox: Arc<Inbox>,
    model: Arc<ModelChoice>,
    access: Arc<Access>,
    shell: Shell,
    side: Arc<SideRequests>,
    handlers: Weak<dyn Handlers>,
    state: Arc<State>,
    /// Those of the agent's definition and of invoked skills.
    own: Mutex<Vec<Hook>>,
}

impl Hooks {
    pub(crate) fn new(base: &Base, parent: Option<&Self>, handlers: Weak<dyn Handlers>) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            role: base.role.clone(),
            journal: base.journal.clone(),
            inbox: base.inbox.clone(),
            model: base.model.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            side: base.side.clone(),
            handlers,
            state: parent.map(|parent| parent.state.clone()).unwrap_or_default(),
            own: Mutex::default(),
        }
    }

    pub(crate) fn adopt(&self, hooks: &[Hook]) {
        let own = &mut *lock(&self.own);
        // A skill that is invoked again brings the same hooks.
        own.retain(|old| !hooks.iter().any(|new| new.source.path == old.source.path));
        own.extend_from_slice(hooks);
        self.rewatch();
    }

    /// Fires as the session ends.
    pub(crate) fn closing(&self) -> CancellationToken {
        self.state.closing.clone()
    }

    /// `fields` is called only if there is a hook for the event.
    pub(crate) async fn fire(self: &Arc<Self>, event: HookEvent, fields: impl FnOnce() -> Value) -> Outcome {
        self.dispatch(event, None, fields).await
    }

    /// As [`Self::fire`], for an event about one call.
    pub(crate) async fn fire_for(
        self: &Arc<Self>,
        event: HookEvent,
        proposal: &Proposal,
        fields: impl FnOnce() -> Value,
    ) -> Outcome {
        if proposal.tool.kind() == ToolKind::Patch {
            return self.fire_for_patch(event, proposal, fields()).await;
        }
        self.fire_for_call(event, proposal, fields).await
    }

    async fn fire_for_call(
        self: &Arc<Self>,
        event: HookEvent,
        proposal: &Proposal,
        fields: impl FnOnce() -> Value,
    ) -> Outcome {
        self.dispatch(event, Some(proposal), || merged(self.call_fields(event, proposal), fields())).await
    }

    /// Whether a hook may run once this call is over.
    pub(crate) fn has_hooks_after(self: &Arc<Self>, proposal: &Proposal) -> bool {
        let matches = |event: HookEvent| {
            self.has_hooks(event)
                && !self.matching_hooks(event, &self.call_fields(event, proposal), Some(proposal)).is_empty()
        };
        matches(HookEvent::PostToolUse) || matches(HookEvent::PostToolUseFailure)
    }

    /// For an event that decides nothing and that nobody should wait for.
    pub(crate) fn fire_and_forget(self: &Arc<Self>, event: HookEvent, fields: Value) {
        if self.has_hooks(event) {
            let hooks = self.clone();
            self.state.unawaited.spawn(async move {
                hooks.state.closing.run_until_cancelled(hooks.fire(event, || fields)).await;
            });
        }
    }

    /// Gives the model what the hooks have added.
    pub(crate) fn add_context(&self, outcome: &Outcome) -> Result<(), Ending> {
        outcome.context.iter().try_for_each(|text| self.journal.remind(source_of(outcome.event), text))
    }

    /// The same, with their objections.
    pub(crate) fn pass_on(&self, outcome: &Outcome) -> Result<(), Ending> {
        self.add_context(outcome)?;
        outcome.block.iter().try_for_each(|reason| self.journal.remind(source_of(outcome.event), reason))
    }

    pub(crate) fn statuses(&self) -> Vec<HookStatus> {
        let status = |hook: &Hook| HookStatus {
            event: hook.event.name().into(),
            matcher: hook.matcher.as_str().into(),
            handler: hook.handler.summary(),
            origin: origin(hook),
            last_run: lock(&self.state.last_runs).get(&identity(hook)).cloned(),
        };
        self.hooks_where(|_| true).iter().map(status).collect()
    }

    async fn dispatch(
        self: &Arc<Self>,
        event: HookEvent,
        proposal: Option<&Proposal>,
        fields: impl FnOnce() -> Value,
    ) -> Outcome {
        let mut outcome = Outcome::new(event);
        let held_back = proposal.map(|call| self.held_back_guards(event, call)).unwrap_or_default();
        if !self.has_hooks(event) {
            outcome.permission = held_back::decision(&held_back, &[]);
            return outcome;
        }
        let payload = Arc::new(merged(self.common_fields(event), fields()));
        let mut hooks = self.matching_hooks(event, &payload, proposal);
        outcome.permission = held_back::decision(&held_back, &hooks);
        hooks.retain(|hook| !hook.once || lock(&self.state.spent).insert(identity(hook)));
        let (detached, awaited): (Vec<_>, Vec<_>) = hooks.into_iter().partition(Hook::is_detached);
        for hook in detached {
            tokio::spawn(self.clone().run_detached(hook, payload.clone()));
        }
        for answer in join_all(awaited.iter().map(|hook| self.run_hook(hook, &payload))).await {
            outcome.merge(answer);
        }
        self.state.watch.take_paths(&outcome, &self.shell.cwd());
        outcome
    }

    fn has_hooks(&self, event: HookEvent) -> bool {
        let is_muted = self.config.setup.opening.trial.is_some()
            || (self.role.is_hook_judge() && event.match_field() == Some("agent_type"));
        !is_muted && !self.hooks_where(|hook| hook.event == event).is_empty()
    }

    /// Those of the settings and plugins, then those that only this agent has.
    fn hooks_where(&self, is_wanted: impl Fn(&Hook) -> bool) -> Vec<Hook> {
        let loaded = self.config.loaded();
        let configured = loaded.config.hooks.iter().filter(|hook| is_wanted(hook)).cloned();
        configured.chain(self.added_hooks(&is_wanted)).collect()
    }

    /// Those of skills, of the agent's definition and of the embedding program.
    fn added_hooks(&self, is_wanted: impl Fn(&Hook) -> bool) -> Vec<Hook> {
        let callbacks = self.config.setup.callback_hooks.iter().map(|callback| &callback.hook);
        let may_run = |hook: &&Hook| is_wanted(hook) && !hook.is_held_back;
        lock(&self.own).iter().chain(callbacks).filter(may_run).cloned().collect()
    }

    fn matching_hooks(&self, event: HookEvent, payload: &Value, proposal: Option<&Proposal>) -> Vec<Hook> {
        let (loaded, subject) = (self.config.loaded(), subject_of(event, payload));
        let added = self.added_hooks(|hook| {
            hook.event == event && subject.is_none_or(|subject| hook.matcher.matches(subject))
        });
        let meets_condition = |hook: &Hook| {
            let rule = hook.condition.as_ref();
            rule.is_none_or(|rule| {
                proposal.is_some_and(|call| self.access.policy().matches(rule, &call.action()))
            })
        };
        // A judge's reads pass the user's guards, but start no further judge.
        let would_recurse = |hook: &Hook| self.role.is_hook_judge() && judge::is_judged(hook);
        let configured = loaded.config.hooks.matching(event, subject).into_iter().cloned();
        configured.chain(added).filter(|hook| meets_condition(hook) && !would_recurse(hook)).collect()
    }

    /// Boxed, because a hook may start an agent, which fires hooks.
    fn run_detached(self: Arc<Self>, hook: Hook, payload: Arc<Value>) -> BoxFuture<'static, ()> {
        let is_owed_time = (hook.event == HookEvent::SessionEnd).then(|| self.state.unawaited.token());
        Box::pin(async move {
            let run = self.state.closing.run_until_cancelled(self.run_hook(&hook, &payload));
            let Some(outcome) = run.await else { return };
            drop(is_owed_time);
            let notes = outcome.context.into_iter().map(|text| (text, false));
            for (text, wakes) in notes.chain(outcome.block.map(|text| (text, true))) {
                self.inbox.post(Incoming::Note { source: source_of(hook.event), text, wakes });
            }
        })
    }
}

fn source_of(event: HookEvent) -> Source {
    Source::Hook(event.name().into())
}

fn origin(hook: &Hook) -> String {
    let path = hook.source.path.display();
    hook.line.map_or_else(|| path.to_string(), |line| format!("{path}:{line}"))
}

/// Has no line in it, so it survives edits elsewhere in the file.
fn identity(hook: &Hook) -> String {
    let (path, matcher) = (hook.source.path.display(), hook.matcher.as_str());
    format!("{} {path} {matcher} {:?} {}", hook.event, hook.condition, hook.handler.summary())
}
