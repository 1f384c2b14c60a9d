//! All that a screen or a slash command can see and do.

mod completion;
mod paste;
mod prompts;
mod requests;
mod session;

use std::collections::VecDeque;
use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use nibiru_host::{Env, file};
use nibiru_protocol::{Delivery, Folders, Notice, Piece, QuestionId, RequestId, Requests};

use crate::complete::Completer;
use crate::editor::{Editor, History};
use crate::keys::Keymap;
use crate::screen::Screen;
use crate::status_line::StatusLine;
use crate::text::Line;
use crate::transcript::{Chat, Drawing, Tone, note};
use crate::view::Area;

pub(crate) use requests::Held;

/// The longest text that is taken back from an external editor.
const MAX_EDITED_BYTES: u64 = 64 << 20;

/// What to do once something slow has finished.
pub(crate) type Then = Box<dyn FnOnce(&mut Ui)>;

/// What only the app loop can do, because it holds the terminal and the screens.
pub(crate) enum Effect {
    Open(Box<dyn Screen>),
    CloseAll,
    Edit(PathBuf, Then),
    /// A sequence that draws nothing.
    Signal(String),
    Redraw,
    Suspend,
    Exit(Result<crate::Exit, String>),
}

pub(crate) struct Ui {
    pub(crate) session: nibiru_protocol::View,
    /// The launcher's, with what the settings add for a terminal and an editor.
    pub(crate) env: Env,
    pub(crate) options: crate::Options,
    /// The terminal's width at the last frame.
    pub(crate) columns: usize,
    pub(crate) editor: Editor,
    pub(crate) completer: Completer,
    pub(crate) keymap: Keymap,
    pub(crate) status_line: StatusLine,
    pub(crate) link: requests::Link,
    pub(crate) jobs: FuturesUnordered<LocalBoxFuture<'static, Then>>,
    pub(crate) effects: VecDeque<Effect>,
    /// This client's prompts that have not entered the conversation yet.
    sent: Vec<prompts::Sent>,
    /// While a `/` command runs: those of its draft, for the prompt that it may send.
    command_images: Vec<crate::editor::Image>,
    drawings: Vec<Drawing>,
    /// The newest search for paths.
    search: Option<RequestId>,
    is_leaving: bool,
    /// How the prompt that is being sent arrives.
    delivery: Delivery,
    /// How many wait for their answer.
    pub(crate) side_questions: usize,
}

impl Ui {
    pub(crate) fn new(session: nibiru_protocol::View, requests: Requests, env: Env) -> Self {
        let folders = &session.preferences.folders;
        let history = match env.is_on("CLAUDE_CODE_SKIP_PROMPT_HISTORY") {
            true => History::default(),
            false => History::open(folders.nibiru_home.join("history.jsonl"), &folders.project),
        };
        let keybindings =
            [&folders.claude_dir, &folders.nibiru_home].map(|folder| folder.join("keybindings.json"));
        Self {
            columns: 0,
            editor: Editor::new(history),
            completer: Completer::default(),
            keymap: Keymap::new(keybindings),
            status_line: StatusLine::default(),
            link: requests::Link::new(requests),
            jobs: FuturesUnordered::new(),
            effects: VecDeque::new(),
            sent: Vec::new(),
            command_images: Vec::new(),
            drawings: Vec::new(),
            search: None,
            is_leaving: false,
            delivery: Delivery::NextStep,
            side_questions: 0,
            options: crate::Options::default(),
            session,
            env,
        }
    }

    pub(crate) fn folders(&self) -> &Folders {
        &self.session.preferences.folders
    }

