//! Opens a session.

use std::sync::Arc;

use nibiru_config::AgentDefinition;
use nibiru_host::file::located;
use nibiru_host::worktree::Worktree;
use nibiru_model::Provider;
use nibiru_policy::{Behavior, Mode, Permission, SandboxSupport};
use nibiru_protocol::Command;
use nibiru_protocol::words::counted;
use nibiru_session::{Record, SessionPaths, Source};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::agent::Agent;
use crate::api::{Event, SessionChoice, Setup};
use crate::base::Base;
use crate::choice::{ModelChoice, plans_apart};
use crate::context::GitStatus;
use crate::driver::Driver;
use crate::events::{Events, Overview};
use crate::guards::guards_in_worktree;
use crate::inbox::Incoming;
use crate::journal::Journal;
use crate::loaded::Loaded;
use crate::open_log::{OpenLog, earlier_session, open_log};
use crate::permissions::{Permissions, starting_mode};
use crate::role::Role;
use crate::session_config::SessionConfig;
use crate::tool_names::STRUCTURED_OUTPUT;
use crate::workplace::{Origin, Workplace};
use crate::{StartError, history, prompts, tasks, tools};

/// A running session. Dropping `commands` closes it.
pub struct Session {
    pub commands: UnboundedSender<Command>,
    pub events: UnboundedReceiver<Event>,
}

impl Session {
    /// Does nothing once the session has closed.
    pub fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }

    /// `None` once the session has closed.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }
}

/// Needs a tokio runtime, on which the session runs as a task of its own.
pub async fn start(setup: Setup) -> Result<Session, StartError> {
    Ok(start_with_agent(setup).await?.0)
}

type Started = (Session, Arc<Agent>);

pub(crate) async fn start_with_agent(mut setup: Setup) -> Result<Started, StartError> {
    let mut loaded = Loaded::new(&setup, None);
    if let Some(refusal) = loaded.config.refusal() {
        return Err(StartError::Other(refusal));
    }
    if setup.session == SessionChoice::New {
        setup.session_id.get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
    }
    // `-c -w NAME` means the newest session of that worktree.
    let looks_inside = setup.session == SessionChoice::Latest
        && setup.worktree.as_ref().is_some_and(|name| !name.is_empty());
    let mut earlier = if looks_inside { None } else { earlier_session(&setup)? };
    let origin = earlier.as_ref().map(Origin::of).transpose()?;
    let mut workplace =
        Workplace::choose(&setup, &loaded.config, origin.as_ref()).await.map_err(StartError::Other)?;
    setup.current_worktree = workplace.worktree().cloned();
    let mut guards = Vec::new();
    let mut outside = None;
    if let Some((worktree, folder)) = workplace.destination() {
        if setup.places.project() != worktree.checkout && worktree.checkout.is_dir() {
            setup.move_to(worktree, &worktree.checkout).map_err(StartError::Other)?;
            loaded = Loaded::new(&setup, None);
        }
        // The checkout's own settings may not be committed, and its files are still there to be read.
        let rules = &loaded.config.rules;
        guards = guards_in_worktree(rules, &setup.places, &worktree.path);
        guards.extend(rules.iter().filter(|held| held.behavior != Behavior::Allow).cloned());
        setup.move_to(worktree, folder).map_err(StartError::Other)?;
        outside = Some(std::mem::replace(&mut loaded, Loaded::new(&setup, None)));
    }
    workplace.hold_folders(&setup).await;
    if looks_inside {
        earlier = earlier_session(&setup)?;
    }
    let recorded = origin.and_then(|origin| origin.recorded);
    let session = open(setup, loaded, guards, earlier, recorded, &mut workplace).await;
    if let Some(outside) = outside {
        workplace.abandon(&outside.config).await;
    }
    session
}

