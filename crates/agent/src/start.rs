//! Opens a session.

use nibiru_config::AgentDefinition;
use nibiru_host::file::located;
use nibiru_host::process::Repository;
use nibiru_model::ChoiceError;
use nibiru_policy::{Behavior, Mode, Permission, SandboxSupport};
use nibiru_session::{Conversation, Log, Reader, Record, SessionPaths, Source, Store, Transcripts};
use nibiru_tools::counted;
use nibiru_tools::shell::{Shell, ShellSettings};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::agent::Agent;
use crate::choice::Choice;
use crate::context::status_ahead;
use crate::driver::Driver;
use crate::inbox::Letter;
use crate::journal::Journal;
use crate::loaded::Loaded;
use crate::permissions::{Permissions, starting_mode};
use crate::shared::Shared;
use crate::subagent::Role;
use crate::workplace::{Origin, Workplace};
use crate::worktree::guards_in_worktree;
use crate::{Command, Event, Front, SessionChoice, Setup, Worktree, history, tasks, tools};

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

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// No key is set and no model is chosen. The text lists the ways to get one.
    #[error("{0}")]
    NoModel(String),
    #[error("{0}")]
    Other(String),
}

impl From<ChoiceError> for StartError {
    fn from(error: ChoiceError) -> Self {
        match error {
            ChoiceError::NothingConfigured
            | ChoiceError::MissingKey { .. }
            | ChoiceError::SignedOut { .. } => Self::NoModel(error.to_string()),
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<nibiru_session::Error> for StartError {
    fn from(error: nibiru_session::Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// Needs a tokio runtime, on which the session runs as a task of its own.
pub async fn start(setup: Setup) -> Result<Session, StartError> {
    Ok(start_with_agent(setup).await?.0)
}

type Started = (Session, std::sync::Arc<Agent>);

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
    let git_status = status_ahead(&setup, &loaded.config);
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
    // Nothing is created until it is known that the session can run.
    starting_mode(&setup, &loaded.config, None).map_err(StartError::Other)?;
    let model = loaded.first_model(setup.model.as_deref()).await;
    let model = if earlier.is_none() { Ok(model?) } else { model };

    let source = earlier.as_ref().map_or("startup", |_| if setup.fork { "fork" } else { "resume" });
    let is_new_log = earlier.is_none() || setup.fork || !setup.keep_session;
    let (journal, damaged) = open_journal(&setup, earlier)?;
    let mut unstarted = Unstarted(is_new_log.then(|| journal.paths.clone()));
    let conversation = journal.view();
    let sent = conversation.frame.as_ref();
    // A resumed session goes on with its own model, which also keeps the provider's cache.
    let is_named = setup.model.is_some() || loaded.config.env.get("ANTHROPIC_MODEL").is_some();
    let same_model = sent.filter(|_| !is_named).and_then(|frame| loaded.open_model(Some(&frame.model)).ok());
    let (config, (model, notice)) = (&loaded.config, same_model.map_or(model, |same| Ok((same, None)))?);
    let configured = config.env.get("CLAUDE_CODE_EFFORT_LEVEL").or(config.settings.effort_level.as_deref());
    let effort = setup
        .effort
        .or(sent.and_then(|frame| frame.effort))
        .or(configured.and_then(|name| name.parse().ok()));
    let mode = starting_mode(&setup, config, conversation.mode).map_err(StartError::Other)?;
    let is_new_mode = setup.front == Front::Terminal && conversation.mode != Some(mode);
    let permissions = Permissions::new(mode, guards, conversation.output_folders.iter().cloned().collect());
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

    let ((event_sender, events), (commands, command_receiver)) = (unbounded_channel(), unbounded_channel());
    let shared = Shared::new(setup, journal.paths.clone(), loaded, permissions, event_sender);
    let shell = Shell::new(&shared.setup.places.start, ShellSettings::default(), shared.tasks.clone());
    let agent =
        Agent::new(shared.clone(), Role::main(definition), journal, shell, Choice::new(model, effort));
    shared.main.get_or_init(|| std::sync::Arc::downgrade(&agent));
    *crate::lock(&agent.briefing.git_status) = git_status;
    agent.update_shell();
    agent.adopt_hooks_of_invoked_skills();
    tasks::lost(&agent.journal.view()).into_iter().for_each(|letter| agent.inbox.post(letter));
    if let Some(definition) = &agent.role.definition {
        agent.adopt_hooks(&definition.hooks);
        if let Some(opening) = definition.initial_prompt.as_ref().filter(|_| source == "startup") {
            let (source, text) = (Source::Reminder("initial prompt".into()), opening.clone());
            agent.inbox.post(Letter::Note { source, text, wakes: shared.setup.front == Front::Terminal });
        }
    }
    require_sandbox(&shared).await?;
    if agent.wants_structured_output() && agent.policy().removes_tool(tools::STRUCTURED_OUTPUT) {
        let advice = "deny tools by name, or use --tools \"\" to offer no others";
        return Err(StartError::Other(format!(
            "--json-schema needs the StructuredOutput tool, which a rule denies; {advice}"
        )));
    }
    if let Some(title) = shared.setup.title.clone() {
        agent.journal.record(Record::Title { title })?;
    }
    shared.update_servers();
    greet(&agent, source, &damaged)?;
    if let Some((worktree, _)) = workplace.destination()
        && source != "startup"
        && shared.setup.front != Front::Terminal
    {
        agent.inform(format!("The session goes on in the worktree {}.", worktree.path.display()));
    }
    match interrupted {
        Ok(None) => {}
        Ok(Some(arrival)) => agent.inform(format!("Finished a rewind that was interrupted. {arrival}")),
        Err(problem) => agent.warn(problem),
    }
    notice.into_iter().for_each(|notice| agent.inform(notice));
    unstarted.0 = None;
    tokio::spawn(Driver::run(agent.clone(), source, std::mem::take(workplace), command_receiver));
    Ok((Session { commands, events }, agent))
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

async fn require_sandbox(shared: &Shared) -> Result<(), StartError> {
    let sandbox = &shared.loaded().config.settings.sandbox;
    if sandbox.enabled
        && sandbox.fail_if_unavailable
        && shared.sandbox_support().await != SandboxSupport::Full
    {
        return Err(StartError::Other(
            "sandbox.failIfUnavailable is set, and the sandbox does not work here; see docs/sandbox.md"
                .into(),
        ));
    }
    Ok(())
}

fn earlier_session(setup: &Setup) -> Result<Option<SessionPaths>, StartError> {
    let store = Store::new(&setup.places.nibiru_home, &setup.places.start);
    Ok(match &setup.session {
        SessionChoice::New => None,
        SessionChoice::Latest => store.list().next().map(|summary| summary.paths),
        SessionChoice::Named(name) => Some(
            Transcripts::new(&setup.places.claude_dir, &setup.places.start, &store).find_or_import(name)?,
        ),
    })
}

/// Also returns the numbers of the log's damaged lines.
fn open_journal(setup: &Setup, earlier: Option<SessionPaths>) -> Result<(Journal, Vec<usize>), StartError> {
    let (store, start) = (Store::new(&setup.places.nibiru_home, &setup.places.start), &setup.places.start);
    let fresh = store.paths(&setup.session_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()));
    let Some(paths) = earlier else {
        let branch = Repository::around(start).and_then(|repository| repository.branch());
        return Ok((Journal::new(Log::create(fresh, start, branch)?, Conversation::default()), Vec::new()));
    };
    // A run that keeps nothing must not add to the stored session either.
    let (held, reader) = if setup.fork || !setup.keep_session {
        (None, Reader::open(&paths)?)
    } else {
        Log::resume(paths).map(|(log, reader)| (Some(log), reader))?
    };
    let place = history::place_to_resume(&reader, setup).map_err(StartError::Other)?;
    let log = held.map_or_else(|| Log::fork(&reader, fresh), Ok)?;
    let journal = Journal::new(log, reader.conversation_at(reader.leaf().unwrap_or_default()));
    place.map(|entry| journal.branch(&reader, entry, "resumed at an earlier message")).transpose()?;
    Ok((journal, reader.damaged_lines().to_vec()))
}

fn greet(agent: &Agent, source: &str, damaged: &[usize]) -> Result<(), StartError> {
    let loaded = agent.shared.loaded();
    agent.announce_session();
    if source != "startup" && agent.shared.setup.wants_history {
        agent.emit(history::of(&agent.journal.reader()?));
        agent.emit(Event::Todos(agent.journal.view().todos.clone()));
    }
    let queue = agent.journal.view().queue.clone();
    if !queue.is_empty() {
        agent.emit(Event::Unsent(queue));
    }
    agent.emit_status();
    loaded.warnings().iter().for_each(|problem| agent.warn(problem.to_string()));
    if let Some(notice) = &loaded.trust_notice {
        agent.warn(notice.clone());
    }
    let setup = &agent.shared.setup;
    for folder in setup
        .flags
        .add_dirs
        .iter()
        .filter(|dir| !located(dir, &setup.places.start, &setup.places.home).is_dir())
    {
        agent.warn(format!("--add-dir: {} is not a folder.", folder.display()));
    }
    for name in agent.unknown_chosen_tools() {
        agent.warn(format!("--tools: nibiru has no tool `{name}` in this session."));
    }
    if let Some(first) = damaged.first() {
        let (path, count) = (agent.journal.paths.log().display(), counted(damaged.len(), "damaged line"));
        agent.inform(format!("{path}:{first}: skipped {count}; the rest of the session is here."));
    }
    Ok(())
}
