//! The slash commands that the terminal handles itself. Any other `/name` is the agent's to expand.

mod elsewhere;
mod export;
mod reports;
mod session;

pub(crate) use self::elsewhere::complaint;
use crate::complete::Command;
use crate::screens;
use crate::ui::Ui;

struct Builtin {
    /// The name, then its aliases.
    names: &'static [&'static str],
    /// `<needed>` or `[optional]`.
    hint: &'static str,
    about: &'static str,
    /// Takes the text after the name, trimmed.
    run: fn(&mut Ui, &str),
}

const fn builtin(
    names: &'static [&'static str],
    hint: &'static str,
    about: &'static str,
    run: fn(&mut Ui, &str),
) -> Builtin {
    Builtin { names, hint, about, run }
}

#[rustfmt::skip]
const BUILTINS: &[Builtin] = &[
    builtin(&["help"], "", "List keys and commands", screens::help::help),
    builtin(&["clear", "new", "reset"], "", "Start a new conversation", session::clear),
    builtin(&["compact"], "[focus]", "Summarise the conversation to free the window", session::compact),
    builtin(&["resume", "continue"], "[id or title]", "Go on with an earlier session", screens::resume::open),
    builtin(&["rewind", "undo", "checkpoint"], "", "Take files or the conversation back to an earlier prompt", screens::rewind::open),
    builtin(&["redo"], "", "Take back the last rewind of files", screens::rewind::redo),
    builtin(&["branches"], "", "Return to a conversation that was rewound", screens::rewind::branches),
    builtin(&["branch", "fork"], "[title]", "Go on in a copy of this conversation", session::branch),
    builtin(&["rename"], "[title]", "Give this session a title", session::rename),
    builtin(&["model"], "[name]", "Choose the model", screens::model::model),
    builtin(&["effort"], "[level]", "Choose how hard the model thinks", screens::model::effort),
    builtin(&["plan"], "[task]", "Plan before changing anything", session::plan),
    builtin(&["diff"], "", "Show what the agent has changed", reports::diff),
    builtin(&["tasks", "bashes"], "", "Watch, steer or stop background commands and subagents", screens::tasks::open),
    builtin(&["context"], "", "Show what fills the model's window", screens::context::open),
    builtin(&["inspect"], "[diff N | request N | find TEXT | html]", "See what the model was sent, and why each call ran", screens::inspect::open),
    builtin(&["cost"], "", "Show this session's tokens and cost by model", reports::cost),
    builtin(&["usage", "stats"], "[days]", "Show all sessions' tokens and cost by day, project and model", screens::usage::open),
    builtin(&["step"], "", "Pause before each request and tool run, or stop doing so", screens::step::toggle),
    builtin(&["status"], "", "Show the session, model and folders", reports::status),
    builtin(&["copy"], "[n]", "Copy the last answer, or the nth from the end", export::copy),
    builtin(&["export"], "[file]", "Save the conversation as Markdown", export::export),
    builtin(&["add-dir"], "<path>", "Let the agent work in another folder too", session::add_dir),
    builtin(&["permissions", "allowed-tools"], "", "See, add, remove and try rules; see what was refused", screens::permissions::open),
    builtin(&["trust"], "", "Review what is held back of this folder's set-up", screens::trust::open),
    builtin(&["config", "settings"], "[key=value]", "See and change settings", screens::config::open),
    builtin(&["memory"], "", "See, edit or switch off instructions and notes", screens::memory::open),
    builtin(&["skills"], "", "See, edit or switch off skills and commands", screens::skills::open),
    builtin(&["agents"], "", "See, edit or make subagents", screens::agents::open),
    builtin(&["mcp"], "[action server]", "See, reconnect, log in to or disable MCP servers", screens::mcp::open),
    builtin(&["hooks"], "", "See the hooks and their last runs", screens::hooks::open),
    builtin(&["plugin", "plugins"], "[action name]", "Install, switch or remove plugins", screens::plugin::open),
    builtin(&["doctor"], "", "Show all that is loaded, and what is wrong with it", screens::doctor::open),
    builtin(&["keybindings"], "", "List the actions that keys can be bound to", screens::help::keybindings),
    builtin(&["login"], "", "Sign in, or add a provider's key", screens::login::login),
    builtin(&["logout"], "", "Sign out, or forget a stored key", screens::login::logout),
    builtin(&["exit", "quit"], "", "Leave nibiru", |ui, _| ui.exit()),
];

/// Runs `text` if it is one of the terminal's commands, and returns whether it was.
pub(crate) fn run(text: &str, ui: &mut Ui) -> bool {
    let found = split(text).and_then(|(name, arguments)| Some((find(name)?, arguments)));
    found.inspect(|(builtin, arguments)| (builtin.run)(ui, arguments)).is_some()
}

/// The name in `text`, if it looks like a command and there is none of that name.
pub(crate) fn unknown<'a>(text: &'a str, ui: &Ui) -> Option<&'a str> {
    let (name, _) = split(text)?;
    let is_skill = ui
        .info
        .as_ref()?
        .commands
        .iter()
        .any(|skill| skill.name == name || skill.name.ends_with(&format!(":{name}")));
    let is_path = name.contains('/') || std::path::Path::new("/").join(name).exists();
    // The agent's list is as of its last step.
    let is_new = || nibiru_config::Skills::load(&ui.config.reload(), &[]).find(name).is_some();
    (find(name).is_none() && !is_skill && !is_path && !is_new()).then_some(name)
}

/// The terminal's commands, then the agent's.
pub(crate) fn listed(ui: &Ui) -> Vec<Command> {
    let own = BUILTINS.iter().map(|builtin| builtin.offered(builtin.names[0], builtin.about));
    let skills = ui.info.iter().flat_map(|info| &info.commands).filter(|skill| find(&skill.name).is_none());
    let skills = skills.map(|skill| Command {
        name: skill.name.clone(),
        hint: skill.argument_hint.clone(),
        description: skill.description.lines().next().unwrap_or_default().to_owned(),
    });
    own.chain(skills).collect()
}

/// As [`listed`], with the aliases.
pub(crate) fn all(ui: &Ui) -> Vec<Command> {
    let aliases = BUILTINS.iter().flat_map(|builtin| {
        builtin.names[1..]
            .iter()
            .map(|alias| builtin.offered(alias, &format!("The same as /{}", builtin.names[0])))
    });
    listed(ui).into_iter().chain(aliases).collect()
}

impl Builtin {
    fn offered(&self, name: &str, description: &str) -> Command {
        Command { name: name.to_owned(), hint: self.hint.to_owned(), description: description.to_owned() }
    }
}

fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.names.contains(&name))
}

fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('/')?;
    let (name, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some((name, arguments.trim()))
}
