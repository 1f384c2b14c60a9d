//! The one table of nibiru's own slash commands. Any other `/name` is a skill or an MCP prompt, for the agent to expand.

use std::path::Path;
use std::sync::Arc;

use nibiru_config::{Config, Skills};
use nibiru_protocol::{BuiltIn, BuiltInCommand, RequestError, Screen, SlashCommand, View};

use crate::elsewhere;

/// What a command does when it arrives as a prompt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AsPrompt {
    Clear,
    Run(BuiltIn),
}

struct Entry {
    /// The name, then its aliases.
    names: &'static [&'static str],
    /// `<needed>` or `[optional]`.
    hint: &'static str,
    about: &'static str,
    screen: Option<Screen>,
    as_prompt: Option<AsPrompt>,
}

const fn entry(
    names: &'static [&'static str],
    hint: &'static str,
    about: &'static str,
    screen: Option<Screen>,
) -> Entry {
    Entry { names, hint, about, screen, as_prompt: None }
}

impl Entry {
    /// Makes it work without a screen too.
    const fn or(self, as_prompt: AsPrompt) -> Self {
        Self { as_prompt: Some(as_prompt), ..self }
    }
}

#[rustfmt::skip]
const TABLE: &[Entry] = &[
    entry(&["help"], "", "List keys and commands", Some(Screen::Help)),
    entry(&["clear", "new", "reset"], "", "Start a new conversation", Some(Screen::Clear)).or(AsPrompt::Clear),
    entry(&["compact"], "[focus]", "Summarise the conversation to free the window", None).or(AsPrompt::Run(BuiltIn::Compact)),
    entry(&["resume", "continue"], "[id or title]", "Resume an earlier session", Some(Screen::Resume)),
    entry(&["rewind", "undo", "checkpoint"], "", "Take files or the conversation back to an earlier prompt", Some(Screen::Rewind)),
    entry(&["redo"], "", "Take back the last rewind of files", Some(Screen::Redo)),
    entry(&["branches"], "", "Return to a conversation that was rewound", Some(Screen::Branches)),
    entry(&["branch", "fork"], "[title]", "Continue in a copy of this conversation", Some(Screen::Branch)),
    entry(&["rename"], "[title]", "Give this session a title", Some(Screen::Rename)),
    entry(&["model"], "[name]", "Choose the model", Some(Screen::Model)).or(AsPrompt::Run(BuiltIn::Model)),
    entry(&["effort"], "[level]", "Choose how hard the model thinks", Some(Screen::Effort)),
    entry(&["plan"], "[task]", "Plan before changing anything", Some(Screen::Plan)),
    entry(&["goal"], "[condition] [--until command]", "Keep working until a condition is met", None).or(AsPrompt::Run(BuiltIn::Goal)),
    entry(&["loop"], "[interval prompt | stop]", "Repeat a prompt between turns", None).or(AsPrompt::Run(BuiltIn::Loop)),
    entry(&["diff"], "", "Review changes: comment, revert and stage", Some(Screen::Diff)),
    entry(&["review"], "[branch, commit, pull request or path]", "Have the model review a change", Some(Screen::Review)),
    entry(&["btw"], "<question>", "Ask a side question, which the conversation does not keep", Some(Screen::Btw)),
    entry(&["cd"], "<path>", "Move this session to another folder", Some(Screen::Cd)),
    entry(&["tasks", "bashes"], "", "Watch, steer or stop background commands and subagents", Some(Screen::Tasks)),
    entry(&["context"], "", "Show what fills the model's window", Some(Screen::Context)).or(AsPrompt::Run(BuiltIn::Context)),
    entry(&["inspect"], "[diff N | request N | find TEXT | html]", "See what the model was sent, and why each call ran", Some(Screen::Inspect)),
    entry(&["cost"], "", "Show this session's tokens and cost by model", Some(Screen::Cost)).or(AsPrompt::Run(BuiltIn::Cost)),
    entry(&["usage", "stats"], "[days]", "Show all sessions' tokens and cost by day, project and model", Some(Screen::Usage)).or(AsPrompt::Run(BuiltIn::Cost)),
    entry(&["step"], "", "Pause before each request and tool run, or stop doing so", Some(Screen::Step)),
    entry(&["status"], "", "Show the session, model and folders", Some(Screen::Status)),
    entry(&["copy"], "[n]", "Copy the last answer, or the nth from the end", Some(Screen::Copy)),
    entry(&["export"], "[file]", "Save the conversation as Markdown", Some(Screen::Export)),
    entry(&["add-dir"], "<path>", "Let the agent work in another folder too", Some(Screen::AddDir)),
    entry(&["permissions", "allowed-tools"], "", "See, add, remove and try rules; see what was refused", Some(Screen::Permissions)),
    entry(&["trust"], "", "Review this folder's set-up, and trust it", Some(Screen::Trust)),
    entry(&["config", "settings"], "[key=value]", "See and change settings", Some(Screen::Config)),
    entry(&["memory"], "", "See, edit or switch off instructions and notes", Some(Screen::Memory)),
    entry(&["skills"], "", "See, edit or switch off skills and commands", Some(Screen::Skills)),
    entry(&["agents"], "", "See, edit or make subagents", Some(Screen::Agents)),
    entry(&["mcp"], "[action server]", "See, reconnect, log in to or disable MCP servers", Some(Screen::Mcp)),
    entry(&["hooks"], "", "See the hooks and their last runs", Some(Screen::Hooks)),
    entry(&["plugin", "plugins"], "[action name]", "Install, enable or remove plugins", Some(Screen::Plugin)),
    entry(&["doctor"], "", "Show what is loaded, and what is wrong with it", Some(Screen::Doctor)),
    entry(&["keybindings"], "", "List the actions that keys can be bound to", Some(Screen::Keybindings)),
    entry(&["login"], "", "Sign in, or add a provider's key", Some(Screen::Login)),
    entry(&["logout"], "", "Sign out, or forget a stored key", Some(Screen::Logout)),
    entry(&["bg", "background"], "[prompt]", "Send this session to the background", Some(Screen::Background)),
    entry(&["sessions", "dashboard"], "", "See, answer and merge all your sessions", Some(Screen::Dashboard)),
    entry(&["app"], "", "Open this session in the browser", Some(Screen::App)),
    entry(&["stop"], "", "End this session, even if you have only attached to it", Some(Screen::Stop)),
    entry(&["exit", "quit"], "", "Leave nibiru", Some(Screen::Exit)),
];