/// Takes the workplace once the session is sure to run. `recorded` is the worktree that the earlier log names.
async fn open(
    mut setup: Setup,
    loaded: Loaded,
    guards: Vec<Permission>,
    earlier: Option<SessionPaths>,
    recorded: Option<Worktree>,
    workplace: &mut Workplace,
) -> Result<Started, StartError> {
    loaded.secrets.refresh(&[], &|_| false);

    let definition = main_definition(&setup, &loaded)?;
    if let Some(definition) = &definition {
        take_defaults(&mut setup, definition);
    }
    if let Some(Err(problem)) = setup.json_schema.as_ref().map(tools::compile_schema) {
        return Err(StartError::Other(format!("--json-schema is not a valid JSON Schema: {problem}")));
    }
    if let Some(name) = &setup.profile {
        loaded.prompts.profile(name).map_err(StartError::Other)?;
    }
    let interrupted = crate::finish_interrupted_rewind(&setup.places);
    let git_status = early_git_status(&setup, &loaded, earlier.is_none() && definition.is_none()).await;
    // Nothing is created until it is known that the session can run.
    starting_mode(&setup, &loaded.config, None).map_err(StartError::Other)?;
    let model = loaded.first_model(setup.model.as_deref()).await;
    let model = if earlier.is_none() { Ok(model?) } else { model };

    let source = earlier.as_ref().map_or("startup", |_| if setup.fork { "fork" } else { "resume" });
    let is_new_log = earlier.is_none() || setup.fork || !setup.keep_session;
    let OpenLog { log, earlier } = open_log(&setup, earlier)?;
    let mut unstarted = Unstarted(is_new_log.then(|| log.paths().clone()));
    let (events, event_receiver) = Events::new();
    let session_config = Arc::new(SessionConfig::new(setup, log.paths().clone(), loaded));
    let (setup, loaded) = (&session_config.setup, session_config.loaded());
    let conversation =
        earlier.as_ref().map(|(reader, _)| reader.conversation_at(reader.leaf().unwrap_or_default()));
    let journal =
        Arc::new(Journal::new(log, conversation.unwrap_or_default(), session_config.clone(), events.clone()));
    if let Some((reader, Some(place))) = &earlier {
        journal.branch(
            reader,
            *place,
            if setup.opening.after_clear { "clear" } else { "resumed at an earlier message" },
        )?;
    }
    let damaged = earlier.map(|(reader, _)| reader.damaged_lines().to_vec()).unwrap_or_default();
    let conversation = journal.view();
    let sent = conversation.frame.as_ref();
    // A resumed session goes on with its own model, which also keeps the provider's cache.
    let name = setup.model.as_deref().or(loaded.config.env.get("ANTHROPIC_MODEL"));
    let name = name.or(loaded.config.settings.model.as_deref().filter(|name| plans_apart(name)));
    let same_model =
        sent.filter(|_| name.is_none()).and_then(|frame| loaded.open_model(Some(&frame.model)).ok());
    let (config, (model, notice)) = (&loaded.config, same_model.map_or(model, |same| Ok((same, None)))?);
    let configured = config.env.get("CLAUDE_CODE_EFFORT_LEVEL").or(config.settings.effort_level.as_deref());
    let effort = setup
        .effort
        .or(sent.and_then(|frame| frame.effort))
        .or(configured.and_then(|name| name.parse().ok()));
    let mode = starting_mode(setup, config, conversation.mode).map_err(StartError::Other)?;
    let is_new_mode = setup.options.remembers_mode && conversation.mode != Some(mode);

    if let Some(encoding) = &conversation.encoding {
        model.recall(encoding);
    }
    drop(conversation);
    model.measure_window().await;
    if is_new_mode {
        journal.record(Record::Mode { mode })?;
    }
    if let Some(worktree) = setup.current_worktree.clone().filter(|now| recorded.as_ref() != Some(now)) {
        journal.record(Record::Worktree { worktree })?;
    }

    let permissions = Permissions::new(session_config.clone(), events.clone(), journal.clone(), mode, guards);
    let model = ModelChoice::new(session_config.clone(), events.clone(), model, effort);
    model.note_name(name.unwrap_or_default());
    let base =
        Base::main(session_config.clone(), events, journal, permissions, Role::main(definition), model);
    let agent = Agent::new(base, None);
    agent.context.expect_git_status(git_status);
    let described = Arc::downgrade(&agent);
    agent.base.events.describe_with(move |overview| {
        described.upgrade().map(|agent| match overview {
            Overview::Status => Event::Status(agent.status()),
            Overview::Session => Event::Session(agent.info()),
        })
    });
    agent.shared.shell_env.update();
    agent.skills.adopt_hooks_of_invoked();
    if let Some(note) = tasks::lost(&agent.base.journal.view()) {
        agent.base.inbox.post(note);
    }
    if setup.has_moved && source != "startup" {
        let text = prompts::fill(prompts::MOVED, &[("folder", &setup.places.start.to_string_lossy())]);
        agent
            .base
            .journal
            .remind(Source::Reminder("folder".into()), &text)
            .map_err(|it| StartError::Other(it.describe().unwrap_or_default()))?;
    }
    let initial_prompt =
        agent.base.role.definition.as_ref().and_then(|definition| definition.initial_prompt.clone());
    if let Some(text) = initial_prompt.filter(|_| source == "startup") {
        let source = Source::Reminder("initial prompt".into());
        agent.base.inbox.post(Incoming::Note { source, text, wakes: setup.options.prompts_are_typed });
    }
    require_sandbox(&agent).await?;
    if agent.wants_structured_output() && agent.base.access.policy().removes_tool(STRUCTURED_OUTPUT) {
        let advice = "deny tools by name, or use --tools \"\" to offer no others";
        return Err(StartError::Other(format!(
            "--json-schema needs the StructuredOutput tool, which a rule denies; {advice}"
        )));
    }
    if let Some(title) = setup.title.clone() {
        agent.base.journal.record(Record::Title { title })?;
    }
    agent.shared.servers.update();
    greet(&agent, source, &damaged)?;
    if let Some((worktree, _)) = workplace.destination()
        && source != "startup"
        && setup.options.reports_worktree
    {
        agent.base.events.inform(format!("The session goes on in the worktree {}.", worktree.path.display()));
    }
    match interrupted {
        Ok(None) => {}
        Ok(Some(arrival)) => {
            agent.base.events.inform(format!("Finished a rewind that was interrupted. {arrival}"))
        }
        Err(problem) => agent.base.events.warn(problem),
    }
    if let Some(notice) = notice {
        agent.base.events.inform(notice);
    }
    unstarted.0 = None;
    let (commands, command_receiver) = unbounded_channel();
    tokio::spawn(Driver::run(agent.clone(), source, std::mem::take(workplace), command_receiver));
    Ok((Session { commands, events: event_receiver }, agent))
}

