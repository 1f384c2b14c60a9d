//! What a session starts from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use nibiru_config::{Flags, Places};
use nibiru_host::worktree::Worktree;
use nibiru_model::{Effort, Provider};
use nibiru_policy::Mode;
use nibiru_protocol::{SessionInfo, Status};
use nibiru_tools::Tool;
use serde_json::Value;

use super::options::{Front, Options};

/// The launch options. Each `None` leaves the choice to the environment and the settings.
#[derive(Clone)]
#[non_exhaustive]
pub struct Setup {
    pub places: Places,
    /// What decides which configuration loads.
    pub flags: Flags,
    pub options: Options,
    /// A resumed session sends [`Event::History`](crate::Event::History). True for a terminal.
    pub wants_history: bool,
    /// The front end is an editor, and answers [`Event::ReadBuffer`](crate::Event::ReadBuffer).
    pub has_buffers: bool,
    /// Where the prompt includes piped input, the rest of it. Only an `@` there lets a file's secrets through.
    pub unpiped_prompt: Option<String>,

    pub session: SessionChoice,
    /// The id for a new or forked session.
    pub session_id: Option<String>,
    /// Resume into a copy.
    pub fork: bool,
    /// Resume from just after the prompt with this id, or the reply or result with this
    /// [`message_uuid`](crate::message_uuid).
    pub resume_at: Option<String>,
    /// Refuse `resume_at` if it would leave out any prompt but the one with this id.
    pub resume_drops: Option<String>,
    pub title: Option<String>,
    /// When false, the session is deleted as it ends.
    pub keep_session: bool,
    /// Work in a git worktree of this name; an empty name is made up.
    pub worktree: Option<String>,
    /// The worktree that a new session goes on in. Once a session has started, its own.
    pub(crate) current_worktree: Option<Worktree>,

    /// The session that is copied worked in another folder.
    pub(crate) has_moved: bool,
    pub model: Option<String>,
    pub fallback_models: Vec<String>,
    pub effort: Option<Effort>,
    /// In tokens, for models that take a budget; 0 switches thinking off.
    pub thinking_budget: Option<u32>,
    /// Beta features of the Messages API to ask for.
    pub betas: Vec<String>,
    /// The embedded model, which the model name `local` chooses.
    pub local: Option<Arc<dyn Provider>>,

    pub mode: Option<Mode>,
    /// Lets a session that starts in another mode switch to `bypassPermissions`.
    pub allow_bypass: bool,
    pub approver: Approver,

    /// A program that starts by calling [`nibiru_host::sandbox::run_helper_if_asked`], normally this one.
    /// Without it there is no sandbox.
    pub sandbox_helper: Option<PathBuf>,

    /// The prompt profile, in the place of the one for the model's family.
    pub profile: Option<String>,
    /// Narrows the built-in tools.
    pub tools: Option<Vec<String>>,
    /// Narrows the skills that the main conversation's model may use.
    pub skills: Option<Vec<String>>,
    /// Tools of the embedding program.
    pub extra_tools: Vec<Arc<dyn Tool>>,
    /// Hooks of the embedding program.
    pub callback_hooks: Vec<super::CallbackHook>,
    pub opening: super::Opening,
    pub system_prompt: Option<String>,
    pub append_system_prompt: Option<String>,
    /// Run the main conversation as this subagent.
    pub agent: Option<String>,

    /// Wait for an answer to [`Event::Paused`](crate::Event::Paused) before each request and each tool run.
    pub step: bool,
    pub max_turns: Option<u32>,
    pub max_budget_usd: Option<f64>,
    /// The final answer must fit this JSON Schema.
    pub json_schema: Option<Value>,
    /// Is awaited before each turn, and what it gives is held until the turn ends. It makes sessions take turns.
    pub turn_permit: Option<TurnPermit>,
}

pub type TurnPermit = Arc<dyn Fn() -> futures_util::future::BoxFuture<'static, Box<dyn Send>> + Send + Sync>;

