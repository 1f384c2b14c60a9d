//! Claude Code's commands that nibiru has under another name, or not at all. A skill of the same name comes first.

/// The names, apart by spaces, and what to do instead.
#[rustfmt::skip]
const ADVICE: &[(&str, &str)] = &[
    ("theme color", "/config theme chooses dark or light"),
    ("output-style", "/config outputStyle chooses one"),
    ("statusline", "/config statusLine.command=COMMAND sets it"),
    ("vim", "/config editorMode=vim switches it on"),
    ("sandbox", "/config sandbox has its settings, and auto mode uses it unasked"),
    ("autocompact", "/config autoCompact has its settings"),
    ("reload-plugins reload-skills", "changes to plugins and skills apply by themselves, from the next step"),
    ("terminal-setup", "Ctrl+J makes a new line in any terminal, and Shift+Enter in most"),
    ("subtask", "ask for a subagent, and watch it in /tasks; Ctrl+B sends a running one to the background"),
    ("fast", "/model and /effort trade depth for speed"),
    ("insights", "/usage shows what sessions cost, and /permissions suggests rules"),
    ("import", "nibiru reads .claude where it is, and /resume offers Claude Code's transcripts"),
    ("ide", "an editor drives nibiru through `nibiru acp`"),
    ("verify", "the `checks` setting runs your tests before a turn may end"),
    ("code-review", "/review reviews a change"),
];

/// What to say of a command that does not exist.
pub(crate) fn complaint(name: &str) -> String {
    match ADVICE.iter().find(|(names, _)| names.split(' ').any(|known| known == name)) {
        Some((_, advice)) => format!("There is no /{name}: {advice}."),
        None => format!("There is no /{name}. Type / for a list, or put a space first to send it."),
    }
}
