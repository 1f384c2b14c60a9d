//! A session as every client sees it, and the one reducer that keeps it current.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    BuiltInCommand, Event, Message, Piece, Preferences, Question, Queued, SessionInfo, SlashCommand, Status,
    Subagent, TaskInfo, TaskState, Transcript, Update,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Of the last update that it holds.
    pub sequence: u64,
    /// `None` until the agent has started, as is `status`.
    pub info: Option<SessionInfo>,
    pub status: Option<Status>,
    /// False before the first agent has started, and between two.
    pub is_running: bool,
    /// Empty until a client with screens attaches.
    pub preferences: Preferences,
    pub built_in_commands: Vec<BuiltInCommand>,
    pub chat: Transcript,
    pub subagents: Vec<(Subagent, Transcript)>,
    /// Background commands and subagents, oldest first.
    pub tasks: Vec<TaskInfo>,
    pub queue: Vec<Queued>,
    /// The `!` commands that have not ended yet.
    pub own_commands: Vec<String>,
    /// Those that are open, oldest first.
    pub questions: Vec<Question>,
}

impl View {
    /// Takes a snapshot or an update. Any other message leaves it as it is.
    pub fn follow(&mut self, message: &Message) {
        match message {
            Message::Snapshot { view, .. } => self.clone_from(view),
            Message::Update(update) => self.apply(update),
            _ => {}
        }
    }

    pub fn apply(&mut self, update: &Update) {
        self.sequence = update.sequence;
        let (time, info) = (update.time, self.info.as_ref());
        match &update.event {
            Event::Session(info) => (self.info, self.is_running) = (Some(info.clone()), true),
            Event::Status(status) => self.status = Some(status.clone()),
            Event::Preferences(preferences) => self.preferences = preferences.clone(),
            Event::Closed => {
                self.is_running = false;
                self.chat = self.chat.emptied();
                self.subagents.clear();
                self.tasks.clear();
                self.own_commands.clear();
            }
            Event::Queued(queued) => self.queue.push(queued.clone()),
            Event::Unqueued(id) => self.queue.retain(|queued| queued.id != *id),
            Event::CommandQueued(command) => self.own_commands.push(command.clone()),
            Event::Prompted { id, text, attached } => {
                let at = self.queue.iter().position(|queued| queued.id == *id);
                let folded = at.map(|at| self.queue.remove(at).shown).filter(|shown| shown != text);
                self.chat.push(Piece::Prompt { text: text.clone(), folded, attached: attached.clone() });
            }
            Event::CallEnded(finished)
                if finished.result.call_id.starts_with(crate::ResultRecord::OWN_COMMAND) =>
            {
                if let Some(at) =
                    self.own_commands.iter().position(|command| *command == finished.result.subject)
                {
                    self.own_commands.remove(at);
                }
                self.chat.end_call(&finished.result, Piece::Shell);
            }
            Event::TurnEnded(report) => {
                self.queue.retain(|queued| !report.prompts.contains(&queued.id));
                self.chat.apply(&update.event, time, info);
            }
            Event::Asked(question) => self.questions.push(question.clone()),
            Event::Settled(id) => self.questions.retain(|question| question.id != *id),
            Event::Task(task) => self.change_task(task),
            Event::Subagent(who, event) => self.apply_to_subagent(who, event, time),
            event => self.chat.apply(event, time, info),
        }
    }

    /// What the user can type: nibiru's own commands, and then the skills that those do not hide.
    pub fn commands(&self, has_screens: bool) -> impl Iterator<Item = &SlashCommand> {
        let own = self.built_in_commands.iter().filter(move |own| has_screens || own.works_as_prompt);
        let hiding = own.clone();
        let skills = self.info.iter().flat_map(|info| &info.commands);
        own.map(|own| &own.command)
            .chain(skills.filter(move |skill| !hiding.clone().any(|own| own.is_named(&skill.name))))
    }

    /// A subagent's model and tokens, and whether it waits for an answer.
    pub fn subagent_facts(&self, id: &str) -> Vec<String> {
        let chat = self.subagents.iter().find(|(who, _)| who.id == id).map(|(_, chat)| chat);
        let reply = chat.and_then(|chat| chat.last_reply.as_ref());
        let mut facts = reply.map_or_else(Vec::new, |(model, tokens)| {
            vec![model.clone(), format!("{} tokens", crate::words::tokens(*tokens))]
        });
        let waits =
            self.questions.iter().any(|question| question.asker.as_ref().is_some_and(|who| who.id == id));
        facts.extend(waits.then(|| "waiting for you".into()));
        facts
    }

    fn apply_to_subagent(&mut self, who: &Subagent, event: &Event, time: Timestamp) {
        match event {
            Event::Stepped(step) => self.chat.push(Piece::step(step, Some(who))),
            event => {
                let at =
                    self.subagents.iter().position(|(known, _)| known.id == who.id).unwrap_or_else(|| {
                        self.subagents.push((who.clone(), self.chat.emptied()));
                        self.subagents.len() - 1
                    });
                // One that goes on with its work has been started by another call.
                let (known, transcript) = &mut self.subagents[at];
                known.clone_from(who);
                transcript.apply(event, time, self.info.as_ref());
            }
        }
    }

    /// The end of a task is announced, unless its call is still there to show it.
    fn change_task(&mut self, task: &TaskInfo) {
        if task.state != TaskState::Running && !self.chat.running().iter().any(|call| call.id == task.call_id)
        {
            self.chat.push(Piece::TaskEnded(task.clone()));
        }
        match self.tasks.iter_mut().find(|known| known.id == task.id) {
            Some(known) => known.clone_from(task),
            None => self.tasks.push(task.clone()),
        }
    }
}
