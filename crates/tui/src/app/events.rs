//! Applies the server's messages to the view, and does what only this client does about them.

use nibiru_protocol::{
    Approval, Ask, Event, Interview, Message, PlanReview, Question, SessionInfo, Switch, Update,
};

use super::{App, EVENTS_AT_ONCE};
use crate::ui::Effect;
use crate::{commands, screens, status_line};

impl App {
    /// Takes up a snapshot, as if its updates had just come.
    pub(super) fn catch_up(&mut self) {
        self.ui.refresh();
        let all = commands::all(&self.ui);
        self.ui.completer.set_commands(all);
        // Whoever attaches gets all of it, in the terminal's own scrollback.
        if !self.ui.options.is_attached {
            self.printer.skip_to_end(&self.ui.session.chat.pieces);
        }
        for question in self.ui.session.questions.clone() {
            self.ask(question);
        }
    }

    /// Takes `first`, and those that have come behind it.
    pub(super) fn messages(&mut self, first: Message) {
        self.message(first);
        for _ in 1..EVENTS_AT_ONCE {
            let Some(message) = self.client.try_next() else { break };
            self.message(message);
        }
    }

    /// What is left unprinted of a conversation that gives way to another is still printed.
    pub(super) fn apply(&mut self, update: &Update) {
        let replaces = matches!(update.event, Event::History(_) | Event::Closed);
        if replaces {
            self.printer.retire(std::mem::take(&mut self.ui.session.chat.pieces));
        }
        self.ui.session.apply(update);
        if replaces {
            self.printer.skip_to_end(&self.ui.session.chat.pieces);
        }
    }

    fn message(&mut self, message: Message) {
        match message {
            Message::Update(update) => {
                if let Event::Session(SessionInfo { worktree: Some(worktree), .. }) = &update.event
                    && self
                        .ui
                        .session
                        .info
                        .as_ref()
                        .is_none_or(|earlier| earlier.worktree.as_ref() != Some(worktree))
                {
                    screens::worktree::announce(&mut self.ui, worktree);
                }
                self.apply(&update);
                self.react(update.event);
            }
            Message::Response { id, outcome } => self.ui.take_response(id, outcome),
            Message::Snapshot { .. } | Message::Callback { .. } | Message::CallbackCancelled(_) => {}
        }
    }

    fn react(&mut self, event: Event) {
        let ui = &mut self.ui;
        match event {
            Event::Session(_) => {
                let all = commands::all(ui);
                ui.completer.set_commands(all);
            }
            Event::Status(_) => status_line::schedule(ui),
            Event::Preferences(_) => ui.refresh(),
            Event::Switched { how, previous } => {
                let title = match how {
                    Switch::Clear => "New conversation",
                    Switch::Resume(_) => "Resumed",
                    Switch::Fork { .. } => "Going on in a copy",
                    Switch::Folder(folder) => &format!(
                        "Moved to {}",
                        nibiru_host::file::shown_briefly(&folder, None, &ui.folders().home)
                    ),
                };
                let title = title.to_owned();
                let way_back = previous.map(|id| format!("/resume {id} goes back.")).unwrap_or_default();
                ui.print(move |area| {
                    [area.heading(&title), area.paragraph(2, &way_back, area.theme.dim)].concat()
                });
            }
            Event::Prompted { id, .. } => ui.forget_prompt(&id),
            Event::Unqueued(id) => ui.give_back(&id),
            Event::TurnEnded(report) => {
                for id in &report.prompts {
                    // One that is still known here was taken up, and interrupted before it entered the conversation.
                    if report.ending == nibiru_protocol::Ending::Interrupted {
                        ui.give_back(id)
                    } else {
                        ui.forget_prompt(id)
                    }
                }
                self.attention.turn_ended(&report, ui);
                ui.refresh();
            }
            Event::Asked(question) => self.ask(question),
            Event::HookEnded(_, result) => ui.effects.extend(result.terminal_sequence.map(Effect::Signal)),
            _ => {}
        }
    }

    fn ask(&mut self, question: Question) {
        let who = match &question.ask {
            Ask::Approval(Approval { call, .. })
            | Ask::Plan(PlanReview { call, .. })
            | Ask::Interview(Interview { call, .. }) => Some(call.tool.as_str()),
            Ask::Network(_) => Some("The sandbox"),
            Ask::Form(form) => Some(form.server.as_str()),
            Ask::Login(_) | Ask::Pause(_) => None,
        };
        if let Some(who) = who {
            self.attention.answer_needed(who, &mut self.ui);
        }
        let id = question.id;
        if let Some(screen) = screens::ask(question, &mut self.ui) {
            self.asks.push(id, screen);
        }
    }
}
