//! Where each of the agent's events goes.

use std::sync::Arc;

use nibiru_agent::{Approval, Asking, Consent, Ending, Event, SessionInfo, Subagent, TaskInfo, TaskState};
use nibiru_host::process::Repository;
use tokio::sync::Notify;

use super::{App, EVENTS_AT_ONCE};
use crate::complete::Completer;
use crate::screens::step::Pause;
use crate::transcript::{Block, Tone, Transcript};
use crate::ui::Ui;
use crate::{commands, screens};

pub(super) fn completer(ui: &Ui, changed: &Arc<Notify>) -> Completer {
    let (roots, changed) = (ui.chat.roots.clone(), changed.clone());
    let mut completer = Completer::new(roots.project, Some(roots.home), move || changed.notify_one());
    completer.set_commands(commands::all(ui));
    completer
}

impl App {
    /// Applies `first`, and those that have come behind it.
    pub(super) fn events(&mut self, first: Event) {
        self.event(first);
        for _ in 1..EVENTS_AT_ONCE {
            let Some(event) = self.ui.link.try_next() else { break };
            self.event(event);
        }
    }

    fn event(&mut self, event: Event) {
        let ui = &mut self.ui;
        match event {
            Event::Session(info) => self.session(info),
            Event::Status(status) => {
                self.branch = Repository::around(&status.cwd).and_then(|repository| repository.branch());
                ui.status = Some(status);
                self.status_line.update(ui, self.terminal.size());
            }
            Event::Prompted { id, text, attached } => {
                let at = ui.queued.iter().position(|queued| queued.id == id);
                let folded = at.map(|at| ui.queued.remove(at).folded);
                ui.chat.push(Block::Prompt { text, folded, attached });
            }
            Event::CallEnded(finished) if !ui.chat.has_asked_model() && !ui.own_commands.is_empty() => {
                ui.own_commands.remove(0);
                ui.chat.end_call(finished.result, Block::Shell);
            }
            Event::TurnEnded(report) => {
                if matches!(report.ending, Ending::Failed(_)) {
                    ui.take_all_back();
                }
                ui.queued.retain(|queued| !report.prompts.contains(&queued.id));
                self.attention.turn_ended(&report, ui);
                ui.chat.apply(Event::TurnEnded(report));
                ui.refresh();
            }
            Event::Approval(asking) => self.ask(asking, None),
            Event::Stepped(step) => screens::step::print(&step, None, ui),
            Event::Paused(asking) => self.asks.push(Box::new(Pause::new(asking, None, ui))),
            Event::Elicitation(asking) => {
                self.attention.answer_needed(&asking.question.server, ui);
                self.asks.push(Box::new(screens::mcp_form::Form::new(asking)));
            }
            Event::McpLogin(asking) => {
                // It takes keys at once, so that a pasted code cannot land in the draft.
                let login = screens::mcp_login::Login::new(asking, ui);
                ui.open(login);
            }
            Event::Task(task) => note_task(task, ui),
            Event::Subagent(who, event) => self.subagent_event(who, *event),
            Event::HookEnded(hook, mut result) => {
                ui.effects.extend(result.terminal_sequence.take().map(crate::ui::Effect::Signal));
                ui.chat.apply(Event::HookEnded(hook, result));
            }
            Event::Rewound { prompt } => {
                ui.say("Went back to before the prompt below.");
                if prompt.contains("[Image #") {
                    ui.say("Its images are not in the draft; attach them again.");
                }
                ui.editor.clear();
                ui.editor.set_text(&prompt);
            }
            Event::Unsent(prompts) => ui.take_unsent(prompts),
            Event::Report(report) => {
                ui.on_report.take().into_iter().for_each(|then| then(ui, report.clone()))
            }
            event => ui.chat.apply(event),
        }
    }

    fn session(&mut self, info: SessionInfo) {
        self.ui.follow(&info);
        let moved =
            std::mem::replace(&mut self.ui.chat.roots.project, info.project_dir.clone()) != info.project_dir;
        self.ui.info = Some(info);
        if moved {
            self.completer = completer(&self.ui, &self.completions_changed);
        } else {
            self.completer.set_commands(commands::all(&self.ui));
        }
    }

    fn ask(&mut self, asking: Asking<Approval, Consent>, who: Option<&Subagent>) {
        self.attention.answer_needed(&asking.question.call.tool, &mut self.ui);
        self.asks.push(screens::ask(asking, who, &mut self.ui));
    }

    fn subagent_event(&mut self, who: Subagent, event: Event) {
        let ui = &mut self.ui;
        match event {
            Event::Subagent(inner, event) => self.subagent_event(inner, *event),
            Event::Approval(asking) => self.ask(asking, Some(&who)),
            Event::Stepped(step) => screens::step::print(&step, Some(&who), ui),
            Event::Paused(asking) => self.asks.push(Box::new(Pause::new(asking, Some(&who), ui))),
            Event::Task(task) => note_task(task, ui),
            Event::Notice(mut notice) => {
                notice.text = format!("{}: {}", who.agent_type, notice.text);
                ui.chat.apply(Event::Notice(notice));
            }
            event => {
                let at = ui.subagents.iter().position(|(known, _)| known.id == who.id).unwrap_or_else(|| {
                    ui.subagents.push((who.clone(), Transcript::new(ui.chat.roots.clone())));
                    ui.subagents.len() - 1
                });
                let transcript = &mut ui.subagents[at].1;
                transcript.apply(event);
                ui.chat.show_output(&who.call_id, transcript.latest_step());
            }
        }
    }
}

/// The end of a task is announced, unless its call is still there to show it.
fn note_task(task: TaskInfo, ui: &mut Ui) {
    let ending = match task.state {
        _ if ui.chat.is_running(&task.call_id) => None,
        TaskState::Running => None,
        TaskState::Completed => Some((Tone::Quiet, "has finished")),
        TaskState::Stopped => Some((Tone::Quiet, "was stopped")),
        TaskState::Failed => Some((Tone::Error, "has failed; /tasks shows its output")),
    };
    if let Some((tone, ending)) = ending {
        let kind =
            task.agent_type.as_ref().map_or("Background command".into(), |name| format!("Subagent {name}"));
        ui.chat.note(tone, format!("{kind} \"{}\" {ending}.", task.description));
    }
    match ui.tasks.iter_mut().find(|known| known.id == task.id) {
        Some(known) => *known = task,
        None => ui.tasks.push(task),
    }
}
