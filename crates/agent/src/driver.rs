//! The task that owns a session: it takes commands, and runs one piece of work at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use nibiru_protocol::{CloseReason, Command, Ending, Prompt, Query, Report};
use nibiru_session::{Record, Source};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::api::Event;
use crate::events::Events;
use crate::inbox::Incoming;
use crate::turn::{Turn, open_session, save_queue};
use crate::workplace::Workplace;

pub(crate) struct Driver {
    agent: Arc<Agent>,
    commands: Commands,
    /// Commands that must wait until no turn is running.
    waiting: VecDeque<(Command, Receipt)>,
    awaiting_idle: Vec<Receipt>,
    running: Option<(JoinHandle<()>, CancellationToken)>,
    /// What runs is a turn of the model's, so the user's own commands need not wait for it.
    is_models_turn: bool,
    /// Those commands, and what interrupts them.
    beside: JoinSet<()>,
    stop_beside: CancellationToken,
    closing: Option<CloseReason>,
    is_used: bool,
    workplace: Workplace,
}

/// The front end's commands, in the order sent.
struct Commands {
    /// Those that arrived during a slow one.
    read_ahead: VecDeque<Command>,
    channel: UnboundedReceiver<Command>,
}

impl Commands {
    async fn next(&mut self) -> Command {
        match self.read_ahead.pop_front() {
            Some(command) => command,
            None => self.channel.recv().await.unwrap_or(Command::Close(CloseReason::Other)),
        }
    }
}

fn interrupts(command: &Command) -> bool {
    match command {
        Command::Tracked { command, .. } => interrupts(command),
        command => matches!(command, Command::Interrupt | Command::Close(_)),
    }
}

/// Where the outcome of one command goes.
struct Receipt {
    events: Events,
    /// Of a tracked command.
    id: Option<String>,
}

impl Receipt {
    fn report(self, outcome: Result<Option<Report>, String>) {
        match (self.id, outcome) {
            (Some(id), outcome) => self.events.emit(Event::Outcome { id, outcome }),
            (None, Ok(Some(report))) => self.events.emit(Event::Report(report)),
            (None, Ok(None)) => {}
            (None, Err(problem)) => self.events.warn(problem),
        }
    }

    fn sign(self, outcome: Result<(), String>) {
        self.report(outcome.map(|()| None));
    }
}

impl Driver {
    /// `source` is why the session starts, as SessionStart hooks know it.
    pub(crate) async fn run(
        agent: Arc<Agent>,
        source: &'static str,
        workplace: Workplace,
        channel: UnboundedReceiver<Command>,
    ) {
        let is_used = source != "startup";
        let source = if agent.base.config.setup.opening.after_clear { "clear" } else { source };
        if source == "resume" {
            agent.clear_up_after_kill();
        }
        let mut driver = Self {
            agent,
            commands: Commands { read_ahead: VecDeque::new(), channel },
            waiting: VecDeque::new(),
            awaiting_idle: Vec::new(),
            running: None,
            is_models_turn: false,
            beside: JoinSet::new(),
            stop_beside: CancellationToken::new(),
            closing: None,
            is_used,
            workplace,
        };
        driver.spawn(|agent, cancel| open_session(agent, source, cancel));
        while driver.closing.is_none() || driver.running.is_some() || !driver.beside.is_empty() {
            let agent = driver.agent.clone();
            tokio::select! {
                biased;
                command = driver.commands.next(), if driver.closing.is_none() => driver.obey(command).await,
                Some(ended) = async { Some((&mut driver.running.as_mut()?.0).await) } => {
                    (driver.running, driver.is_models_turn) = (None, false);
                    if let Err(crash) = ended {
                        let failure = Ending::Failed(format!("nibiru hit a bug: {crash}. The session is saved."));
                        Turn::begin(agent, CancellationToken::new()).end(Err(failure)).await;
                    }
                }
                Some(_) = driver.beside.join_next() => {}
                () = agent.base.inbox.arrival(), if driver.running.is_none() => {}
            }
            save_queue(&driver.agent, driver.running.is_some());
            driver.start_next();
            driver.report_if_idle();
        }
        driver.close().await;
    }

