//! Claude Code's flags and subcommands that nibiru lacks, each with what to do instead.
//! `docs/reference/from-claude-code.md` lists them too.

const VENDOR: &str = "it needs a service of Claude Code's vendor, which nibiru does not use";

/// The names, apart by spaces, and the advice.
type Table = &'static [(&'static str, &'static str)];

#[rustfmt::skip]
const FLAGS: Table = &[
    ("--cloud --teleport --remote-control --environment --desktop --chrome --channels --file", VENDOR),
    ("--tmux --teammate-mode", "--bg runs a session in the background, and `nibiru agents` shows them all"),
    ("--ide", "an editor drives nibiru through `nibiru acp`"),
    ("--from-pr", "`nibiru sessions search TEXT` finds a session, and -r resumes it"),
    ("--safe-mode", "--bare loads no hooks, skills, servers or instructions"),
    ("--restricted", "use --tools Read,Grep,Glob --setting-sources ''"),
    ("--plugin-url", "fetch the plugin, and give its folder to --plugin-dir"),
    ("--autocompact", "set autoCompactWindow, or CLAUDE_CODE_AUTO_COMPACT_WINDOW"),
    ("--append-subagent-system-prompt", "`nibiru prompts eject subagent` gives you that prompt as a file"),
    ("--disable-slash-commands", "--disallowedTools Skill keeps skills from the model, and --bare loads none"),
    ("--advisor --brief --prompt-suggestions --system-prompt-snapshot", "leave it out"),
];

#[rustfmt::skip]
const COMMANDS: Table = &[
    ("auth setup-token", "run `nibiru login`, or set a provider's key, such as ANTHROPIC_API_KEY. `nibiru models` shows what is set up"),
    ("update upgrade install", "install a release the way that you installed this one"),
    ("import", "nibiru reads .claude where it is, and -r offers Claude Code's transcripts"),
    ("purge", "`nibiru sessions delete` deletes a session"),
    ("auto-mode", "`nibiru config get autoMode` shows your rules for it"),
    ("daemon", "each session is a process of its own, and `nibiru agents` lists them"),
    ("gateway ultrareview accept-program", VENDOR),
];

#[rustfmt::skip]
const OF_MCP: Table = &[
    ("add-from-claude-desktop", "give each server's entry to `nibiru mcp add-json`"),
    ("reset-project-choices", "a project's servers go by the folder's trust, and /mcp switches each on or off"),
];

#[rustfmt::skip]
const OF_PLUGIN: Table = &[
    ("details configure", "`nibiru doctor` shows a plugin's parts, and `install --config KEY=VALUE` sets its options"),
    ("init prune tag eval test", "`nibiru plugin validate` checks a plugin, and --plugin-dir tries it"),
];

pub(crate) fn flag(name: &str) -> Option<String> {
    advice(FLAGS, name).map(|advice| format!("nibiru has no {name}: {advice}"))
}

/// For the first argument, which would otherwise go to the model as a prompt.
pub(crate) fn command(name: &str) -> Option<String> {
    let advice = advice(COMMANDS, name)?;
    Some(format!(
        "nibiru has no `{name}` command: {advice}.\nTo send the word as a prompt, write `nibiru -- {name}`."
    ))
}

/// For one that `parent` does not know.
pub(crate) fn subcommand(parent: &str, name: &str) -> Option<String> {
    let table = match parent {
        "mcp" => OF_MCP,
        "plugin" | "plugins" => OF_PLUGIN,
        _ => return None,
    };
    advice(table, name).map(|advice| format!("nibiru has no `{parent} {name}`: {advice}"))
}

fn advice(table: Table, name: &str) -> Option<&'static str> {
    table.iter().find(|(names, _)| names.split(' ').any(|known| known == name)).map(|(_, advice)| *advice)
}