/// Who answers when a call needs consent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Approver {
    /// Whoever reads the events.
    Client,
    /// The MCP tool of this full name.
    Tool(String),
    Nobody,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SessionChoice {
    New,
    /// The newest session of the start folder, or a new one if there is none.
    Latest,
    /// By id or title.
    Named(String),
}

impl Setup {
    pub fn new(places: Places, front: Front) -> Self {
        Self {
            places,
            flags: Flags { headless: front != Front::Terminal, ..Flags::default() },
            options: Options::of(front),
            wants_history: front == Front::Terminal,
            has_buffers: false,
            unpiped_prompt: None,
            session: SessionChoice::New,
            session_id: None,
            fork: false,
            resume_at: None,
            resume_drops: None,
            title: None,
            keep_session: true,
            worktree: None,
            current_worktree: None,
            has_moved: false,
            model: None,
            fallback_models: Vec::new(),
            effort: None,
            thinking_budget: None,
            betas: Vec::new(),
            local: None,
            mode: None,
            allow_bypass: false,
            approver: if front == Front::Unattended { Approver::Nobody } else { Approver::Client },
            sandbox_helper: None,
            profile: None,
            tools: None,
            skills: None,
            extra_tools: Vec::new(),
            callback_hooks: Vec::new(),
            opening: Default::default(),
            system_prompt: None,
            append_system_prompt: None,
            agent: None,
            step: false,
            max_turns: None,
            max_budget_usd: None,
            json_schema: None,
            turn_permit: None,
        }
    }

    /// Makes this the set-up of a session that takes over from a running one, as after `/clear`.
    #[doc(hidden)]
    pub fn take_over(&mut self, info: Option<&SessionInfo>, status: Option<&Status>) {
        (self.session_id, self.resume_at, self.resume_drops, self.title) = (None, None, None, None);
        (self.session, self.fork, self.opening) = (SessionChoice::New, false, Default::default());
        self.has_moved = false;
        if let Some(status) = status {
            // The mode that it started in stays within reach.
            self.allow_bypass |= self.mode == Some(Mode::BypassPermissions);
            (self.model, self.effort) = (Some(status.model_name()), status.effort);
            self.mode = Some(status.mode);
        }
        if let Some(info) = info {
            self.worktree = None;
            self.current_worktree = info.worktree.clone();
        }
    }

    /// Makes `folder`, which is `worktree`'s or its main checkout, the start directory.
    #[doc(hidden)]
    pub fn move_to(&mut self, worktree: &Worktree, folder: &Path) -> Result<(), String> {
        let there = Places::find(&self.places.env, folder).map_err(|problem| problem.to_string())?;
        // The yes that was given for one folder is none for another project.
        if self.options.asks_for_trust && self.places.project() != worktree.checkout {
            self.flags.trust &= self.places.project() == there.project();
        }
        self.enter(there, true);
        Ok(())
    }

    /// For `/cd`.
    #[doc(hidden)]
    pub fn change_folder(&mut self, there: Places) {
        self.flags.trust &= self.places.project() == there.project();
        (self.has_moved, self.current_worktree) = (true, None);
        self.enter(there, false);
    }

    fn enter(&mut self, there: Places, is_twin: bool) {
        let folder = &there.start;
        // A relative path on the command line keeps its meaning, unless a worktree has its own such file.
        let typed_at = &self.places.start;
        let anchored = |path: &Path| {
            let has_own = is_twin && !path.starts_with("..") && folder.join(path).exists();
            Some(typed_at.join(path)).filter(|whole| !has_own && whole.exists())
        };
        let flags = &mut self.flags;
        for path in flags.add_dirs.iter_mut().chain(&mut flags.plugin_dirs) {
            if let Some(whole) = anchored(path) {
                *path = whole;
            }
        }
        for argument in flags.settings.iter_mut().chain(&mut flags.mcp_configs) {
            if let Some(whole) = anchored(Path::new(argument)) {
                *argument = whole.to_string_lossy().into_owned();
            }
        }
        self.places = Places { managed_dir: self.places.managed_dir.clone(), ..there };
    }
}