    async fn obey(&mut self, command: Command) {
        let agent = self.agent.clone();
        let (command, id) = match command {
            Command::Tracked { id, command } => (*command, Some(id)),
            command => (command, None),
        };
        let receipt = Receipt { events: agent.base.events.clone(), id };
        match command {
            Command::Prompt(prompt) => agent.base.inbox.post(Incoming::Prompt(prompt)),
            Command::Withdraw(id) => {
                if !agent.base.inbox.withdraw(&id) && receipt.id.is_some() {
                    return receipt.sign(Err(format!("No prompt with the id {id} is waiting.")));
                }
            }
            Command::Interrupt => self.interrupt(),
            Command::Shell(command) if self.is_models_turn && self.waiting.is_empty() => {
                return self.run_beside(command, receipt);
            }
            Command::Background => agent.shared.background.fire(),
            Command::Permit(update) => return receipt.sign(agent.shared.permit.try_permit(update)),
            Command::SetModel(name) => {
                return receipt.sign(self.while_listening(agent.switch_model(&name)).await);
            }
            Command::SetEffort(effort) => {
                agent.base.model.set_effort(effort);
                agent.shared.shell_env.update();
                agent.base.events.status_changed();
            }
            Command::SetThinkingBudget(tokens) => {
                return receipt
                    .sign(self.while_listening(agent.shared.reloader.set_thinking_budget(tokens)).await);
            }
            Command::SetSettings(json) => {
                return receipt.sign(self.while_listening(agent.shared.reloader.set_settings(json)).await);
            }
            Command::SetStepping(on) => agent.base.stepper.switch(on),
            Command::Rename(title) => {
                agent.base.journal.record_or_warn(Record::Title { title });
                agent.base.events.status_changed();
            }
            Command::StopTask(id) => {
                return drop(tokio::spawn(async move {
                    let stopped = agent.base.tasks.stop(&id).await;
                    receipt.sign(stopped.map(drop).ok_or(format!("No task has the id {id}.")));
                }));
            }
            Command::Notify { kind, message } => agent.hooks.notify(&kind, &message),
            Command::Type { task_id, keys } => {
                return receipt.sign(agent.base.shell.type_in(&task_id, &keys).await);
            }
            Command::Steer { agent_id, text } => match agent.base.subagents.inbox_of(&agent_id) {
                Some(inbox) => inbox.post(Incoming::Prompt(Prompt { verbatim: true, ..Prompt::new(text) })),
                None => return receipt.sign(Err("That subagent has ended.".into())),
            },
            Command::Mcp(command) => match agent.servers.manage(command) {
                Ok(()) if receipt.id.is_some() => {
                    return drop(tokio::spawn(async move {
                        agent.servers.settled().await;
                        agent.base.events.session_changed();
                        receipt.sign(Ok(()));
                    }));
                }
                outcome => return receipt.sign(outcome),
            },
            Command::LeaveWorktree(choice) => self.workplace.choice = choice,
            Command::Query(Query::Worktree) if self.workplace.removable().is_none() => {
                return receipt.report(Ok(Some(Report::Worktree(None))));
            }
            Command::Query(query) => {
                return drop(tokio::spawn(
                    async move { receipt.report(agent.answer(query).await.map(Some)) },
                ));
            }
            Command::AwaitIdle => return self.awaiting_idle.push(receipt),
            Command::Close(reason) => {
                self.closing = Some(reason);
                self.interrupt();
            }
            other => return self.waiting.push_back((other, receipt)),
        }
        receipt.sign(Ok(()));
    }

    /// Later commands wait for `change`, as they may rely on it, but an interrupt stops the running turn at once.
    /// It also keeps its place in line, for a prompt that was sent before it.
    async fn while_listening<T>(&mut self, change: impl Future<Output = T>) -> T {
        let mut change = std::pin::pin!(change);
        loop {
            if self.commands.read_ahead.iter().any(interrupts) {
                self.interrupt();
                return change.await;
            }
            tokio::select! {
                outcome = &mut change => return outcome,
                Some(command) = self.commands.channel.recv() => self.commands.read_ahead.push_back(command),
            }
        }
    }

    fn report_if_idle(&mut self) {
        let has_subagents =
            || self.agent.base.tasks.running().iter().any(|task| task.about.agent_type.is_some());
        if !self.awaiting_idle.is_empty()
            && self.running.is_none()
            && self.beside.is_empty()
            && !has_subagents()
        {
            self.awaiting_idle.drain(..).for_each(|receipt| receipt.sign(Ok(())));
        }
    }

