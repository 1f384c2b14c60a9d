//! Every session on one screen, with those that need the user first.

mod merge;
mod rows;

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_protocol::request::{ActOnJob, ListJobs, StartJob};
use nibiru_protocol::{Job, JobAction, JobState, Row};

use crate::Exit;
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker, Screen};
use crate::ui::Ui;
use crate::view::{Area, View};

/// What responses change, while the screen is open.
#[derive(Default)]
struct Shared {
    /// `None` until the first list has come.
    jobs: Option<Vec<Job>>,
    /// What the last action has led to.
    message: String,
}

type Board = Rc<RefCell<Shared>>;

#[derive(Default)]
struct Dashboard {
    board: Board,
    /// By id, since rows move as their sessions do.
    selected: Option<String>,
    is_peeking: bool,
    /// The selected job as it was last drawn. Keys act on what the user has seen.
    shown: Option<Job>,
}

pub(crate) fn open(ui: &mut Ui, _: &str) {
    let dashboard = Dashboard::default();
    follow(ui, Rc::downgrade(&dashboard.board), None);
    ui.open(dashboard);
}

/// The server answers only once something has changed, so nothing here runs on a timer.
fn follow(ui: &mut Ui, board: Weak<RefCell<Shared>>, known: Option<Vec<Job>>) {
    ui.request_in_background(ListJobs { known }, move |ui, jobs| {
        if let Some((shared, jobs)) = board.upgrade().zip(jobs.ok()) {
            shared.borrow_mut().jobs = Some(jobs.clone());
            follow(ui, board, Some(jobs));
        }
    });
}

fn act(ui: &mut Ui, board: &Board, id: &str, action: JobAction, done: &'static str) {
    let board = board.clone();
    ui.request_in_background(ActOnJob { id: id.into(), action }, move |_, outcome| {
        board.borrow_mut().message = outcome.map_or_else(|error| error.to_string(), |()| done.into());
    });
}

impl Dashboard {
    fn step(&mut self, by: isize) {
        let shared = self.board.borrow();
        let jobs = shared.jobs.as_deref().unwrap_or_default();
        let at = jobs.iter().position(|job| Some(&job.id) == self.selected.as_ref()).unwrap_or_default();
        self.selected = jobs.get(at.saturating_add_signed(by)).or(jobs.last()).map(|job| job.id.clone());
        self.shown = None;
    }

    fn start(&self, ui: &mut Ui) {
        let about = format!("It runs in the background, in {}.", ui.folders().show(&ui.folders().launch));
        let request = |prompt: &str| StartJob { prompt: prompt.into() };
        ui.open(Entry::requesting("New session", about, Field::default(), request, |_, _, _| Flow::Close));
    }

    fn reply(&self, job: &Job, ui: &mut Ui) {
        let (board, id, question) = (self.board.clone(), job.id.clone(), job.detail.clone());
        let is_choice = job.asks_for_a_choice();
        let is_blocked = job.state == JobState::Blocked;
        let about = match () {
            () if is_choice => question.clone(),
            () if is_blocked => "This says no, and tells it what to do instead.".into(),
            () => "It arrives at the session's next step.".into(),
        };
        ui.open(Entry::new(format!("Reply to {}", job.label()), about, Field::default(), move |ui, text| {
            let answer =
                JobAction::Answer { allow: is_choice, note: text.into(), question: Some(question.clone()) };
            act(ui, &board, &id, if is_blocked { answer } else { JobAction::Send(text.into()) }, "Sent.");
            Ok(Flow::Close)
        }));
    }

    fn remove(&self, job: &Job, ui: &mut Ui) {
        let (board, id) = (self.board.clone(), job.id.clone());
        ui.request_in_background(
            ActOnJob { id: id.clone(), action: JobAction::Remove { discard: false } },
            move |ui, outcome| {
                let Err(refusal) = outcome else { return };
                let rows = [Row::new(false, "Keep it"), Row::new(true, "Remove it, and lose that work")];
                let picker = Picker::new("Remove the session?", List::menu(rows), move |ui, discard| {
                    if *discard {
                        act(ui, &board, &id, JobAction::Remove { discard: true }, "Removed.");
                    }
                    Flow::Close
                });
                ui.open(picker.about(refusal.to_string()));
            },
        );
    }

    fn command(&mut self, job: &Job, key: KeyCode, ui: &mut Ui) -> Flow {
        let is_own = ui.session.info.as_ref().is_some_and(|info| job.session_id.as_ref() == Some(&info.id));
        let answer =
            |allow| JobAction::Answer { allow, note: String::new(), question: Some(job.detail.clone()) };
        match key {
            KeyCode::Enter | KeyCode::Right if is_own => return Flow::Close,
            KeyCode::Enter | KeyCode::Right => ui.leave(Exit::Attach(job.id.clone())),
            KeyCode::Char('y') if job.asks_for_a_choice() => self.reply(job, ui),
            KeyCode::Char('y') if job.state == JobState::Blocked => {
                act(ui, &self.board, &job.id, answer(true), "Allowed.")
            }
            KeyCode::Char('n') if job.state == JobState::Blocked => {
                act(ui, &self.board, &job.id, answer(false), "Denied.")
            }
            KeyCode::Char('r') => self.reply(job, ui),
            KeyCode::Char('d') => merge::review(ui, &self.board, job),
            KeyCode::Char('m') => merge::offer(ui, &self.board, job),
            KeyCode::Char('x') if is_own => {
                self.board.borrow_mut().message = "That is this session. /stop ends it.".into()
            }
            KeyCode::Char('x')
                if job.state.is_busy() || job.state == JobState::Blocked || !job.is_background =>
            {
                act(ui, &self.board, &job.id, JobAction::Stop, "Stopped.");
            }
            KeyCode::Char('x') => self.remove(job, ui),
            _ => {}
        }
        Flow::Stay
    }
}

impl Screen for Dashboard {
    fn view(&mut self, ui: &Ui, area: &Area) -> View {
        let shared = self.board.borrow();
        let jobs = shared.jobs.as_deref().unwrap_or_default();
        let current = jobs.iter().find(|job| Some(&job.id) == self.selected.as_ref()).or(jobs.first());
        (self.selected, self.shown) = (current.map(|job| job.id.clone()), current.cloned());
        rows::Page {
            jobs: shared.jobs.as_deref(),
            current,
            message: &shared.message,
            is_peeking: self.is_peeking,
        }
        .view(ui, area)
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        self.board.borrow_mut().message.clear();
        match key.code {
            KeyCode::Esc | KeyCode::Char(' ') if self.is_peeking => self.is_peeking = false,
            KeyCode::Esc | KeyCode::Char('q') if ui.options.is_dashboard => ui.exit(),
            KeyCode::Esc | KeyCode::Char('q') => return Flow::Close,
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::Char(' ') => self.is_peeking = true,
            KeyCode::Char('s') => self.start(ui),
            code => return self.shown.clone().map_or(Flow::Stay, |job| self.command(&job, code, ui)),
        }
        Flow::Stay
    }

    fn is_full_screen(&self) -> bool {
        true
    }
}
