//! The slash commands that work without a screen.

use nibiru_agent::SlashCommand;

/// The agent's own.
const BUILT_IN: [(&str, &str, &str); 5] = [
    ("clear", "Start a new conversation", ""),
    ("compact", "Summarise the conversation to make room", "what to keep"),
    ("context", "Show what fills the context window", ""),
    ("cost", "Show this session's tokens and cost", ""),
    ("model", "Show the model, or switch to any other", "name"),
];

/// The name, description and hint of each: the agent's own, and then the skills that those do not hide.
pub(crate) fn slash_commands(skills: &[SlashCommand]) -> impl Iterator<Item = (&str, &str, &str)> {
    let skills = skills.iter().filter(|skill| BUILT_IN.iter().all(|(name, ..)| *name != skill.name));
    BUILT_IN.into_iter().chain(skills.map(|skill| (&*skill.name, &*skill.description, &*skill.argument_hint)))
}