    /// In a shell of its own, so that a `cd` does not move the model's.
    fn run_beside(&mut self, command: String, receipt: Receipt) {
        let (agent, cancel) = (self.agent.clone(), self.stop_beside.clone());
        self.beside.spawn(async move {
            let shell = agent.base.shell.beside();
            let text = agent.run_users_command(&shell, command, &cancel).await;
            agent.base.inbox.post(Incoming::Note { source: Source::Shell, text, wakes: false });
            receipt.sign(Ok(()));
        });
    }

    fn interrupt(&mut self) {
        std::mem::take(&mut self.stop_beside).cancel();
        if let Some((_, cancel)) = &self.running {
            cancel.cancel();
        }
    }

    fn start_next(&mut self) {
        if self.running.is_some() || self.closing.is_some() {
            return;
        }
        if self.waiting.is_empty() {
            self.agent.base.inbox.admit_scheduled();
        }
        match self.waiting.pop_front() {
            Some((command, receipt)) => self.spawn(async move |agent, cancel| match command {
                Command::Shell(command) => {
                    let mut turn = Turn::begin(agent, cancel);
                    let outcome = turn.run_users_command(command).await;
                    turn.end(outcome).await;
                    receipt.sign(Ok(()));
                }
                Command::Rewind(rewind) => {
                    let is_tracked = receipt.id.is_some();
                    let restored = agent.rewinder().rewind(rewind).await;
                    receipt.report(restored.map(|restored| is_tracked.then_some(Report::Restored(restored))));
                }
                Command::Redo => receipt.sign(agent.rewinder().redo().await),
                Command::SwitchBranch(leaf) => receipt.sign(agent.rewinder().switch_branch(leaf).await),
                other => receipt.sign(Err(format!("{other:?} is not available."))),
            }),
            None if self.agent.base.inbox.wants_a_turn() => {
                (self.is_used, self.is_models_turn) = (true, true);
                self.spawn(async |agent, cancel| {
                    if agent.base.config.setup.options.waits_for_servers {
                        cancel
                            .run_until_cancelled(async {
                                agent.servers.refresh().await;
                                agent.servers.settled().await;
                            })
                            .await;
                    }
                    let permit = agent.base.config.setup.turn_permit.as_ref().map(|permit| permit());
                    let _permit =
                        cancel.run_until_cancelled(futures_util::future::OptionFuture::from(permit)).await;
                    Turn::begin(agent, cancel).run().await;
                });
            }
            None => {}
        }
    }

    fn spawn<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Arc<Agent>, CancellationToken) -> F,
    ) {
        let cancel = CancellationToken::new();
        self.running = Some((tokio::spawn(work(self.agent.clone(), cancel.clone())), cancel));
    }

    async fn close(self) {
        let (agent, shared) = (&self.agent, &self.agent.shared);
        shared.closing.cancel();
        let config = &agent.base.config;
        let options = &config.setup.options;
        if !options.background_grace.is_zero() && self.closing == Some(CloseReason::Exit) {
            let finished = async {
                while !agent.base.tasks.running().is_empty() {
                    agent.base.inbox.arrival().await;
                }
            };
            let _ = tokio::time::timeout(options.background_grace, finished).await;
        }
        agent.base.tasks.stop_all().await;
        shared.checkpoints.shut_down().await;
        let reason = match self.closing {
            Some(CloseReason::Exit) if options.prompts_are_typed => "prompt_input_exit",
            Some(CloseReason::Clear) => "clear",
            Some(CloseReason::Resume) => "resume",
            Some(CloseReason::Logout) => "logout",
            _ => "other",
        };
        agent.hooks.session_end(reason).await;
        tokio::join!(shared.servers.stop(), agent.servers.stop_own());
        if (!self.is_used || !config.setup.keep_session)
            && let Err(error) = config.paths.delete()
        {
            agent.base.events.warn(error.to_string());
        }
        shared.language_servers.stop();
        shared.confiner.close();
        // The next session may go on in the same worktree, or come back to it.
        if !matches!(self.closing, Some(CloseReason::Clear | CloseReason::Resume))
            && let Some(kept) = self.workplace.leave(&config.loaded().config).await
        {
            agent.base.events.inform(kept);
        }
        agent.base.journal.release();
        agent.base.events.close();
    }
}
