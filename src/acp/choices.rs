//! What an editor's menus offer: modes, models, effort and slash commands.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{
    self as acp, SessionConfigOption, SessionConfigOptionCategory as Category,
    SessionConfigSelectOption as Entry,
};
use nibiru_model::{EMBEDDED, Effort};
use nibiru_policy::Mode;
use nibiru_protocol::{Command, PermissionUpdate, SlashCommand, View};

use super::invalid;

pub(super) const MODE: &str = "mode";
const MODEL: &str = "model";
const EFFORT: &str = "effort";
const DEFAULT_EFFORT: &str = "default";

#[derive(Clone, Default, PartialEq)]
pub(super) struct Choices {
    pub mode: Mode,
    modes: Vec<Mode>,
    model: String,
    models: Vec<String>,
    effort: Option<Effort>,
}

impl Choices {
    /// `models` are those that can be chosen besides the session's own.
    pub(super) fn of(view: &View, models: &[String]) -> Self {
        let (Some(info), Some(status)) = (&view.info, &view.status) else { return Self::default() };
        let model =
            if status.model.provider == EMBEDDED { EMBEDDED.into() } else { status.model.qualified_id() };
        let own = (!models.contains(&model)).then(|| model.clone());
        Self {
            mode: status.mode,
            modes: info.modes.clone(),
            model,
            models: own.into_iter().chain(models.iter().cloned()).collect(),
            effort: status.effort,
        }
    }

    pub(super) fn has_mode(&self, mode: Mode) -> bool {
        self.mode == mode || self.modes.contains(&mode)
    }

    pub(super) fn modes(&self) -> acp::SessionModeState {
        let mode = |mode: Mode| {
            let (name, description) = describe(mode);
            acp::SessionMode::new(mode.name(), name).description(description)
        };
        let offered = Mode::ALL.into_iter().filter(|mode| self.has_mode(*mode));
        acp::SessionModeState::new(self.mode.name(), offered.map(mode).collect())
    }

    pub(super) fn options(&self) -> Vec<SessionConfigOption> {
        let modes = self.modes().available_modes.into_iter();
        let modes =
            modes.map(|mode| Entry::new(mode.id.to_string(), mode.name).description(mode.description));
        let models = self.models.iter().map(|name| Entry::new(name.clone(), name));
        let efforts = [DEFAULT_EFFORT].into_iter().chain(Effort::ALL.map(Effort::name));
        let select = |id: &'static str, name: &str, category: Category, current: &str, all: Vec<Entry>| {
            SessionConfigOption::select(id, name, current.to_owned(), all).category(category)
        };
        let effort = self.effort.map_or(DEFAULT_EFFORT, Effort::name);
        let efforts = efforts.map(|name| Entry::new(name, name));
        vec![
            select(MODE, "Mode", Category::Mode, self.mode.name(), modes.collect()),
            select(MODEL, "Model", Category::Model, &self.model, models.collect()),
            select(EFFORT, "Effort", Category::ThoughtLevel, effort, efforts.collect()),
        ]
    }

    pub(super) fn command_to_set(&self, option: &str, value: &str) -> Result<Command, Error> {
        Ok(match option {
            MODE => match value.parse().map_err(invalid)? {
                mode if self.has_mode(mode) => Command::Permit(PermissionUpdate::SetMode(mode)),
                _ => return Err(invalid(format!("{value} mode is not available in this session"))),
            },
            MODEL => Command::SetModel(value.into()),
            EFFORT if value == DEFAULT_EFFORT => Command::SetEffort(None),
            EFFORT => Command::SetEffort(Some(value.parse().map_err(invalid)?)),
            _ => {
                return Err(invalid(format!(
                    "there is no option `{option}`; set {MODE}, {MODEL} or {EFFORT}"
                )));
            }
        })
    }
}

pub(super) fn commands(view: &View) -> acp::AvailableCommandsUpdate {
    let command = |SlashCommand { name, description, argument_hint: hint }: &SlashCommand| {
        let input = acp::AvailableCommandInput::Unstructured(acp::UnstructuredCommandInput::new(hint));
        acp::AvailableCommand::new(name, description).input((!hint.is_empty()).then_some(input))
    };
    acp::AvailableCommandsUpdate::new(view.commands(false).map(command).collect())
}

fn describe(mode: Mode) -> (&'static str, &'static str) {
    match mode {
        Mode::Manual => ("Manual", "Ask before edits and commands"),
        Mode::AcceptEdits => ("Accept edits", "Edit the project's files without asking"),
        Mode::Plan => ("Plan", "Explore and propose a plan, changing nothing"),
        Mode::Auto => ("Auto", "Run commands in the sandbox, and ask rarely"),
        Mode::DontAsk => ("Don't ask", "Deny whatever no rule allows"),
        Mode::BypassPermissions => ("Bypass permissions", "Run every call, unless a rule says otherwise"),
    }
}
