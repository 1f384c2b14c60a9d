//! All that a screen or a slash command can see and do.

mod paste;
mod prompts;
mod session;

use std::collections::VecDeque;
use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use nibiru_agent::{Command, Query, Report, SessionInfo, Setup, Status, Subagent, TaskInfo};
use nibiru_config::{Config, EditorMode, Places};
use nibiru_host::file;

use crate::editor::{Editor, History};
use crate::keys::Keymap;
use crate::screen::Screen;
use crate::text::Line;
use crate::transcript::{Block, Roots, Tone, Transcript};
use crate::view::Area;
pub(crate) use prompts::Queued;
pub(crate) use session::Link;

/// The longest text that is taken back from an external editor.
const MAX_EDITED_BYTES: u64 = 64 << 20;

/// What to do once something slow has finished.
pub(crate) type Then = Box<dyn FnOnce(&mut Ui)>;
type OnReport = Box<dyn FnOnce(&mut Ui, Report)>;

/// What only the app loop can do, because it holds the terminal and the screens.
pub(crate) enum Effect {
    Open(Box<dyn Screen>),
    Edit(PathBuf, Then),
    /// A sequence that draws nothing.
    Signal(String),
    Redraw,
    Suspend,
    Exit(Result<u8, String>),
}

pub(crate) struct Ui {
    /// What the next session starts from.
    pub(crate) setup: Setup,
    /// Where nibiru was launched. `setup` and `config` follow the session into its worktree.
    pub(crate) launch: Places,
    pub(crate) config: Config,
    /// `None` until the session has started, as is `status`.
    pub(crate) info: Option<SessionInfo>,
    pub(crate) status: Option<Status>,
    pub(crate) chat: Transcript,
    pub(crate) subagents: Vec<(Subagent, Transcript)>,
    /// Background commands and subagents, oldest first.
    pub(crate) tasks: Vec<TaskInfo>,
    pub(crate) editor: Editor,
    pub(crate) keymap: Keymap,
    /// Prompts that have been sent, but have not entered the conversation yet.
    pub(crate) queued: Vec<Queued>,
    /// The `!` commands that have not ended yet.
    pub(crate) own_commands: Vec<String>,
    /// While a `/` command runs: those of its draft, for the prompt that it may send.
    command_images: Vec<crate::editor::Image>,
    pub(crate) link: Link,
    pub(crate) jobs: FuturesUnordered<LocalBoxFuture<'static, Then>>,
    pub(crate) effects: VecDeque<Effect>,
    pub(crate) on_report: Option<OnReport>,
    is_leaving: bool,
}

impl Ui {
    pub(crate) fn new(setup: Setup) -> Self {
        let places = &setup.places;
        let history = match setup.places.env.is_on("CLAUDE_CODE_SKIP_PROMPT_HISTORY") {
            true => History::default(),
            false => History::open(places.nibiru_home.join("history.jsonl"), places.project()),
        };
        let keybindings =
            [&places.claude_dir, &places.nibiru_home].map(|folder| folder.join("keybindings.json"));
        Self {
            config: Config::load(places, &setup.flags),
            info: None,
            status: None,
            chat: Transcript::new(Roots { project: places.start.clone(), home: places.home.clone() }),
            subagents: Vec::new(),
            tasks: Vec::new(),
            editor: Editor::new(history),
            keymap: Keymap::new(keybindings),
            queued: Vec::new(),
            own_commands: Vec::new(),
            command_images: Vec::new(),
            link: Link::default(),
            jobs: FuturesUnordered::new(),
            effects: VecDeque::new(),
            on_report: None,
            is_leaving: false,
            launch: places.clone(),
            setup,
        }
    }

    pub(crate) fn open(&mut self, screen: impl Screen + 'static) {
        self.effects.push_back(Effect::Open(Box::new(screen)));
    }

    /// In a worktree, the first call asks what becomes of it.
    pub(crate) fn exit(&mut self) {
        let has_worktree =
            self.link.is_running() && self.info.as_ref().is_some_and(|info| info.worktree.is_some());
        if has_worktree && !std::mem::replace(&mut self.is_leaving, true) {
            return crate::screens::worktree::leave(self);
        }
        self.effects.push_back(Effect::Exit(Ok(0)));
    }

    /// Adds a quiet line to the transcript.
    pub(crate) fn say(&mut self, text: impl Into<String>) {
        self.chat.note(Tone::Quiet, text);
    }

    pub(crate) fn complain(&mut self, problem: impl ToString) {
        self.chat.note(Tone::Error, problem.to_string());
    }

    /// Adds anything to the transcript. No line may be wider than the area.
    pub(crate) fn print(&mut self, draw: impl Fn(&Area) -> Vec<Line> + 'static) {
        self.chat.push(Block::Drawn(Box::new(draw)));
    }

    /// Asks the agent. `then` gets the next report, unless another query has been made by then.
    pub(crate) fn query(&mut self, query: Query, then: impl FnOnce(&mut Ui, Report) + 'static) {
        self.on_report = Some(Box::new(then));
        self.send(Command::Query(query));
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

    /// Runs `work` on another thread.
    pub(crate) fn spawn_blocking<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Ui, T) + 'static,
    ) {
        self.spawn(tokio::task::spawn_blocking(work), |ui, outcome| match outcome {
            Ok(outcome) => then(ui, outcome),
            Err(error) => ui.complain(error),
        });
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

    /// Call it after writing a setting, a key or the folder's trust.
    pub(crate) fn reload_config(&mut self) {
        self.config = Config::load(&self.setup.places, &self.setup.flags);
        self.refresh();
    }

    /// Takes in what has changed on disk. It costs a few `stat` calls.
    pub(crate) fn refresh(&mut self) {
        if self.config.is_stale() {
            self.config = self.config.reload();
        }
        let vim = self.config.settings.editor_mode == EditorMode::Vim;
        if vim != self.editor.vim_mode().is_some() {
            self.editor.set_vim(vim);
        }
        for problem in self.keymap.refresh().into_iter().chain(self.editor.take_problem()) {
            self.chat.note(Tone::Warning, problem);
        }
    }

    /// A path as the user typed it.
    pub(crate) fn resolve(&self, typed: &str) -> PathBuf {
        nibiru_host::file::located(typed, &self.chat.roots.project, &self.setup.places.home)
    }
}