    /// The main conversation.
    pub(crate) fn chat(&self) -> Chat<'_> {
        Chat {
            transcript: &self.session.chat,
            folders: self.folders(),
            drawings: &self.drawings,
            session: &self.session,
        }
    }

    pub(crate) fn is_open(&self, id: QuestionId) -> bool {
        self.session.questions.iter().any(|question| question.id == id)
    }

    pub(crate) fn open(&mut self, screen: impl Screen + 'static) {
        self.effects.push_back(Effect::Open(Box::new(screen)));
    }

    pub(crate) fn leave(&mut self, exit: crate::Exit) {
        self.effects.push_back(Effect::Exit(Ok(exit)));
    }

    /// In a worktree, the first call asks what becomes of it.
    pub(crate) fn exit(&mut self) {
        if self.options.is_attached {
            return self.leave(crate::Exit::Detached);
        }
        let has_worktree =
            self.session.is_running && self.session.info.as_ref().is_some_and(|info| info.worktree.is_some());
        if has_worktree && !std::mem::replace(&mut self.is_leaving, true) {
            return crate::screens::worktree::leave(self);
        }
        self.leave(crate::Exit::Ended(0));
    }

    /// Adds a quiet line to the transcript.
    pub(crate) fn say(&mut self, text: impl Into<String>) {
        self.tell([Notice::info(text)]);
    }

    pub(crate) fn warn(&mut self, text: impl Into<String>) {
        self.tell([Notice::warning(text)]);
    }

    pub(crate) fn tell(&mut self, notices: impl IntoIterator<Item = Notice>) {
        for notice in notices {
            self.session.chat.push(Piece::Notice(notice));
        }
    }

    pub(crate) fn complain(&mut self, problem: impl ToString) {
        let problem = problem.to_string();
        self.print(move |area| note(Tone::Error, &problem, area));
    }

    /// Adds anything to the transcript. No line may be wider than the area.
    pub(crate) fn print(&mut self, draw: impl Fn(&Area) -> Vec<Line> + 'static) {
        self.session.chat.push(Piece::Local(self.drawings.len()));
        self.drawings.push(Box::new(draw));
    }

    /// Runs `job` beside the interface.
    pub(crate) fn spawn<T: 'static>(
        &mut self,
        job: impl Future<Output = T> + 'static,
        then: impl FnOnce(&mut Ui, T) + 'static,
    ) {
        self.jobs.push(Box::pin(async {
            let outcome = job.await;
            Box::new(|ui: &mut Ui| then(ui, outcome)) as Then
        }));
    }

    /// Opens a file in the user's editor. `then` runs unless the editor fails.
    pub(crate) fn edit_file(&mut self, path: PathBuf, then: impl FnOnce(&mut Ui) + 'static) {
        self.effects.push_back(Effect::Edit(path, Box::new(then)));
    }

    /// As [`Self::edit_file`], for Markdown that has no file.
    pub(crate) fn edit_text(&mut self, text: &str, then: impl FnOnce(&mut Ui, String) + 'static) {
        let scratch = tempfile::Builder::new().prefix("nibiru-").suffix(".md").tempfile();
        match scratch.and_then(|scratch| std::fs::write(&scratch, text).map(|()| scratch)) {
            Ok(scratch) => self.edit_file(scratch.path().to_owned(), move |ui| {
                match file::read_text(scratch.path(), MAX_EDITED_BYTES) {
                    Ok(text) => then(ui, text.replace("\r\n", "\n").trim_end().to_owned()),
                    Err(error) => ui.complain(format!("Cannot read the edited text: {error}")),
                }
            }),
            Err(error) => self.complain(format!("Cannot make a file for the editor: {error}")),
        }
    }

    /// Follows the preferences, and takes in changed key bindings. It costs a few `stat` calls.
    pub(crate) fn refresh(&mut self) {
        let preferences = &self.session.preferences;
        for (name, value) in &preferences.env {
            self.env.set(name, value);
        }
        if preferences.vim != self.editor.vim_mode().is_some() {
            self.editor.set_vim(preferences.vim);
        }
        for problem in self.keymap.refresh().into_iter().chain(self.editor.take_problem()) {
            self.warn(problem);
        }
    }
}
