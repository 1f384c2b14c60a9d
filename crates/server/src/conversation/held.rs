//! Prompts that wait in the server: for the end of the turn, or behind a `/clear`.

use std::collections::HashSet;

use nibiru_protocol::request::Run;
use nibiru_protocol::{Command, Delivery, Event, Prompt, Queued, Switch};

use super::{Cause, Change, Conversation, Held, State};
use crate::clients::Clients;
use crate::workspace::Workspace;

impl Conversation {
    pub(crate) fn submit(
        &mut self,
        prompt: Prompt,
        shown: Option<String>,
        delivery: Delivery,
        is_clear: bool,
        clients: &mut Clients,
    ) {
        let is_busy = clients.view().chat.is_busy() || !clients.view().queue.is_empty();
        clients.publish(Event::Queued(Queued {
            id: prompt.id.clone(),
            shown: shown.unwrap_or_else(|| prompt.text.clone()),
            is_after_turn: delivery == Delivery::AfterTurn,
        }));
        let is_clearing =
            self.clearing.is_some() || matches!(self.change, Some(Change { cause: Cause::Prompt(_), .. }));
        let holds_back = is_clear || is_clearing || self.held.back().is_some_and(|held| held.holds_back);
        let needs_idle = is_clear || delivery == Delivery::AfterTurn;
        if holds_back || needs_idle {
            self.held.push_back(Held { prompt, is_clear, needs_idle, holds_back });
        } else {
            if delivery == Delivery::Now && is_busy {
                self.send(None, Command::Interrupt);
            }
            self.send(None, Command::Prompt(prompt));
        }
        self.probe_idle();
    }

    /// Only the newest probe counts, since a prompt may have been sent after an earlier one.
    pub(super) fn probe_idle(&mut self) {
        if let State::Running(session) = &self.state
            && !(self.held.is_empty() && self.awaiting_idle.is_empty() && self.clearing.is_none())
        {
            self.last_id += 1;
            session.send(Command::Tracked {
                id: self.last_id.to_string(),
                command: Box::new(Command::AwaitIdle),
            });
            self.idle_probe = Some(self.last_id.to_string());
        }
    }

    /// The agent is idle.
    pub(super) fn go_on(&mut self, workspace: &mut Workspace, clients: &mut Clients) {
        self.idle_probe = None;
        if !matches!(self.state, State::Running(_)) {
            return;
        }
        if let Some(id) = self.clearing.take() {
            self.conclude(Cause::Prompt(id), Ok(Vec::new()), clients);
            return self.release_held();
        }
        match self.held.pop_front() {
            Some(held) if held.is_clear => {
                self.begin_switch(Cause::Prompt(held.prompt.id), Switch::Clear, workspace, clients)
            }
            Some(held) => {
                self.send(None, Command::Prompt(held.prompt));
                self.release_held();
            }
            None => {
                for caller in self.awaiting_idle.drain(..) {
                    clients.respond::<Run>(caller, Ok(None));
                }
            }
        }
    }

    /// Sends the prompts that only waited behind another.
    pub(super) fn release_held(&mut self) {
        while let Some(held) = self.held.pop_front_if(|held| !held.needs_idle && self.clearing.is_none()) {
            self.send(None, Command::Prompt(held.prompt));
        }
        self.probe_idle();
    }

    /// Gives the prompts that the agent has, and will not take any more, back to their senders.
    pub(super) fn drop_sent_prompts(&mut self, clients: &mut Clients) {
        let mut kept: HashSet<&str> = self.held.iter().map(|held| held.prompt.id.as_str()).collect();
        for (_, command) in &self.waiting {
            if let Command::Prompt(prompt) = command {
                kept.insert(&prompt.id);
            }
        }
        let queued = clients.view().queue.iter().map(|queued| queued.id.clone());
        for id in queued.filter(|id| !kept.contains(id.as_str())).collect::<Vec<_>>() {
            if let State::Running(session) = &self.state {
                session.send(Command::Withdraw(id.clone()));
            }
            clients.publish(Event::Unqueued(id));
        }
    }
}