pub(crate) fn list() -> Vec<BuiltInCommand> {
    let describe = |entry: &Entry| BuiltInCommand {
        command: SlashCommand {
            name: entry.names[0].into(),
            description: entry.about.into(),
            argument_hint: entry.hint.into(),
        },
        aliases: entry.names[1..].iter().map(|alias| alias.to_string()).collect(),
        screen: entry.screen,
        works_as_prompt: entry.as_prompt.is_some(),
    };
    TABLE.iter().map(describe).collect()
}

pub(crate) fn as_prompt(name: &str) -> Option<AsPrompt> {
    TABLE.iter().find(|entry| entry.names.contains(&name))?.as_prompt
}

/// A person who types a name that means nothing is told so. `config` is asked only if the view does not know it.
pub(crate) fn require(
    name: &str,
    view: &View,
    config: impl FnOnce() -> Arc<Config>,
) -> Result<(), RequestError> {
    let Some(info) = &view.info else { return Ok(()) };
    let is_skill = |skill: &SlashCommand| skill.name == name || skill.name.ends_with(&format!(":{name}"));
    let is_path = name.contains('/') || Path::new("/").join(name).exists();
    // The agent's list is as of its last step.
    let is_new = || Skills::load(&config(), &[]).find(name).is_some();
    if info.commands.iter().any(is_skill) || is_path || is_new() {
        Ok(())
    } else {
        Err(RequestError::UnknownCommand(elsewhere::complaint(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "# Slash commands

This page is generated from the code. Your skills and commands add more, as do `/init`, `/security-review` and `/simplify`.
Those marked † also work under `-p`.

| Command | What it does |
|---|---|
";

    #[test]
    fn the_manuals_list_is_current() {
        let row = |entry: &Entry| {
            let usage = format!("/{} {}", entry.names[0], entry.hint.replace('|', "\\|"));
            let aliases: String = entry.names[1..].iter().map(|alias| format!(", `/{alias}`")).collect();
            let mark = if entry.as_prompt.is_some() { "†" } else { "" };
            format!("| `{}`{aliases}{mark} | {} |\n", usage.trim_end(), entry.about)
        };
        let rows: String = TABLE.iter().map(row).collect();
        nibiru_testkit::assert_is_current("docs/reference/slash-commands.md", &format!("{HEAD}{rows}"));
    }
}