/// git is the slowest part of a start, so it runs beside the rest, unless a person or a hook comes before the first request.
async fn early_git_status(setup: &Setup, loaded: &Loaded, is_plain_start: bool) -> Option<GitStatus> {
    let config = &loaded.config;
    let has_hooks = config.hooks.iter().next().is_some() || !setup.callback_hooks.is_empty();
    if !is_plain_start
        || has_hooks
        || setup.options.prompts_are_typed
        || !config.settings.include_git_instructions
    {
        return None;
    }
    GitStatus::start_early(&setup.places.start, &config.env).await
}

/// A new log, which is removed if its session fails to start.
struct Unstarted(Option<SessionPaths>);

impl Drop for Unstarted {
    fn drop(&mut self) {
        // The start's own error says more than a failure to tidy up would.
        let _ = self.0.take().map(|paths| paths.delete());
    }
}

fn main_definition(setup: &Setup, loaded: &Loaded) -> Result<Option<AgentDefinition>, StartError> {
    let Some(name) = setup.agent.as_ref().or(loaded.config.settings.agent.as_ref()) else { return Ok(None) };
    loaded.agents.find(name).cloned().map(Some).ok_or_else(|| {
        let names: Vec<_> = loaded.agents.all.iter().map(|agent| agent.name.as_str()).collect();
        StartError::Other(format!("there is no agent named `{name}`; choose one of {}", names.join(", ")))
    })
}

fn take_defaults(setup: &mut Setup, definition: &AgentDefinition) {
    setup.model = setup.model.take().or(definition.model.clone().filter(|model| model != "inherit"));
    setup.mode = setup.mode.or(definition.permission_mode.filter(|mode| *mode != Mode::BypassPermissions));
    setup.effort = setup.effort.or(definition.effort.as_deref().and_then(|effort| effort.parse().ok()));
}

async fn require_sandbox(agent: &Agent) -> Result<(), StartError> {
    let sandbox = &agent.base.config.loaded().config.settings.sandbox;
    if sandbox.enabled
        && sandbox.fail_if_unavailable
        && agent.shared.confiner.support().await != SandboxSupport::Full
    {
        return Err(StartError::Other(
            "sandbox.failIfUnavailable is set, and the sandbox does not work here; see docs/reference/sandbox.md"
                .into(),
        ));
    }
    Ok(())
}

fn greet(agent: &Agent, source: &str, damaged: &[usize]) -> Result<(), StartError> {
    let loaded = agent.base.config.loaded();
    agent.base.events.session_changed();
    if source != "startup" && agent.base.config.setup.wants_history {
        agent.base.events.emit(history::of(&agent.base.journal.reader()?));
        agent.base.events.emit(Event::Todos(agent.base.journal.view().todos.clone()));
    }
    let queue = agent.base.journal.view().queue.clone();
    if !queue.is_empty() {
        agent.base.events.emit(Event::Unsent(queue));
    }
    agent.base.events.status_changed();
    loaded.warnings().iter().for_each(|problem| agent.base.events.warn(problem.to_string()));
    if let Some(notice) = &loaded.trust_notice {
        agent.base.events.warn(notice.clone());
    }
    let setup = &agent.base.config.setup;
    for folder in setup
        .flags
        .add_dirs
        .iter()
        .filter(|dir| !located(dir, &setup.places.start, &setup.places.home).is_dir())
    {
        agent.base.events.warn(format!("--add-dir: {} is not a folder.", folder.display()));
    }
    for name in agent.toolbox.unknown_chosen() {
        agent.base.events.warn(format!("--tools: nibiru has no tool `{name}` in this session."));
    }
    if let Some(first) = damaged.first() {
        let (path, count) =
            (agent.base.journal.paths.log().display(), counted(damaged.len(), "damaged line"));
        agent
            .base
            .events
            .inform(format!("{path}:{first}: skipped {count}; the rest of the session is here."));
    }
    Ok(())
}

/// The model that a new session would start with.
pub async fn first_model(setup: &Setup) -> Result<Arc<dyn Provider>, StartError> {
    Ok(Loaded::new(setup, None).first_model(setup.model.as_deref()).await?.0)
}
