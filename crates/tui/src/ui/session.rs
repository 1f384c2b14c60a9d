//! Starting the agent, and exchanging one session for another.

use futures_util::future::LocalBoxFuture;
use nibiru_agent::{CloseReason, Command, Event, Session, SessionChoice, SessionInfo, Setup, StartError};

use super::{Effect, Then, Ui};
use crate::screens;

#[derive(Default)]
pub(crate) struct Link {
    state: State,
    /// What was sent while no session could take it.
    waiting: Vec<Command>,
    /// Where to return to if the next session cannot start.
    fallback: Option<SessionChoice>,
    heading: Option<(&'static str, String)>,
}

#[derive(Default)]
enum State {
    #[default]
    Stopped,
    Starting(LocalBoxFuture<'static, Result<Session, StartError>>),
    Running(Session),
    /// Its last events are still to come. The next session starts after them.
    Closing(Session),
}

impl Link {
    /// The next event, or what to do now that a session has started or ended. Cancel-safe.
    pub(crate) async fn next(&mut self) -> Result<Event, Then> {
        match &mut self.state {
            State::Stopped => std::future::pending().await,
            State::Starting(start) => {
                let started = start.await;
                self.state = State::Stopped;
                Err(Box::new(|ui| ui.started(started)))
            }
            State::Running(session) | State::Closing(session) => match session.next().await {
                Some(event) => Ok(event),
                None if matches!(std::mem::take(&mut self.state), State::Closing(_)) => {
                    Err(Box::new(Ui::closed))
                }
                None => {
                    Err(Box::new(|ui| ui.fail("the session ended unexpectedly; `nibiru -c` continues it")))
                }
            },
        }
    }

    /// An event that is there already.
    pub(crate) fn try_next(&mut self) -> Option<Event> {
        match &mut self.state {
            State::Running(session) | State::Closing(session) => session.events.try_recv().ok(),
            State::Stopped | State::Starting(_) => None,
        }
    }

    /// Tells the session to end, and hands it over for its last events.
    pub(crate) fn close(&mut self, reason: CloseReason) -> Option<Session> {
        match std::mem::take(&mut self.state) {
            State::Running(session) => {
                session.send(Command::Close(reason));
                Some(session)
            }
            State::Closing(session) => Some(session),
            State::Stopped | State::Starting(_) => None,
        }
    }

    #[cfg(test)]
    pub(crate) fn waiting(&self) -> &[Command] {
        &self.waiting
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(self.state, State::Running(_))
    }
}

impl Ui {
    /// Before a session has started, the command waits for it.
    pub(crate) fn send(&mut self, command: Command) {
        match &self.link.state {
            State::Running(session) => session.send(command),
            _ => self.link.waiting.push(command),
        }
    }

    pub(crate) fn start(&mut self) {
        let mut setup = self.setup.clone();
        setup.places = self.launch.clone();
        self.link.state = State::Starting(Box::pin(nibiru_agent::start(setup)));
    }

    /// Takes the settings of the folder that the session works in, and names its worktree.
    pub(crate) fn follow(&mut self, info: &SessionInfo) {
        if self.setup.places.start != info.project_dir {
            self.setup.places = self.launch.clone();
            if let Some(worktree) = &info.worktree
                && let Err(problem) = self.setup.move_to(worktree, &info.project_dir)
            {
                self.complain(problem);
            }
            self.reload_config();
        }
        if let Some(worktree) = &info.worktree
            && self.info.as_ref().is_none_or(|earlier| earlier.worktree != info.worktree)
        {
            screens::worktree::announce(self, worktree);
        }
    }

    /// Ends the running session, if there is one, and starts `next`. `adjust` has the last word on its setup.
    pub(crate) fn switch(
        &mut self,
        reason: CloseReason,
        next: SessionChoice,
        adjust: impl FnOnce(&mut Setup),
    ) {
        if self.info.is_some() {
            self.setup.take_over(self.info.as_ref(), self.status.as_ref());
        }
        self.link.fallback = self.info.is_some().then(|| self.this_session());
        self.setup.session = next;
        adjust(&mut self.setup);
        match self.link.close(reason) {
            Some(session) => self.link.state = State::Closing(session),
            None => self.start(),
        }
    }

    /// Heads the session that a switch starts, once the present one has said its last.
    pub(crate) fn head_next_session(&mut self, title: &'static str) {
        let way_back = match self.this_session() {
            SessionChoice::Named(id) => format!("/resume {id} goes back."),
            _ => String::new(),
        };
        self.link.heading = Some((title, way_back));
    }

    /// What reopens the present conversation.
    pub(crate) fn this_session(&self) -> SessionChoice {
        match &self.info {
            Some(info) if self.setup.keep_session && self.chat.has_prompts() => {
                SessionChoice::Named(info.id.clone())
            }
            _ => SessionChoice::New,
        }
    }

    fn closed(&mut self) {
        self.chat.replace(Vec::new());
        self.chat.todos.clear();
        self.subagents.clear();
        self.tasks.clear();
        self.own_commands.clear();
        let waits = |id: &str| {
            self.link.waiting.iter().any(|sent| matches!(sent, Command::Prompt(it) if it.id == id))
        };
        let dropped: Vec<_> = self.queued.extract_if(.., |queued| !waits(&queued.id)).collect();
        dropped.into_iter().for_each(|queued| self.add_to_draft(queued));
        self.start();
    }

    fn started(&mut self, started: Result<Session, StartError>) {
        if let Some((title, note)) = self.link.heading.take().filter(|_| started.is_ok()) {
            self.print(move |area| [area.heading(title), area.paragraph(2, &note, area.theme.dim)].concat());
        }
        match (started, self.link.fallback.take()) {
            (Ok(session), _) => {
                self.link.waiting.drain(..).for_each(|command| session.send(command));
                self.link.state = State::Running(session);
            }
            (Err(StartError::NoModel(why)), _) => screens::login::first_run(self, &why),
            (Err(error), Some(fallback)) => {
                self.complain(error);
                (self.setup.session, self.setup.fork) = (fallback, false);
                self.start();
            }
            (Err(error), None) => self.fail(error),
        }
    }

    fn fail(&mut self, why: impl ToString) {
        self.effects.push_back(Effect::Exit(Err(why.to_string())));
    }
}
