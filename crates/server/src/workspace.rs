//! Where the session works, under which settings, and what the next agent starts from.

use std::sync::Arc;
use std::time::Duration;

use nibiru_agent::Setup;
use nibiru_config::{Config, EditorMode, Places};
use nibiru_protocol::{Command, Folders, Preferences, SessionInfo, StatusLine};

/// The variables that a client's terminal or editor goes by.
const CLIENT_VARIABLES: [&str; 6] = ["NO_COLOR", "TERM", "COLORTERM", "COLORFGBG", "VISUAL", "EDITOR"];
const LONGEST_INTERVAL_SECONDS: f64 = 86_400.0;

pub(crate) struct Workspace {
    /// It follows the session into its worktree.
    pub setup: Setup,
    /// Where nibiru was launched.
    pub launch: Places,
    /// Where `/cd` takes the next agent.
    pub destination: Option<Places>,
    /// For a start that fails there.
    before_move: Option<Setup>,
    /// Loaded when it is first needed, which for most programs is never.
    config: Option<Arc<Config>>,
}

impl Workspace {
    pub(crate) fn new(setup: Setup) -> Self {
        Self { launch: setup.places.clone(), setup, destination: None, before_move: None, config: None }
    }

    /// Call it before each new agent.
    pub(crate) fn move_on(&mut self) {
        self.before_move = self.destination.as_ref().map(|_| self.setup.clone());
        if let Some(there) = self.destination.take() {
            self.setup.change_folder(there);
            (self.launch, self.config) = (self.setup.places.clone(), None);
        }
    }

    pub(crate) fn move_back(&mut self) {
        if let Some(setup) = self.before_move.take() {
            (self.launch, self.setup, self.config) = (setup.places.clone(), setup, None);
        }
    }

    /// As it is on disk. That costs a few `stat` calls.
    pub(crate) fn config(&mut self) -> Arc<Config> {
        self.config.take_if(|config| config.is_stale());
        self.config
            .get_or_insert_with(|| Arc::new(Config::load(&self.setup.places, &self.setup.flags)))
            .clone()
    }

    /// Call it after writing a setting, a key or the folder's trust.
    pub(crate) fn forget_config(&mut self) {
        self.config = None;
    }

    /// Takes the settings of the folder that the agent works in.
    pub(crate) fn follow(&mut self, info: &SessionInfo) -> Result<(), String> {
        if self.setup.places.start == info.project_dir {
            return Ok(());
        }
        self.forget_config();
        self.setup.places = self.launch.clone();
        info.worktree.as_ref().map_or(Ok(()), |worktree| self.setup.move_to(worktree, &info.project_dir))
    }

    /// Keeps what a command has changed for the agents that follow.
    pub(crate) fn remember(&mut self, command: Command) {
        match command {
            Command::SetThinkingBudget(tokens) => self.setup.thinking_budget = tokens,
            Command::SetStepping(on) => self.setup.step = on,
            Command::SetSettings(json) => (self.setup.flags.settings, self.config) = (Some(json), None),
            _ => {}
        }
    }

    pub(crate) fn folders(&self) -> Folders {
        let places = &self.setup.places;
        Folders {
            launch: self.launch.start.clone(),
            start: places.start.clone(),
            project: places.project().to_owned(),
            home: places.home.clone(),
            nibiru_home: places.nibiru_home.clone(),
            claude_dir: places.claude_dir.clone(),
        }
    }

    pub(crate) fn preferences(&mut self) -> Preferences {
        let config = self.config();
        let settings = &config.settings;
        let variable = |name: &str| Some((name.to_owned(), config.child_env.get(name)?.to_owned()));
        let interval =
            |seconds: f64| Duration::try_from_secs_f64(seconds.clamp(1.0, LONGEST_INTERVAL_SECONDS)).ok();
        Preferences {
            theme: settings.theme.clone(),
            verbose: settings.verbose,
            vim: settings.editor_mode == EditorMode::Vim,
            notification_channel: settings.preferred_notif_channel.clone(),
            status_line: settings.status_line.as_ref().map(|line| StatusLine {
                padding: line.padding.into(),
                interval: line.refresh_interval.and_then(interval),
            }),
            announcements: settings.company_announcements.clone(),
            env: CLIENT_VARIABLES.into_iter().filter_map(variable).collect(),
            names_model: self.setup.model.is_some()
                || settings.model.is_some()
                || config.env.get("ANTHROPIC_MODEL").is_some(),
            keeps_session: self.setup.keep_session,
            is_stepping: self.setup.step,
            folders: self.folders(),
        }
    }
}
